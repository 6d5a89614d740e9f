// What the fuzzers and their replay do with one input, for each parser of Heddle's own.
//
// Each says whether the input was accepted. A refusal must be the parser's own kind of error: any other exception is a
// finding, and so is a result that breaks a promise of the parser's.
#pragma once

#include <string_view>

namespace heddle::parsers {

bool ptx(std::string_view bytes);
bool ir(std::string_view bytes);
/// AMD's, both as the emulator loads and decodes it and as the report measures it.
bool code_object(std::string_view bytes);
/// Cubins, fatbins and offload bundles, alone or in objects and archives.
bool finished_code(std::string_view bytes);
bool npy(std::string_view bytes);
/// The OpenCL platform's wrapper. LLVM reads the bitcode in it, and only once the checksum holds.
bool program_binary(std::string_view bytes);

}  // namespace heddle::parsers

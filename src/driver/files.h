// Reads and writes whole files. The path `-` is standard input or output. Failures throw `UsageError`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace heddle {

/// Throws `InputError` for a file of more than `limit` bytes, and for a pipe or a device that gives more than any
/// source may have.
std::string read_file(const std::string& path, uint64_t limit = UINT64_MAX);

[[noreturn]] void refuse_size(const std::string& path, uint64_t limit);

/// Replaces a file in one step, so that a failure leaves the earlier one untouched. A symbolic link is followed, and a
/// device or a pipe is written in place.
void write_file(const std::string& path, std::string_view contents);

struct OutputFile {
  std::string path;
  std::string contents;
};

/// As `write_file`, but no file is replaced unless all can be written.
void write_files(std::span<const OutputFile> files);

}  // namespace heddle

// The host's way to a program's variables.

#include <fmt/core.h>

#include <algorithm>

#include "capi/boundary.h"
#include "capi/program.h"
#include "support/error.h"

using namespace heddle;

namespace {

struct Place {
  const heddle_program* program;
  const char* symbol;
  size_t offset;
  size_t size;
};

void check_variable(const Module& module, std::string_view symbol, bool is_written) {
  const auto variable = std::ranges::find(module.variables, symbol, &Variable::name);
  if (variable == module.variables.end() || variable->space == Space::shared) {
    throw UsageError(fmt::format("there is no variable '{}' in global or constant memory", symbol));
  }
  // Its value may be part of the code.
  if (is_written && variable->is_read_only) throw UsageError(fmt::format("the variable '{}' is const", symbol));
}

void access(const Place& place, bool is_written, absl::FunctionRef<void(std::span<uint8_t>)> use) {
  capi::require(place.program, "program");
  capi::require(place.symbol, "symbol");
  check_variable(place.program->module(), place.symbol, is_written);
  place.program->with_device(
      [] {},
      [&](heddle_program::Device& device) {
        const std::span<uint8_t> whole = device.executor->variable(place.symbol);
        if (place.offset > whole.size() || place.size > whole.size() - place.offset) {
          throw UsageError(fmt::format("{} bytes at offset {} are outside the variable '{}', which has {}", place.size,
                                       place.offset, place.symbol, whole.size()));
        }
        use(whole.subspan(place.offset, place.size));
      });
}

}  // namespace

heddle_status heddle_program_read_variable(const heddle_program* program, const char* symbol, size_t offset,
                                           void* bytes, size_t size, heddle_log** log) {
  return capi::attempt(log, [&](heddle_log&) {
    if (size != 0) capi::require(bytes, "bytes");
    access({program, symbol, offset, size}, false,
           [&](std::span<uint8_t> part) { std::ranges::copy(part, static_cast<uint8_t*>(bytes)); });
  });
}

heddle_status heddle_program_write_variable(const heddle_program* program, const char* symbol, size_t offset,
                                            const void* bytes, size_t size, heddle_log** log) {
  return capi::attempt(log, [&](heddle_log&) {
    const std::string_view given = capi::given_bytes(bytes, size, "bytes");
    access({program, symbol, offset, size}, true,
           [&](std::span<uint8_t> part) { std::ranges::copy(given, part.begin()); });
  });
}

// The format is described in docs/opencl.md.
#include "opencl/binary.h"

#include <fmt/core.h>

namespace heddle::opencl {
namespace {

constexpr std::string_view first_line = "heddle-opencl 1 " HEDDLE_VERSION "\n";

/// FNV-1a.
uint64_t checksum(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

std::string second_line(const Binary& binary) {
  const std::string_view type = binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE ? "executable"
                                : binary.type == CL_PROGRAM_BINARY_TYPE_LIBRARY  ? "library"
                                                                                 : "object";
  return fmt::format("{} {} {:016x}\n", type, binary.optimises ? "-O3" : "-O0", checksum(binary.object));
}

}  // namespace

std::string encode(const Binary& binary) {
  if (binary.type == CL_PROGRAM_BINARY_TYPE_NONE) return {};
  return std::string(first_line) + second_line(binary) + binary.object;
}

std::optional<Binary> decode(std::string_view bytes) {
  if (!bytes.starts_with(first_line)) return {};
  bytes.remove_prefix(first_line.size());
  const std::string_view line = bytes.substr(0, bytes.find('\n') + 1);
  Binary binary = {.type = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                   .optimises = line.find("-O0") == std::string_view::npos,
                   .object = std::string(bytes.substr(line.size()))};
  if (line.starts_with("executable")) binary.type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  if (line.starts_with("library")) binary.type = CL_PROGRAM_BINARY_TYPE_LIBRARY;
  if (line != second_line(binary)) return {};
  return binary;
}

}  // namespace heddle::opencl

// Each kernel's part of the log has its own figures, and those of the functions that it calls:
//
//   ptxas info    : Compiling entry function 'k' for 'sm_90'
//   ptxas info    : Function properties for k
//       16 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
//   ptxas info    : Used 32 registers, used 1 barriers, 48 bytes cumulative stack size, 1024 bytes smem
//
// With `--compile-only`, the functions that follow a kernel have nothing to do with it.

#include "report/ptxas_log.h"

#include <algorithm>
#include <charconv>

namespace heddle {
namespace {

constexpr size_t nowhere = std::string_view::npos;

/// Every number that stands just before `unit`.
std::vector<uint64_t> figures(std::string_view text, std::string_view unit) {
  std::vector<uint64_t> found;
  for (size_t end = text.find(unit, 1); end != nowhere; end = text.find(unit, end + 1)) {
    const std::string_view digits = text.substr(0, end).substr(text.find_last_not_of("0123456789", end - 1) + 1);
    uint64_t number = 0;
    if (std::from_chars(digits.begin(), digits.end(), number).ec == std::errc()) found.push_back(number);
  }
  return found;
}

uint64_t largest(std::string_view text, std::string_view unit) {
  const std::vector<uint64_t> found = figures(text, unit);
  return found.empty() ? 0 : std::ranges::max(found);
}

uint64_t total(std::string_view text, std::string_view unit) {
  uint64_t sum = 0;
  for (const uint64_t figure : figures(text, unit)) sum += figure;
  return sum;
}

}  // namespace

std::vector<KernelReport> read_ptxas_log(std::string_view log, uint64_t constant_bytes, const std::string& measured_by,
                                         bool is_unlinked) {
  constexpr std::string_view heading = "Compiling entry function '";
  std::vector<KernelReport> kernels;
  size_t position = log.find(heading);
  while (position != nowhere) {
    const size_t start = position + heading.size();
    position = log.find(heading, start);
    std::string_view part = log.substr(start, position - start);
    if (is_unlinked) part = part.substr(0, part.find('\n', part.find(": Used ")));
    kernels.push_back({.name = std::string(part.substr(0, part.find('\''))),
                       .resources = {.registers = static_cast<uint32_t>(largest(part, " registers")),
                                     .local_bytes = std::max(largest(part, " bytes stack frame"),
                                                             largest(part, " bytes cumulative stack")),
                                     .shared_bytes = largest(part, " bytes smem"),
                                     .constant_bytes = constant_bytes,
                                     .spill_store_bytes = total(part, " bytes spill stores"),
                                     .spill_load_bytes = total(part, " bytes spill loads"),
                                     .measured_by = measured_by,
                                     .is_unlinked = is_unlinked}});
  }
  return kernels;
}

}  // namespace heddle

// CUDA's `vprintf`: a C format, and the address of its values, each aligned to its own size.

#include <fmt/format.h>

#include <cstdio>
#include <cstring>

#include "execute/grid.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

/// So that a stray width cannot exhaust the host's memory.
constexpr int64_t widest_field = 1 << 20;

/// Removes the leading characters that are in a set, and returns them.
std::string_view take_any(std::string_view& text, std::string_view set) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(taken.size());
  return taken;
}

/// One thread's call.
class Printer {
 public:
  Printer(const Step* step, const Warp& warp, unsigned lane)
      : step_(step), warp_(warp), lane_(lane), next_value_(warp.lanes<uint64_t>(step->operands[1])[lane]) {}

  std::string text;
  uint32_t value_count = 0;

  void print(uint64_t format_address) {
    const std::string format = read_string(format_address, SIZE_MAX);
    for (std::string_view rest = format; !rest.empty();) {
      const char first = rest.front();
      rest.remove_prefix(1);
      if (first == '%') {
        convert(rest);
      } else {
        text += first;
      }
    }
  }

 private:
  [[noreturn]] void fault(std::string_view problem) const { warp_.grid.fault(warp_, step_, lane_, problem); }

  template <typename Number>
  [[nodiscard]] Number read(uint64_t address) const {
    const Object* object = warp_.grid.objects.nearest(address);
    if (object == nullptr) fault(fmt::format("printf reads address {:#x}, where there is no object", address));
    const uint64_t offset = address - object->address;
    if (offset > object->size || sizeof(Number) > object->size - offset) {
      fault(fmt::format("printf reads at offset {} of {}, which has {} bytes", static_cast<int64_t>(offset),
                        object->description, object->size));
    }
    const uint8_t* const bytes =
        object->space == Space::local
            ? warp_.storage.frames.data() + lane_ * warp_.code.frame_size + object->frame_offset
            : object->host;
    Number number = 0;
    std::memcpy(&number, bytes + offset, sizeof number);
    return number;
  }

  [[nodiscard]] std::string read_string(uint64_t address, size_t longest) const {
    std::string string;
    while (string.size() < longest && read<char>(address) != 0) string += read<char>(address++);
    return string;
  }

  template <typename Number>
  Number take_value() {
    ++value_count;
    next_value_ = align_up(next_value_, sizeof(Number)) + sizeof(Number);
    return read<Number>(next_value_ - sizeof(Number));
  }

  /// A width or a precision.
  int take_count(std::string_view& rest) {
    int64_t count = 0;
    if (rest.starts_with('*')) {
      rest.remove_prefix(1);
      count = take_value<int32_t>();
    } else {
      for (const char digit : take_any(rest, "0123456789"))
        count = std::min(10 * count + digit - '0', widest_field + 1);
    }
    if (std::abs(count) > widest_field) fault(fmt::format("printf's field is wider than {}", widest_field));
    return static_cast<int>(count);
  }

  template <typename... Values>
  void append(const std::string& conversion, Values... values) {
    const size_t start = text.size();
    text.resize(start + static_cast<size_t>(std::snprintf(nullptr, 0, conversion.c_str(), values...)));
    std::snprintf(&text[start], text.size() - start + 1, conversion.c_str(), values...);
  }

  /// Removes a conversion, whose `%` has been read, and prints it.
  void convert(std::string_view& rest) {
    const std::string_view whole = rest;
    const std::string start = fmt::format("%{}*", take_any(rest, "-+ #0"));
    const int width = take_count(rest);
    const int precision = take_any(rest, ".").empty() ? -1 : take_count(rest);
    const std::string_view length = take_any(rest, "hljzt");
    const char letter = rest.empty() ? '\0' : rest.front();
    rest = rest.substr(rest.empty() ? 0 : 1);
    auto is_any = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };

    if (letter == '%') {
      text += '%';
    } else if (is_any("diouxX") && (length.empty() || length.starts_with('h'))) {
      const std::string_view narrowing = length == "h" || length == "hh" ? length : "";
      append(fmt::format("{}.*{}{}", start, narrowing, letter), width, precision, take_value<int32_t>());
    } else if (is_any("diouxX")) {
      append(start + ".*j" + letter, width, precision, take_value<intmax_t>());
    } else if (is_any("aAeEfFgG")) {
      append(start + ".*" + letter, width, precision, take_value<double>());
    } else if (letter == 'c') {
      append(start + 'c', width, take_value<int32_t>());
    } else if (letter == 'p') {
      append(start + 's', width, fmt::format("{:#x}", take_value<uint64_t>()).c_str());
    } else if (letter == 's') {
      const auto address = take_value<uint64_t>();
      const size_t longest = precision < 0 ? SIZE_MAX : static_cast<size_t>(precision);
      append(start + 's', width, address == 0 ? "(null)" : read_string(address, longest).c_str());
    } else {
      fault(fmt::format("printf has no conversion '%{}'", whole.substr(0, whole.size() - rest.size())));
    }
  }

  const Step* step_;
  const Warp& warp_;
  unsigned lane_;
  uint64_t next_value_;
};

}  // namespace

const Step* print(const Step* step, Warp& warp) {
  for (const unsigned lane : EachLane{warp.active}) {
    const uint64_t format = warp.lanes<uint64_t>(step->operands[0])[lane];
    Printer printer(step, warp, lane);
    if (format != 0) printer.print(format);
    if (warp.grid.launch.print) {
      warp.grid.launch.print(printer.text);
    } else {
      std::fwrite(printer.text.data(), 1, printer.text.size(), stdout);
    }
    warp.set(step->result, Bank::narrow, lane, format != 0 ? printer.value_count : UINT32_MAX);
  }
  if (!warp.grid.launch.print) std::fflush(stdout);
  return step + 1;
}

}  // namespace heddle::execute

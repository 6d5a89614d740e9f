#include "execute/print_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cstdio>

namespace heddle::execute {
namespace {

/// So that a stray width cannot exhaust the host's memory.
constexpr int64_t widest_field = 1 << 20;
constexpr int longest_vector = 16;

/// The process may be somebody else's, whose locale writes a comma for the point.
class PlainLocale {
 public:
  PlainLocale() {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    earlier_ = uselocale(plain);
  }
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { uselocale(earlier_); }

 private:
  locale_t earlier_;
};

struct Conversion {
  std::string start;  ///< The flags, for the host's `printf`.
  int width = 0;
  int precision = -1;
  std::string_view length;
  char letter = 0;

  [[nodiscard]] bool is_any(std::string_view letters) const { return letters.find(letter) != std::string_view::npos; }
};

class Formatter {
 public:
  Formatter(std::string_view format, PrintValues& values) : rest_(format), values_(values) {}

  std::string format() && {
    while (!rest_.empty()) {
      const char first = take_one();
      if (first == '%') {
        convert();
      } else {
        text_ += first;
      }
    }
    return std::move(text_);
  }

 private:
  char take_one() { return rest_.empty() ? '\0' : std::exchange(rest_, rest_.substr(1)).front(); }

  /// Removes the leading characters that are in a set, and returns them.
  std::string_view take_any(std::string_view set) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(set));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// A width or a precision.
  int take_count() {
    int64_t count = 0;
    if (rest_.starts_with('*')) {
      take_one();
      values_.start_value(1);
      count = static_cast<int32_t>(values_.integer(4));
    } else {
      for (const char digit : take_any("0123456789")) count = std::min(10 * count + digit - '0', widest_field + 1);
    }
    if (std::abs(count) > widest_field) values_.fault(fmt::format("printf's field is wider than {}", widest_field));
    return static_cast<int>(count);
  }

  template <typename... Values>
  void append(const std::string& conversion, Values... values) {
    const PlainLocale locale;
    const size_t start = text_.size();
    text_.resize(start + static_cast<size_t>(std::snprintf(nullptr, 0, conversion.c_str(), values...)));
    std::snprintf(&text_[start], text_.size() - start + 1, conversion.c_str(), values...);
  }

  /// Removes a conversion, whose `%` has been read, and prints it.
  void convert() {
    const std::string_view whole = rest_;
    Conversion conversion{.start = fmt::format("%{}*", take_any("-+ #0")), .width = take_count()};
    if (!take_any(".").empty()) conversion.precision = take_count();
    const int elements = take_any("v").empty() ? 1 : take_count();
    conversion.length = take_any("hljzt");
    conversion.letter = take_one();
    if (conversion.letter == '%') {
      text_ += '%';
      return;
    }
    if (!conversion.is_any("diouxXaAeEfFgGcps") || elements < 1 || elements > longest_vector) {
      values_.fault(fmt::format("printf has no conversion '%{}'", whole.substr(0, whole.size() - rest_.size())));
    }
    values_.start_value(elements);
    for (int element = 0; element < elements; ++element) {
      if (element != 0) text_ += ',';
      append_element(conversion);
    }
  }

  void append_element(const Conversion& conversion) {
    const auto& [start, width, precision, length, letter] = conversion;
    if (conversion.is_any("diouxX") && (length.empty() || length.starts_with('h'))) {
      const std::string_view narrowing = length == "h" || length == "hh" ? length : "";
      append(fmt::format("{}.*{}{}", start, narrowing, letter), width, precision, static_cast<int>(values_.integer(4)));
    } else if (conversion.is_any("diouxX")) {
      append(start + ".*j" + letter, width, precision, static_cast<intmax_t>(values_.integer(8)));
    } else if (letter == 'c') {
      append(start + 'c', width, static_cast<int>(values_.integer(4)));
    } else if (letter == 'p') {
      append(start + 's', width, fmt::format("{:#x}", values_.integer(8)).c_str());
    } else if (letter == 's') {
      append(start + 's', width, values_.string(precision < 0 ? SIZE_MAX : static_cast<size_t>(precision)).c_str());
    } else {
      append(start + ".*" + letter, width, precision, values_.real());
    }
  }

  std::string_view rest_;
  PrintValues& values_;
  std::string text_;
};

}  // namespace

std::string format_text(std::string_view format, PrintValues& values) { return Formatter(format, values).format(); }

void print_text(const Launch& launch, std::string_view text) {
  if (launch.print) {
    launch.print(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
}

}  // namespace heddle::execute

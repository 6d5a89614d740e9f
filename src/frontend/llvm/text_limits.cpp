#include "frontend/llvm/text_limits.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/limits.h"

namespace heddle {
namespace {

constexpr size_t nowhere = std::string_view::npos;

class Checker {
 public:
  Checker(std::string_view text, const std::string& path) : text_(text), path_(path) {}

  void check_brackets() const {
    int64_t depth = 0;
    for (size_t at = 0; at < text_.size(); ++at) {
      at += std::strcspn(&text_[at], "([{<)]}>\";");
      if (at == text_.size()) return;
      const char c = text_[at];
      if (c == '"' || c == ';') at = std::min(text_.find(c == '"' ? '"' : '\n', at + 1), text_.size());
      if (c == ')' || c == ']' || c == '}' || c == '>') --depth;
      if ((c == '(' || c == '[' || c == '{' || c == '<') && ++depth > limits::brackets) {
        refuse(at, "brackets are nested too deeply", limits::brackets);
      }
    }
  }

  /// Every producer writes a named type on one line.
  void check_named_types() {
    constexpr std::string_view marker = "= type ";
    for (size_t at = text_.find(marker); at != nowhere; at = text_.find(marker, at + 1)) {
      const size_t end = std::min(text_.find('\n', at), text_.size());
      const std::string_view start = text_.substr(text_.rfind('\n', at) + 1);
      if (start.starts_with('%')) types_[names_.emplace_back(name_at(start))].body = text_.substr(at, end - at);
      at = end;
    }
    for (const std::string_view name : names_) size_of(name, 0);
  }

 private:
  struct NamedType {
    std::string_view body;
    std::optional<limits::TypeSize> size;
  };

  static std::string_view name_at(std::string_view text) {
    if (text.starts_with("%\"")) return text.substr(0, text.find('"', 2));
    return text.substr(0, text.find_first_of(" \t,=*]}>)"));
  }

  limits::TypeSize size_of(std::string_view name, uint64_t depth) {
    const auto found = types_.find(name);
    if (found == types_.end()) return {};
    NamedType& type = found->second;
    if (type.size) return *type.size;
    // Ends the recursion, and stands while the type is open, which matters only if it is invalid.
    type.size = {.depth = depth > limits::TypeSize::deepest ? depth : 0};
    limits::TypeSize size = *type.size;
    for (size_t at = type.body.find('%'); at != nowhere && !size.excess(); at = type.body.find('%', at)) {
      const std::string_view member = name_at(type.body.substr(at));
      at += member.size();
      const bool is_pointer = type.body.substr(at, type.body.find(',', at) - at).find('*') != nowhere;
      if (!is_pointer) size.add_member(size_of(member, depth + 1));
    }
    if (const auto excess = size.excess()) refuse(type.body.data() - text_.data(), excess->what, excess->limit);
    type.size = size;
    return size;
  }

  [[noreturn]] void refuse(size_t position, std::string_view what, uint64_t limit) const {
    const auto line = static_cast<uint32_t>(1 + std::ranges::count(text_.substr(0, position), '\n'));
    throw InputError(format_position(path_, line, 0), fmt::format("{}: the limit is {}", what, limit));
  }

  std::string_view text_;
  const std::string& path_;
  std::vector<std::string_view> names_;
  absl::flat_hash_map<std::string_view, NamedType> types_;
};

}  // namespace

void check_text_limits(std::string_view text, const std::string& path) {
  Checker checker(text, path);
  checker.check_brackets();
  checker.check_named_types();
}

}  // namespace heddle

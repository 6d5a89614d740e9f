// The top level of a PTX module, as pieces of its text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::dropin {

struct Item {
  enum class Kind : uint8_t { version, target, file, section, variable, kernel, other };

  Kind kind = Kind::other;
  std::string_view text;
  /// The version, the chip, the file's number, or the name of the section, the first variable or the kernel.
  std::string_view name;
  bool has_linkage = false;
  /// A kernel's parameters; a file's folder and name, in quotes; otherwise every word.
  std::vector<std::string_view> words;
  // Only for a kernel. A declaration without a body is of the kind `other`.
  std::string_view prototype;  ///< Up to the end of its parameters.
  std::string_view body;       ///< With its braces.
};

/// The views are into `ptx`. Throws `InputError` if it is malformed.
std::vector<Item> outline_of(std::string_view ptx, const std::string& path);

}  // namespace heddle::dropin

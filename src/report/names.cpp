// nvcc marks what is private to a file with the file's id, `_HASH_4_a_cu_HASH`, whose first hash is of the path:
//
//   _ZN36_GLOBAL__N__664dea8c_4_a_cu_f9e5a70b1kEv       in an anonymous namespace
//   _Z1kIZN34_INTERNAL_664dea8c_4_a_cu_f9e5a70b1fEv...  a template argument from a static function
//   __nv_static_25__664dea8c_4_a_cu_f9e5a70b__Z1kv      either, or a static kernel, under separable compilation
//
// The ids go before demangling, so that a symbol too long for the demangler is still the same in every build.

#include "report/names.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "frontend/llvm/demangle.h"

namespace heddle {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view static_prefix = "__nv_static_";
constexpr std::string_view anonymous_namespace = "_GLOBAL__N_";
constexpr std::string_view internal_namespace = "_INTERNAL";

bool is_number(std::string_view text) { return !text.empty() && text.find_first_not_of(digits) == nowhere; }
bool is_in_word(char character) { return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_'; }

/// Takes `N_` and then N characters off the front, and gives those. Takes nothing if the text has another form.
std::string_view take_counted(std::string_view& text) {
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  const std::string_view rest(end, text.end());
  if (error != std::errc() || !rest.starts_with('_') || count >= rest.size()) return {};
  text = rest.substr(1 + count);
  return rest.substr(1, count);
}

/// The file's name in the id that starts the text.
std::string_view file_in_id(std::string_view id) {
  constexpr size_t hash_size = std::string_view("_664dea8c_").size();
  if (id.size() < hash_size || id[0] != '_' || id[hash_size - 1] != '_') return {};
  id.remove_prefix(hash_size);
  return take_counted(id);
}

/// Takes the prefix of separable compilation off a symbol, and gives the id in it.
std::string_view take_static_prefix(std::string_view& symbol) {
  if (!symbol.starts_with(static_prefix)) return {};
  std::string_view rest = symbol.substr(static_prefix.size());
  const std::string_view id = take_counted(rest);
  if (id.empty() || rest.size() < 2) return {};
  symbol = rest.substr(1);
  return id;
}

/// Cuts each mangled identifier that starts with `marker` down to that and `suffix`.
void shorten_identifiers(std::string& symbol, std::string_view marker, std::string_view suffix) {
  const std::string shortened = std::to_string(marker.size() + suffix.size()).append(marker).append(suffix);
  for (size_t at = symbol.find(marker); at != nowhere; at = symbol.find(marker, at + 1)) {
    // The identifier before may end in digits, so the length is the fewest digits that cover the file's name.
    const std::string_view rest = std::string_view(symbol).substr(at);
    const std::string_view file = file_in_id(rest.substr(marker.size()));
    const size_t least = file.empty() ? marker.size() + 1 : file.end() - rest.begin() + sizeof "664dea8c";
    for (size_t width = 2; width <= std::min<size_t>(at, 3) && is_number(symbol.substr(at - width, width)); ++width) {
      const size_t length = std::stoul(symbol.substr(at - width, width));
      if (length < least || length > rest.size()) continue;
      if (file.empty() && marker == internal_namespace && rest.substr(0, length).find("_tmpxft_") == nowhere) break;
      symbol.replace(at - width, width + length, shortened);
      break;
    }
  }
}

/// Erases each stretch from `first` to the `last` that follows.
void erase_between(std::string& name, std::string_view first, std::string_view last) {
  for (size_t at = name.find(first); at != nowhere; at = name.find(first, at)) {
    const size_t end = name.find(last, at + first.size());
    if (end == nowhere) return;
    name.erase(at, end + last.size() - at);
  }
}

bool erase_prefix(std::string& name, std::string_view prefix) {
  if (!name.starts_with(prefix) || name.size() == prefix.size()) return false;
  name.erase(0, prefix.size());
  return true;
}

/// Erases a number, and the `_` or `$` before it, from just before the parameters.
bool erase_counter(std::string& name) {
  const std::string_view function = without_parameters(name);
  const size_t at = function.find_last_of("_$");
  if (at == nowhere || at == 0 || !is_number(function.substr(at + 1))) return false;
  name.erase(at, function.size() - at);
  return true;
}

/// `julia_NAME_123` becomes `NAME`. A name such as `julia_set`, with no counter, is the author's own.
bool erase_julia_marks(std::string& name) {
  std::string bare = name;
  if (!(erase_prefix(bare, "julia_") || erase_prefix(bare, "ptxcall_")) || !erase_counter(bare)) return false;
  name = std::move(bare);
  return true;
}

/// Julia calls its closures `#12` or `#12#13`, which become `_12` and `_12_13`.
std::string with_closures_unnumbered(std::string_view name) {
  std::string result;
  while (!name.empty()) {
    const size_t size = std::max<size_t>(std::ranges::find_if_not(name, is_in_word) - name.begin(), 1);
    const std::string_view word = name.substr(0, size);
    const bool is_closure = word.starts_with('_') && digits.find(word.back()) != nowhere &&
                            word.find_first_not_of("_0123456789") == nowhere;
    result += is_closure ? "closure" : word;
    name.remove_prefix(size);
  }
  return result;
}

bool has_julia_types(std::string_view name) {
  constexpr auto types = std::to_array<std::string_view>({"CuDeviceArray", "CuKernelContext", "ROCDeviceArray"});
  return std::ranges::any_of(types, [&](std::string_view type) { return name.find(type) != nowhere; });
}

}  // namespace

std::string readable_name(std::string_view symbol) {
  take_static_prefix(symbol);
  // Clang's way to keep static kernels apart under separable compilation.
  std::string name(symbol.substr(0, std::min(symbol.find(".intern."), symbol.find("__intern__"))));
  if (name.starts_with("_Z")) {
    shorten_identifiers(name, anonymous_namespace, "1");
    shorten_identifiers(name, internal_namespace, "_");
    name = demangle(name);
    erase_prefix(name, "void ");
    erase_between(name, "_INTERNAL_:", ":");
    // Before Numba had tags, it put its counter in the name.
    if (erase_prefix(name, "cudapy::") && name.find("[abi:v") == nowhere) erase_counter(name);
    erase_between(name, "[abi:", "]");
  }
  const bool is_julia = erase_julia_marks(name);
  return is_julia || has_julia_types(name) ? with_closures_unnumbered(name) : name;
}

std::string_view without_parameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  size_t depth = 0;
  for (size_t at = name.size() - 1; at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

bool name_matches(const std::string& glob, const std::string& symbol, const std::string& readable) {
  auto matches = [&](const std::string& name) { return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0; };
  auto matches_function = [&](const std::string& name) {
    return matches(name) || matches(std::string(without_parameters(name)));
  };
  std::string bare = readable;
  erase_between(bare, "(anonymous namespace):", ":");
  return matches(symbol) || matches_function(readable) || matches_function(bare);
}

std::string_view private_source(std::string_view symbol) {
  if (const std::string_view id = take_static_prefix(symbol); !id.empty()) return file_in_id(id);
  for (const std::string_view marker : {anonymous_namespace, internal_namespace}) {
    const size_t at = symbol.find(marker);
    if (at != nowhere) return file_in_id(symbol.substr(at + marker.size()));
  }
  return {};
}

}  // namespace heddle

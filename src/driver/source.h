// An input, and how its language is found.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

enum class Language : uint8_t { opencl, cuda, nvrtc, hip, llvm, ptx, ir };

struct Source {
  std::string path;  ///< As diagnostics name it.
  std::string contents;
  Language language = Language::opencl;
};

/// The language that `-x NAME` asks for. Throws `UsageError` if Heddle does not read it.
Language language_named(std::string_view name);

/// Goes by a signature in the contents, then by the extension, then by what the text looks like.
/// Throws `UsageError` if that gives no language that Heddle reads.
Language detect_language(const std::string& path, std::string_view contents);

/// The source for bytes as they were saved, in any encoding. They are from memory, a file, or standard input for `-`.
Source source_of(const std::string& path, std::string contents, std::optional<Language> language);

/// Reads a file, or standard input for `-`.
Source load_source(const std::string& path, std::optional<Language> language = {});

}  // namespace heddle

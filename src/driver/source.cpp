#include "driver/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "binary/images.h"
#include "driver/files.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view readable = "Heddle reads OpenCL C, CUDA, HIP, LLVM IR and bitcode, PTX and its own text IR";

/// The text from the first character that is in no comment of any of the languages.
std::string_view skip_comments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    const bool is_line_comment = text.starts_with("//") || text.starts_with(';');
    if (!is_line_comment && !text.starts_with("/*")) return text;
    const std::string_view closing = is_line_comment ? "\n" : "*/";
    const size_t end = text.find(closing, is_line_comment ? 1 : 2);
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + closing.size());
  }
}

template <size_t Count>
bool starts_with_any(std::string_view text, const std::array<std::string_view, Count>& starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool is_bitcode(std::string_view contents) {
  return starts_with_any(contents, std::array{"BC\xC0\xDE"sv, "\xDE\xC0\x17\x0B"sv});
}

std::optional<Language> by_signature(const std::string& path, std::string_view contents) {
  if (is_bitcode(contents)) return Language::llvm;
  if (binary::is_finished_code(contents)) {
    throw UsageError(fmt::format("'{}' is machine code, which is only for report, diff and check; {}", path, readable));
  }
  const std::string_view start = skip_comments(contents);
  if (start.starts_with("heddle-ir")) return Language::ir;
  if (start.starts_with(".version")) return Language::ptx;
  return {};
}

std::optional<Language> by_extension(std::string_view path) {
  if (has_extension(path, ".cl")) return Language::opencl;
  if (has_extension(path, ".ll") || has_extension(path, ".bc")) return Language::llvm;
  if (has_extension(path, ".ptx")) return Language::ptx;
  if (has_extension(path, ".hir")) return Language::ir;
  if (has_extension(path, ".cu")) return Language::cuda;
  if (has_extension(path, ".hip")) return Language::hip;
  return {};
}

std::optional<Language> by_appearance(std::string_view contents) {
  constexpr std::array llvm_starts = {"source_filename"sv, "target "sv, "define "sv, "declare "sv, "@"sv, "%"sv};
  if (starts_with_any(skip_comments(contents), llvm_starts)) return Language::llvm;
  // PTX with something stray before its first line.
  if (contents.find(".address_size") != std::string_view::npos) return Language::ptx;
  if (contents.find("<hip/") != std::string_view::npos || contents.find("\"hip/") != std::string_view::npos)
    return Language::hip;
  if (contents.find("__global__") != std::string_view::npos) return Language::cuda;
  if (contents.find("kernel") != std::string_view::npos) return Language::opencl;
  return {};
}

}  // namespace

Language language_named(std::string_view name) {
  if (name == "opencl" || name == "cl") return Language::opencl;
  if (name == "llvm") return Language::llvm;
  if (name == "ptx") return Language::ptx;
  if (name == "hir") return Language::ir;
  if (name == "cuda") return Language::cuda;
  if (name == "nvrtc") return Language::nvrtc;
  if (name == "hip") return Language::hip;
  throw UsageError(fmt::format("unknown language '{}'; -x takes opencl, cuda, nvrtc, hip, llvm, ptx or hir", name));
}

Language detect_language(const std::string& path, std::string_view contents) {
  if (const auto language = by_signature(path, contents)) return *language;
  if (const auto language = by_extension(path)) return *language;
  if (const auto language = by_appearance(contents)) return *language;
  throw UsageError(
      fmt::format("cannot tell the language of '{}'; pass -x opencl, cuda, nvrtc, hip, llvm, ptx or hir", path));
}

Source source_of(const std::string& path, std::string contents, std::optional<Language> language) {
  Source source = {.path = path == "-" ? "<stdin>" : path, .contents = std::move(contents)};
  if (source.contents.size() > limits::source_bytes) refuse_size(source.path, limits::source_bytes);
  if (!is_bitcode(source.contents) && !binary::is_finished_code(source.contents)) {
    source.contents = plain_text(std::move(source.contents));
  }
  source.language = language ? *language : detect_language(source.path, source.contents);
  return source;
}

Source load_source(const std::string& path, std::optional<Language> language) {
  return source_of(path, read_file(path, limits::source_bytes), language);
}

}  // namespace heddle

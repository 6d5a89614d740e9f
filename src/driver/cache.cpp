// An entry's key is all that the caller gives. What the compilation then found on the disk is kept in the entry, and
// checked before each use.
#include "driver/cache.h"

#include <cstdlib>

#include "driver/pass_monitor.h"
#include "driver/toolkit.h"
#include "frontend/clang/nvrtc_program.h"

namespace heddle {
namespace {

/// An entry's parts.
enum Part : uint8_t { code, warnings, files };

bool is_turned_off() {
  const char* const value = std::getenv("HEDDLE_CACHE");
  return value != nullptr && std::string_view(value) == "off";
}

Digest digest_of_list(const std::vector<std::string>& words) {
  Digest digest;
  for (const std::string& word : words) digest = digest.then(word);
  return digest;
}

Digest digest_of_program(std::span<const OpenclHeader> headers, const NvrtcProgram* program) {
  Digest digest;
  for (const OpenclHeader& header : headers) digest = digest.then(header.name).then(header.contents);
  return program == nullptr ? digest : digest.then(bytes_of(digest_of_list(program->name_expressions)));
}

Digest key_of(const Source& source, const CompileOptions& options, std::string_view product) {
  // Taken apart, so that a new option does not compile until it has been thought of here.
  const auto& [clang_flags, kernels, level, line_info, max_registers, passes, has_global_offsets, target, jobs, clang,
               headers, nvrtc_program] = options;
  const std::array lists = {digest_of_list(clang_flags), digest_of_list(kernels), digest_of_list(passes.disabled),
                            digest_of_program(headers, nvrtc_program)};
  const std::array flags = {line_info, has_global_offsets, clang.checks_all};
  return digest_of_list(
             {source.path, std::string(product), target, find_toolkit(), find_libdevice(), find_rocm_headers()})
      .then(source.contents)
      .then(bytes_of(source.language))
      .then(bytes_of(level))
      .then(bytes_of(max_registers))
      .then(bytes_of(lists))
      .then(bytes_of(flags));
}

void pass_on(const ClangSetting& setting, const std::string& text, const FileLog& log) {
  setting.warn(text);
  if (setting.files != nullptr) setting.files->add(log);
}

}  // namespace

std::string compile_cached(const Source& source, const CompileOptions& options, std::string_view product,
                           const std::function<std::string(const CompileOptions&)>& make) {
  if (is_turned_off() || PassMonitor(options.passes).watches_passes()) return make(options);
  const Store& store = options.clang.store;
  const Digest key = key_of(source, options, product);
  if (const std::optional<Store::Entry> entry = store.find(key)) {
    if (const FileLog log = FileLog::decode(entry->parts[files]); log.still_holds()) {
      pass_on(options.clang, std::string(entry->parts[warnings]), log);
      return std::string(entry->parts[code]);
    }
  }

  std::string text;
  FileLog log;
  CompileOptions watched = options;
  watched.clang.warnings = &text;
  watched.clang.files = &log;
  std::string result;
  try {
    result = make(watched);
  } catch (...) {
    pass_on(options.clang, text, log);
    throw;
  }
  pass_on(options.clang, text, log);
  if (!log.reads_clock) store.put(key, {result, text, log.encode()});
  return result;
}

}  // namespace heddle

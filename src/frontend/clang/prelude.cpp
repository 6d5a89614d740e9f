// Most of a user's macros and include folders make no difference to the prelude, and a program that compiles kernels as
// it runs gives new ones each time. So the prelude is first compiled without them. That one serves unless it mentions
// one of the macros, or one of the folders would hide a header that it read; only then is another made with them all.
#include "frontend/clang/prelude.h"

#include <algorithm>

namespace heddle {
namespace {

using Words = std::vector<std::string>;

/// Room for the largest, which is CUDA's with the host's library.
constexpr uint64_t expected_size = 16 << 20;

/// The user's flags, less those that cannot reach the prelude: the choice of warnings, and later includes.
struct SortedFlags {
  explicit SortedFlags(std::span<const std::string> flags) {
    for (size_t position = 0; position < flags.size(); ++position) {
      const llvm::StringRef word = flags[position];
      constexpr auto with_values = std::to_array<llvm::StringRef>({"-D", "-U", "-I", "-isystem", "-include"});
      const auto flag = std::ranges::find_if(with_values, [&](auto each) { return word.starts_with(each); });
      if (flag == with_values.end()) {
        if (word != "-w" && !word.starts_with("-W")) of_language.push_back(word.str());
      } else {
        const bool is_separate = word == *flag && position + 1 < flags.size();
        add(*flag, is_separate ? flags[++position] : word.drop_front(flag->size()));
      }
    }
  }

  void add(llvm::StringRef flag, llvm::StringRef value) {
    if (flag == "-include") return;
    of_preprocessor.insert(of_preprocessor.end(), {flag.str(), value.str()});
    if (flag == "-D" || flag == "-U") {
      macros.push_back(value.ltrim().substr(0, value.ltrim().find_first_of("=( \t")).str());
    } else {
      folders.push_back(value.str());
    }
  }

  Words of_language;
  Words of_preprocessor;
  Words macros;
  Words folders;
};

/// An entry's parts.
enum Part : uint8_t { bytes, identifiers, files };

std::optional<Store::Entry> find_or_make(const ClangJob& base, const Words& flags, const Store& store) {
  ClangJob job{.name = header_folder + std::string("/prelude"), .arguments = base.arguments, .headers = base.headers};
  llvm::append_range(job.arguments, flags);
  Digest key = digest_of("prelude");
  for (const std::string& argument : job.arguments) key = key.then(argument);
  for (const OpenclHeader& header : job.headers) key = key.then(header.name).then(header.contents);
  if (auto entry = store.find(key); entry && FileLog::decode(entry->parts[files]).still_holds()) return entry;
  if (!store.accepts(expected_size)) return {};

  FileLog log;
  job.files = &log;
  const std::optional<Precompiled> made = precompile(job);
  if (!made || log.reads_clock) return {};
  store.put(key, {made->bytes, made->identifiers, log.encode()});
  return store.find(key);
}

/// The files that must be missing for the user's folders to hide nothing. `header_folder` is searched first, so it has
/// been asked for every header that the prelude wanted.
FileLog hiding_places(const FileLog& read, std::span<const OpenclHeader> headers, const Words& folders) {
  FileLog places;
  for (const std::string& folder : folders) {
    for (const OpenclHeader& header : headers) places.entries.push_back({.path = folder + "/" + header.name});
    for (const FileLog::Entry& entry : read.entries) {
      llvm::StringRef name = entry.path;
      if (name.consume_front(header_folder) && !name.empty()) places.entries.push_back({.path = folder + name.str()});
    }
  }
  return places;
}

}  // namespace

std::optional<Prelude> find_prelude(const ClangJob& base, std::span<const std::string> flags,
                                    const ClangSetting& setting) {
  SortedFlags sorted(flags);
  std::optional<Store::Entry> entry = find_or_make(base, sorted.of_language, setting.store);
  if (!entry) return {};
  FileLog read = FileLog::decode(entry->parts[files]);
  const FileLog places = hiding_places(read, base.headers, sorted.folders);
  const auto is_mentioned = [&](const std::string& name) {
    return llvm::StringRef(entry->parts[identifiers]).contains(" " + name + " ");
  };
  const bool needs_flags = std::ranges::any_of(sorted.macros, is_mentioned) || !places.still_holds();
  if (needs_flags) {
    llvm::append_range(sorted.of_language, sorted.of_preprocessor);
    entry = find_or_make(base, sorted.of_language, setting.store);
    if (!entry) return {};
    read = FileLog::decode(entry->parts[files]);
  } else {
    read.add(places);
  }
  // Clang has written such paths as they were from the current folder of that time.
  if (!std::ranges::all_of(read.files_read(true), [](const std::string& path) { return path.starts_with('/'); }))
    return {};
  if (setting.files != nullptr) setting.files->add(read);
  return Prelude{.file = entry->file, .bytes = entry->parts[bytes], .has_all_macros = needs_flags};
}

}  // namespace heddle

// An entry is one file, named by its key: a checksum, and then each part after its size. It is written under another
// name and then renamed, so a reader sees all of it or none.
//
// There is no lock. A writer first appends to the *ledger* one byte for each block that it is about to take, so that
// file's length bounds the folder's size. Whoever takes it past the limit deletes old entries and corrects it.
#include "support/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <span>

#include "support/error.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t block_size = 4096;
constexpr size_t name_length = 2 * sizeof(Digest);
constexpr std::string_view unfinished_suffix = ".XXXXXX";

uint64_t blocks_for(uint64_t size) { return (size + block_size - 1) / block_size; }
uint64_t padded(uint64_t size) { return (size + 8) & ~uint64_t{7}; }

/// The linker's hash of the program or library that holds this code. Empty if it has none.
std::string_view find_build_id() {
  std::string_view id;
  const auto inspect = [](dl_phdr_info* object, size_t /*size*/, void* result) {
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    const auto here = reinterpret_cast<uintptr_t>(&find_build_id) - object->dlpi_addr;
    if (std::ranges::none_of(segments, [&](const auto& each) { return here - each.p_vaddr < each.p_memsz; })) return 0;
    for (const auto& segment : segments) {
      const auto aligned = [&](size_t size) { return (size + segment.p_align - 1) & ~(segment.p_align - 1); };
      for (size_t offset = 0; segment.p_type == PT_NOTE && offset < segment.p_memsz;) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
        const auto* note = reinterpret_cast<const Elf64_Nhdr*>(object->dlpi_addr + segment.p_vaddr + offset);
        const size_t contents = aligned(sizeof *note + note->n_namesz);
        if (note->n_type == NT_GNU_BUILD_ID)
          *static_cast<std::string_view*>(result) = {reinterpret_cast<const char*>(note) + contents, note->n_descsz};
        offset += aligned(contents + note->n_descsz);
      }
    }
    return 1;
  };
  dl_iterate_phdr(inspect, &id);
  return id;
}

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string folder_from_environment() {
  if (const auto folder = variable("HEDDLE_CACHE_DIR"); !folder.empty()) return std::string(folder);
  if (const auto base = variable("XDG_CACHE_HOME"); base.starts_with('/')) return fmt::format("{}/heddle", base);
  const auto home = variable("HOME");
  return home.empty() ? "" : fmt::format("{}/.cache/heddle", home);
}

/// The folder may be one that holds the user's own files too.
bool is_entry_name(std::string_view name) {
  if (name.size() == name_length + unfinished_suffix.size() && name[name_length] == '.')
    name = name.substr(0, name_length);
  return name.size() == name_length && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Deletes the oldest entries, unfinished ones included, until at most `wanted` blocks are left. Returns how many are.
uint64_t shrink(const std::string& folder, uint64_t wanted) {
  struct File {
    std::pair<time_t, long> used;
    uint64_t blocks;
    std::string path;
  };
  std::vector<File> files;
  uint64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator(); each.increment(error)) {
    struct stat status = {};
    if (!is_entry_name(each->path().filename().native()) || stat(each->path().c_str(), &status) != 0) continue;
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, blocks_for(status.st_size), each->path()});
    total += files.back().blocks;
  }
  std::ranges::sort(files, {}, &File::used);
  for (const File& file : files) {
    if (total <= wanted) break;
    unlink(file.path.c_str());
    total -= file.blocks;
  }
  return total;
}

bool write_whole(int descriptor, std::string_view bytes) {
  return write(descriptor, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
}

}  // namespace

Store Store::from_environment() {
  uint32_t megabytes = 1024;
  if (const auto text = variable("HEDDLE_CACHE_SIZE"); !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), megabytes);
    if (error != std::errc() || end != text.end())
      throw UsageError(fmt::format("HEDDLE_CACHE_SIZE needs a whole number of megabytes, not '{}'", text));
  }
  return {folder_from_environment(), uint64_t{megabytes} << 20};
}

std::string Store::path_of(Digest key) const {
  static const std::string_view build = find_build_id();
  if (folder_.empty() || limit_ == 0 || build.empty()) return {};
  const Digest name = key.then(build);
  return fmt::format("{}/{:016x}{:016x}", folder_, name.high, name.low);
}

bool Store::accepts(uint64_t size) const {
  if (size > limit_ / 2 || path_of({}).empty()) return false;
  std::error_code error;
  // Compiled code tells of its source, so the folder is private.
  if (fs::create_directories(folder_, error)) fs::permissions(folder_, fs::perms::owner_all, error);
  return !error && access(folder_.c_str(), W_OK | X_OK) == 0;
}

std::optional<Store::Entry> Store::find(Digest key) const {
  const std::string path = path_of(key);
  Entry entry{.file = MappedFile(path)};
  std::string_view rest = entry.file.bytes();
  if (rest.size() < sizeof key || !rest.starts_with(bytes_of(key.then(rest.substr(sizeof key))))) return {};
  for (rest.remove_prefix(sizeof key); !rest.empty();) {
    uint64_t size = 0;
    std::memcpy(&size, rest.data(), sizeof size);
    entry.parts.push_back(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + padded(size));
  }
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return entry;
}

bool Store::make_room(uint64_t size) const {
  const int ledger = open((folder_ + "/heddle-ledger").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (ledger < 0) return false;
  const uint64_t blocks = blocks_for(size);
  const uint64_t limit = limit_ / block_size;
  bool is_noted = write_whole(ledger, std::string(blocks, '.'));
  const auto length = [&] { return static_cast<uint64_t>(lseek(ledger, 0, SEEK_END)); };
  // A ledger that has just begun may have been deleted, and then does not know of the entries that are there.
  if (const uint64_t before = length(); is_noted && (before > limit || before == blocks)) {
    // Well below the limit, so that this is rare.
    const uint64_t left = shrink(folder_, std::max(limit - limit / 4, blocks) - blocks);
    const uint64_t added_meanwhile = std::max(length(), before) - before;
    is_noted = ftruncate(ledger, static_cast<off_t>(left + blocks + added_meanwhile)) == 0;
  }
  close(ledger);
  return is_noted;
}

void Store::put(Digest key, std::initializer_list<std::string_view> parts) const {
  std::string body;
  for (const std::string_view part : parts) {
    const uint64_t size = part.size();
    body.append(bytes_of(size)).append(part).append(padded(size) - size, '\0');
  }
  if (!accepts(sizeof key + body.size()) || !make_room(sizeof key + body.size())) return;
  const std::string path = path_of(key);
  std::string unfinished = path + std::string(unfinished_suffix);
  const int file = mkostemp(unfinished.data(), O_CLOEXEC);
  if (file < 0) return;
  const bool is_whole = write_whole(file, bytes_of(key.then(body))) && write_whole(file, body);
  if (close(file) != 0 || !is_whole || rename(unfinished.c_str(), path.c_str()) != 0) unlink(unfinished.c_str());
}

}  // namespace heddle

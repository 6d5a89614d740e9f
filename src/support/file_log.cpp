#include "support/file_log.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "support/mapped_file.h"

namespace heddle {
namespace {

using Answer = FileLog::Answer;

bool holds(const FileLog::Entry& entry) {
  struct stat status = {};
  if (stat(entry.path.c_str(), &status) != 0) return entry.answer == Answer::missing;
  if (S_ISDIR(status.st_mode)) return entry.answer == Answer::folder;
  // Even to open a pipe would take something from the compilation that follows.
  if (entry.answer != Answer::read_file || !S_ISREG(status.st_mode)) return entry.answer == Answer::unread_file;
  const MappedFile file(entry.path);
  return file && digest_of(file.bytes()) == entry.contents;
}

}  // namespace

void FileLog::add_contents(std::string path, std::string_view contents, bool is_system) {
  entries.push_back(
      {.path = std::move(path), .answer = Answer::read_file, .is_system = is_system, .contents = digest_of(contents)});
}

void FileLog::add(const FileLog& other) {
  entries.insert(entries.end(), other.entries.begin(), other.entries.end());
  reads_clock |= other.reads_clock;
}

bool FileLog::still_holds() const { return !reads_clock && std::ranges::all_of(entries, holds); }

std::vector<std::string> FileLog::files_read(bool with_system) const {
  std::vector<std::string> paths;
  std::unordered_set<std::string_view> seen;
  for (const Entry& entry : entries) {
    if (entry.is_system && !with_system) seen.insert(entry.path);
  }
  for (const Entry& entry : entries) {
    if (entry.answer == Answer::read_file && seen.insert(entry.path).second) paths.push_back(entry.path);
  }
  return paths;
}

std::string FileLog::encode() const {
  std::string bytes(1, static_cast<char>(reads_clock));
  std::unordered_set<std::string> seen;
  for (const Entry& entry : entries) {
    std::string record = {static_cast<char>(entry.answer), static_cast<char>(entry.is_system)};
    record.append(bytes_of(entry.contents)).append(entry.path).push_back('\0');
    if (seen.insert(record).second) bytes += record;
  }
  return bytes;
}

FileLog FileLog::decode(std::string_view bytes) {
  constexpr size_t before_path = 2 + sizeof(Digest);
  FileLog log{.reads_clock = bytes.front() != 0};
  for (bytes.remove_prefix(1); !bytes.empty(); bytes.remove_prefix(before_path + log.entries.back().path.size() + 1)) {
    log.entries.push_back(
        {.path = &bytes[before_path], .answer = static_cast<Answer>(bytes[0]), .is_system = bytes[1] != 0});
    std::memcpy(&log.entries.back().contents, &bytes[2], sizeof(Digest));
  }
  return log;
}

}  // namespace heddle

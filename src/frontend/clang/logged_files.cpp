// Watches Clang's use of the disk. A file is hashed as Clang gets it, so one that changes meanwhile cannot be mistaken
// for what was compiled.
#include "frontend/clang/logged_files.h"

namespace heddle {
namespace {

namespace vfs = llvm::vfs;

class LoggedFile : public vfs::File {
 public:
  LoggedFile(std::unique_ptr<vfs::File> file, std::string path, FileLog& log)
      : file_(std::move(file)), path_(std::move(path)), log_(&log) {}

  llvm::ErrorOr<vfs::Status> status() override { return file_->status(); }
  llvm::ErrorOr<std::string> getName() override { return file_->getName(); }
  std::error_code close() override { return file_->close(); }

  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, int64_t size,
                                                               bool needs_terminator, bool /*is_volatile*/) override {
    // A copy, as a mapping would follow later changes.
    auto buffer = file_->getBuffer(name, size, needs_terminator, /*IsVolatile=*/true);
    if (buffer) log_->add_contents(path_, (*buffer)->getBuffer(), false);
    return buffer;
  }

 private:
  std::unique_ptr<vfs::File> file_;
  std::string path_;
  FileLog* log_;
};

class LoggedDisk : public vfs::ProxyFileSystem {
 public:
  explicit LoggedDisk(FileLog& log) : ProxyFileSystem(vfs::getRealFileSystem()), log_(&log) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    llvm::ErrorOr<vfs::Status> found = ProxyFileSystem::status(path);
    note(path, found);
    return found;
  }

  bool exists(const llvm::Twine& path) override { return static_cast<bool>(status(path)); }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    auto file = ProxyFileSystem::openFileForRead(path);
    note(path, file ? (*file)->status() : file.getError());
    if (!file) return file;
    return std::make_unique<LoggedFile>(std::move(*file), path.str(), *log_);
  }

 private:
  void note(const llvm::Twine& path, const llvm::ErrorOr<vfs::Status>& found) {
    using enum FileLog::Answer;
    log_->entries.push_back({.path = path.str(),
                             .answer = !found                 ? missing
                                       : found->isDirectory() ? folder
                                                              : unread_file});
  }

  FileLog* log_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> logged_disk(FileLog& log) {
  return llvm::makeIntrusiveRefCnt<LoggedDisk>(log);
}

}  // namespace heddle

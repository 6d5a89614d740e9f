#include "frontend/clang/header_folders.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <ranges>

#include "support/error.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// The program or library that holds this code, which is in `bin` or `lib`.
fs::path own_file() {
  Dl_info place = {};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &place, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  // The loader knows a program only by the name that it was called by.
  const bool is_library = object != nullptr && *object->l_name != 0;
  std::error_code ignored;
  return fs::canonical(is_library ? place.dli_fname : "/proc/self/exe", ignored);
}

/// Found on loading: the loader's path may be relative to a folder that the program later leaves.
const std::string installed_folder = own_file().parent_path().parent_path() / "lib/heddle/clang";

bool has_headers(const std::string& folder) {
  std::error_code ignored;
  return fs::exists(folder + "/opencl-c-base.h", ignored);
}

}  // namespace

const std::string& clang_header_folder() {
  static const std::string folder = [] {
    if (has_headers(installed_folder)) return installed_folder;
    if (has_headers(HEDDLE_CLANG_HEADERS)) return std::string(HEDDLE_CLANG_HEADERS);
    throw UsageError("Clang's headers are missing from '" + installed_folder + "'; install Heddle again");
  }();
  return folder;
}

std::vector<std::string> host_header_folders() {
  std::vector<std::string> folders;
  for (const auto part : std::views::split(std::string_view(HEDDLE_HOST_HEADERS), ':')) {
    const std::string folder(part.begin(), part.end());
    folders.push_back(folder == HEDDLE_CLANG_HEADERS ? clang_header_folder() : folder);
  }
  return folders;
}

}  // namespace heddle

// The real library has the same name as this one, so the loader's own search would only find this one again. The
// folders that it would have gone on to are tried here, by path.
#include "dropin/nvrtc/real_library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <string>
#include <vector>

#include "driver/toolkit.h"
#include "dropin/environment.h"

namespace heddle::dropin {
namespace {

namespace fs = std::filesystem;

/// The first is empty, for the program itself.
std::vector<std::string> loaded_objects() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* object, size_t /*size*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

/// Where the loader looks on behalf of an object: its run path, `LD_LIBRARY_PATH` and the system's folders.
void add_search_path(const std::string& object, std::vector<fs::path>& folders) {
  void* const handle = dlopen(object.empty() ? nullptr : object.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return;
  Dl_serinfo sizes = {};
  if (dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) == 0) {
    std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
    if (dlinfo(handle, RTLD_DI_SERINFO, storage.data()) == 0) {
      const Dl_serpath* const entries = storage.front().dls_serpath;
      for (unsigned index = 0; index < sizes.dls_cnt; ++index) folders.emplace_back(entries[index].dls_name);
    }
  }
  dlclose(handle);
}

std::vector<fs::path> folders_to_search() {
  std::vector<fs::path> folders;
  for (const std::string& object : loaded_objects()) {
    const fs::path path = object;
    if (path.filename().string().starts_with("libnvrtc.so")) folders.push_back(path.parent_path());
    add_search_path(object, folders);
  }
  const fs::path toolkit = toolkit_folder();
  folders.insert(folders.end(), {toolkit / "lib64", toolkit / "lib"});
  return folders;
}

/// Null for a stand-in, this one or that of another build.
void* load(const fs::path& path) {
  std::error_code error;
  const fs::path file = fs::canonical(path, error);
  if (error || file == own_library() || file.parent_path().filename() == "heddle") return nullptr;
  return dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
}

void* find_real_library() {
  const std::string named = environment("HEDDLE_NVRTC");
  if (named == "none") return nullptr;
  if (!named.empty()) {
    void* const library = load(named);
    if (library == nullptr)
      std::fprintf(stderr, "heddle: warning: HEDDLE_NVRTC is not NVIDIA's library: %s\n", named.c_str());
    return library;
  }
  // The stand-in that is also `libnvrtc.so` may have been loaded by a program that takes any version.
  std::vector<fs::path> names = {own_library().filename()};
  std::error_code ignored;
  if (fs::equivalent(own_library().parent_path() / "libnvrtc.so", own_library(), ignored))
    names.emplace_back("libnvrtc.so");
  const std::vector<fs::path> folders = folders_to_search();
  for (const fs::path& name : names) {
    for (const fs::path& folder : folders) {
      if (void* const library = load(folder / name)) return library;
    }
  }
  return nullptr;
}

void* real_library() {
  static void* const library = find_real_library();
  return library;
}

fs::path find_own_library() {
  Dl_info place = {};
  dladdr(reinterpret_cast<void*>(&find_own_library), &place);
  std::error_code ignored;
  return fs::canonical(place.dli_fname, ignored);
}

/// Found on loading: the loader's path may be relative to a folder that the program later leaves.
const fs::path own_path = find_own_library();

}  // namespace

const fs::path& own_library() { return own_path; }

bool has_real_library() { return real_library() != nullptr; }

void* real_function(const char* name) { return has_real_library() ? dlsym(real_library(), name) : nullptr; }

}  // namespace heddle::dropin

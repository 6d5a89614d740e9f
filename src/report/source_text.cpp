#include "report/source_text.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/saved_text.h"

namespace heddle {

std::optional<std::string> find_source_file(const std::string& path, const std::string& input) {
  namespace fs = std::filesystem;
  constexpr uintmax_t largest_file = uintmax_t{16} << 20;
  const fs::path named = path;
  const fs::path folder = fs::path(input).parent_path();
  for (const fs::path& candidate : {named, folder / named, folder / named.filename()}) {
    std::error_code error;
    if (fs::is_regular_file(candidate, error) && fs::file_size(candidate, error) <= largest_file) {
      return candidate.string();
    }
  }
  return {};
}

std::optional<std::string> read_source_text(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream stream;
  stream << file.rdbuf();
  std::string text = plain_text(std::move(stream).str());
  if (text.empty() || text.find('\0') != std::string::npos) return {};
  return text;
}

}  // namespace heddle

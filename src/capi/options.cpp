#include "capi/options.h"

#include <fmt/core.h>

#include <algorithm>

#include "capi/boundary.h"
#include "support/error.h"

namespace heddle::capi {
namespace {

/// The options of the command line that make sense in a library: none of them prints or writes a file.
bool take_long_option(FlagReader& reader, const std::string& word, Settings& settings) {
  const std::string name = word.substr(0, word.find('='));
  const auto value = [&] { return reader.value(word, name, true); };
  if (name == "--kernel") {
    settings.compile.kernels.push_back(value());
  } else if (name == "--max-registers") {
    settings.compile.max_registers = parse_register_limit(value());
  } else if (name == "--ptxas") {
    settings.ptxas.path = value();
  } else if (name == "--disable-pass") {
    settings.compile.passes.disabled.push_back(value());
  } else if (word == "--verify") {
    settings.compile.passes.verify = true;
  } else if (word == "--check-all") {
    settings.compile.clang.checks_all = true;
  } else if (word == "--sanitize") {
    settings.sanitizes = true;
  } else {
    return false;
  }
  return true;
}

void check_header_name(const std::string& name) {
  if (name.empty() || name.find_first_of("\"\\<>\r\n") != std::string::npos) {
    throw UsageError(fmt::format("no #include can name the header '{}'", name));
  }
}

}  // namespace

Settings read_options(const heddle_options& options) {
  Settings settings;
  FlagReader reader(options.words, settings);
  while (!reader.at_end()) {
    const std::string& word = reader.next();
    if (!reader.take(word) && !take_long_option(reader, word, settings)) {
      throw UsageError(fmt::format("'{}' is not a flag that the library takes", word));
    }
  }
  for (const OpenclHeader& header : options.headers) check_header_name(header.name);
  settings.compile.headers = options.headers;
  settings.compile.target = options.target;
  settings.compile.clang.store = Store::from_environment();
  if (!options.target.empty()) settings.chip = &find_chip(options.target);
  if (settings.sanitizes && settings.chip != nullptr && settings.chip->is_amd()) {
    throw UsageError(fmt::format("--sanitize does not work on code for {}; leave the target out", options.target));
  }
  // Optimisation may remove the very access that is at fault.
  if (settings.sanitizes && settings.chip == nullptr) settings.compile.level = 0;
  return settings;
}

}  // namespace heddle::capi

using heddle::capi::change;
using heddle::capi::require;

const char* heddle_version() { return HEDDLE_VERSION; }

const char* heddle_target_name(size_t index) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a whole literal.
  return index < heddle::chips().size() ? heddle::chips()[index].name.data() : nullptr;
}

heddle_options* heddle_options_create() { return new (std::nothrow) heddle_options; }

heddle_status heddle_options_set_target(heddle_options* options, const char* target) {
  return change(options, [&](heddle_options& changed) { changed.target = target != nullptr ? target : ""; });
}

heddle_status heddle_options_add_flag(heddle_options* options, const char* word) {
  return change(options, [&](heddle_options& changed) {
    require(word, "word");
    changed.words.emplace_back(word);
  });
}

heddle_status heddle_options_add_header(heddle_options* options, const char* name, const void* contents, size_t size) {
  return change(options, [&](heddle_options& changed) {
    require(name, "name");
    heddle::OpenclHeader header = {name, std::string(heddle::capi::given_bytes(contents, size, "contents"))};
    std::erase_if(changed.headers, [&](const auto& earlier) { return earlier.name == header.name; });
    changed.headers.push_back(std::move(header));
  });
}

void heddle_options_destroy(heddle_options* options) { delete options; }

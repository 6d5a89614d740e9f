#include "driver/ptxas.h"

#include <fmt/core.h>

#include "driver/files.h"
#include "driver/process.h"
#include "driver/toolkit.h"
#include "frontend/clang/setting.h"
#include "support/error.h"

namespace heddle {
namespace {

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The version number that follows `marker`, or nothing.
std::string version_after(std::string_view text, std::string_view marker) {
  const size_t position = text.find(marker);
  if (position == std::string_view::npos) return {};
  text.remove_prefix(position + marker.size());
  return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

std::string replace_all(std::string text, const std::string& from, const std::string& to) {
  for (size_t position = text.find(from); position != std::string::npos;
       position = text.find(from, position + to.size())) {
    text.replace(position, from.size(), to);
  }
  return text;
}

/// ptxas refuses any other byte, even in a comment or in the name of a source file.
std::string in_ascii(std::string_view ptx) {
  std::string text(ptx);
  for (char& c : text) c = static_cast<uint8_t>(c) > '~' ? '?' : c;
  return text;
}

}  // namespace

std::optional<Ptxas> Ptxas::find(const PtxasOptions& options) {
  std::string path = options.path.empty() ? "ptxas" : options.path;
  if (!contains(path, "/")) path = find_on_path(path);
  if (path.empty() && options.path.empty()) path = toolkit_folder() + "/bin/ptxas";
  if (is_program(path)) return Ptxas({.path = path, .flags = options.flags});
  if (options.path.empty()) return {};
  throw UsageError(fmt::format("--ptxas names '{}', which is not a program", options.path));
}

std::string Ptxas::description() const {
  const std::string version = version_after(run_process({options_.path, "--version"}).output, ", V");
  return version.empty() ? "ptxas" : "ptxas " + version;
}

bool Ptxas::supports(const Chip& chip) const {
  return contains(run_process({options_.path, "--help"}).output, fmt::format("'{}'", chip.name));
}

Assembly Ptxas::assemble(std::string_view ptx, const std::string& name, const Chip& chip,
                         const std::vector<std::string>& extra_flags) const {
  const TemporaryFolder folder;
  const std::string input = folder / "input.ptx";
  const std::string output = folder / "output.cubin";
  write_file(input, in_ascii(ptx));
  write_file(output, "");

  std::vector<std::string> command = {options_.path, fmt::format("-arch={}", chip.name), input, "-o", output};
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  command.insert(command.end(), extra_flags.begin(), extra_flags.end());
  const ProcessResult result = run_process(command);

  Assembly assembly = {.succeeded = result.status == 0, .log = replace_all(result.output + result.errors, input, name)};
  if (assembly.succeeded) assembly.cubin = read_file(output);
  if (!assembly.succeeded && assembly.log.empty()) assembly.log = fmt::format("ptxas exited with {}", result.status);
  if (assembly.log.ends_with('\n')) assembly.log.pop_back();
  return assembly;
}

std::optional<std::string> newest_readable_version(const Assembly& failed) {
  if (!contains(failed.log, "Unsupported .version")) return {};
  const std::string version = version_after(failed.log, "current version is '");
  return version.empty() ? std::nullopt : std::optional(version);
}

void fail_for_rejection(const Assembly& failed, const std::string& path, const PtxasOptions& options) {
  if (newest_readable_version(failed)) throw UsageError("this ptxas is too old for the code:\n" + failed.log);
  // ptxas gives a line for what is wrong with the text, and none for an undefined symbol or an exceeded limit.
  if (contains(failed.log, ", line ")) throw InternalError("ptxas rejects Heddle's PTX:\n" + failed.log);
  if (!options.flags.empty() && contains(failed.log, "option")) {
    throw UsageError("ptxas rejects the -Xptxas flags:\n" + failed.log);
  }
  throw InputError(path, "ptxas cannot assemble the module:\n" + failed.log);
}

std::string compile_to_cubin(std::string_view ptx, const std::string& path, const Chip& chip,
                             const PtxasOptions& options, std::string* warnings) {
  const std::optional<Ptxas> ptxas = Ptxas::find(options);
  if (!ptxas) throw UsageError("a cubin needs ptxas, from the CUDA toolkit; put it on PATH, or pass --ptxas");
  const bool has_lines = contains(ptx, "\n.file ");
  Assembly assembly = ptxas->assemble(ptx, "<generated PTX>", chip,
                                      has_lines ? std::vector<std::string>{"-lineinfo"} : std::vector<std::string>());
  if (assembly.succeeded) {
    if (!assembly.log.empty()) ClangSetting{.warnings = warnings}.warn(assembly.log + '\n');
    return std::move(assembly.cubin);
  }
  if (!ptxas->supports(chip)) {
    throw UsageError(fmt::format("{} cannot assemble for {}; choose another with --ptxas, or emit PTX",
                                 ptxas->description(), chip.name));
  }
  fail_for_rejection(assembly, path, options);
}

}  // namespace heddle

#include "driver/measured_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "driver/files.h"
#include "driver/finished_code.h"
#include "report/names.h"
#include "report/related_chips.h"
#include "support/error.h"

namespace heddle {

MeasuredInputs::MeasuredInputs(std::span<const std::string> paths, std::optional<Language> language,
                               MeasureOptions options)
    : options_(std::move(options)) {
  const std::string& target = options_.compile.target;
  if (!target.empty() && find_related_chip(target) == nullptr) find_chip(target);  // Which says that it is unknown.
  size_t finished = 0;
  for (const std::string& path : paths) {
    std::string contents = read_file(path);
    if (binary::is_finished_code(contents)) {
      add_finished_code(path == "-" ? "<stdin>" : path, std::move(contents));
      ++finished;
    } else {
      add_source(source_of(path, std::move(contents), language));
    }
  }
  if (finished == 0) return;
  for (const std::string& glob : options_.compile.kernels) {
    auto is_match = [&](const KernelReport& kernel) { return name_matches(glob, kernel.name, kernel.readable_name); };
    if (std::ranges::none_of(kernels_, is_match)) {
      throw InputError(paths.front(), fmt::format("no kernel matches '{}'", glob));
    }
  }
  if (kernels_.empty()) throw InputError(paths.front(), "there are no kernels to measure");
}

void MeasuredInputs::add_source(const Source& source) {
  if (options_.compile.target.empty()) {
    throw UsageError(fmt::format("'{}' needs --target, as it is not finished code", source.path));
  }
  const Chip& chip = find_chip(options_.compile.target);
  for (KernelReport& kernel : measure(source, chip, options_)) {
    if (!chip.is_amd()) kernel.ptxas_flags = fmt::to_string(fmt::join(options_.ptxas.flags, " "));
    kernels_.push_back(std::move(kernel));
    origins_.emplace_back();
  }
  has_optimised_ptx_ |= source.language == Language::ptx && !options_.as_is;
}

void MeasuredInputs::add_finished_code(const std::string& path, std::string contents) {
  const auto file = std::make_shared<const FinishedCode>(path, std::move(contents));
  const std::vector<std::string>& globs = options_.compile.kernels;
  for (EmbeddedKernel& kernel : file->measure(options_)) {
    const KernelReport& report = kernel.report;
    auto is_match = [&](const std::string& glob) { return name_matches(glob, report.name, report.readable_name); };
    if (!globs.empty() && std::ranges::none_of(globs, is_match)) continue;
    kernels_.push_back(std::move(kernel.report));
    origins_.push_back({file, kernel.image});
  }
}

void MeasuredInputs::explain(std::vector<size_t> indices, const Watcher& watcher) {
  MeasureOptions options = options_;
  options.compile.kernels.clear();
  options.as_is = true;
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  for (size_t next = 0; next < indices.size();) {
    if (watcher) watcher(next, indices.size());
    const Origin origin = origins_[indices[next]];
    std::vector<KernelReport*> together;
    for (; next < indices.size() && origins_[indices[next]] == origin; ++next) {
      together.push_back(&kernels_[indices[next]]);
      origins_[indices[next]] = {};
    }
    if (origin.file) origin.file->explain(together, origin.image, options);
  }
}

std::vector<KernelReport> MeasuredInputs::explained(const Watcher& watcher) && {
  constexpr ptrdiff_t many = 500;
  const auto waiting = std::ranges::count_if(origins_, [](const Origin& origin) { return origin.file != nullptr; });
  if (waiting > many) {
    fmt::print(stderr,
               "heddle: note: explaining {} kernels may take minutes; --kernel and --target choose fewer, and `heddle "
               "check` gives the figures alone\n",
               waiting);
  }
  std::vector<size_t> all(kernels_.size());
  std::iota(all.begin(), all.end(), 0);
  explain(std::move(all), watcher);
  return std::move(kernels_);
}

}  // namespace heddle

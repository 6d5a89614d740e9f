// One kernel may be in a file several times. Under separable compilation it is there as ptxas left it and as nvlink
// did, which counts the functions that it calls; and a template is in every module that instantiates it.

#include "driver/finished_code.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>
#include <sstream>

#include "binary/bytes.h"
#include "report/explain.h"
#include "report/finished_module.h"
#include "report/machine_code.h"
#include "report/names.h"
#include "report/related_chips.h"
#include "support/error.h"

namespace heddle {
namespace {

using binary::Image;
using binary::ImageKind;

template <typename Action>
auto blaming(const std::string& path, const Action& action) {
  try {
    return action();
  } catch (const binary::Unreadable& error) {
    throw InputError(path, error.what());
  }
}

/// The images of one fatbin.
std::span<const Image> module_of(const std::vector<Image>& images, const Image& image) {
  return std::ranges::equal_range(images, image.module, {}, &Image::module);
}

Source ptx_source(const std::string& path, const Image& image) {
  std::string text = binary::unpack(image.packed);
  text.resize(std::min(text.find('\0'), text.size()));
  return {
      .path = fmt::format("{}({}.ptx)", path, image.target), .contents = std::move(text), .language = Language::ptx};
}

/// Only those that bear on the figures: a file should not be able to pass ptxas just any option.
void add_safe_flags(std::string_view flags, PtxasOptions& options) {
  constexpr auto starts = std::to_array<std::string_view>(
      {"-maxrregcount", "--maxrregcount", "-O", "--opt-level", "--compile-only", "--device-debug"});
  std::istringstream words{std::string(flags)};
  bool follows_kept = false;
  for (std::string word; words >> word;) {
    const bool is_value = follows_kept && word.find_first_not_of("0123456789") == std::string::npos;
    follows_kept = std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
    if (is_value || follows_kept) options.flags.push_back(word);
  }
}

long generation_of(const Image& image) { return std::strtol(image.target.c_str() + sizeof "sm", nullptr, 10); }

/// The module's PTX for the nearest generation, older rather than newer, as that is what a cubin is made from.
const Image* nearest_ptx(std::span<const Image> module, const Chip& chip) {
  auto distance = [&](const Image& image) {
    const long ahead = generation_of(image) - chip.generation;
    return std::tuple(ahead > 0, std::abs(ahead), image.target != chip.name);
  };
  const Image* nearest = nullptr;
  for (const Image& image : module) {
    if (image.kind == ImageKind::ptx && (nearest == nullptr || distance(image) < distance(*nearest))) nearest = &image;
  }
  return nearest;
}

void explain_from(const std::string& path, const Image& image, const std::vector<KernelReport*>& kernels,
                  MeasureOptions options) {
  const Source ptx = ptx_source(path, image);
  std::vector<KernelReport*> places;
  std::vector<KernelReport> defined;
  for (KernelReport* kernel : kernels) {
    if (kernel->blocks || ptx.contents.find(".entry " + kernel->name) == std::string::npos) continue;
    places.push_back(kernel);
    defined.push_back(*kernel);
  }
  if (defined.empty()) return;
  const Chip& chip = *defined.front().target;
  // Heddle's own code is held to the same register limit, and cannot be made from PTX that is too new for the chip.
  add_safe_flags(image.ptxas_flags, options.ptxas);
  options.compares &= generation_of(image) <= long{chip.generation};
  explain_as_is(defined, ptx, chip, options);
  for (size_t index = 0; index < places.size(); ++index) *places[index] = std::move(defined[index]);
}

class Collector {
 public:
  Collector(const std::string& path, const std::vector<Image>& images, const MeasureOptions& options)
      : path_(path), images_(images), options_(options) {}

  std::vector<EmbeddedKernel> collect() && {
    for (const Image& image : images_) {
      if (is_final(image)) read_machine_code(image);
    }
    for (const Image& image : images_) {
      if (image.kind == ImageKind::cubin && image.is_relocatable) read_machine_code(image);
      if (image.kind == ImageKind::ptx) assemble_if_alone(image);
    }
    print_notes();
    std::ranges::sort(kernels_, {}, [](const EmbeddedKernel& kernel) {
      const KernelReport& report = kernel.report;
      return std::tie(report.target->generation, report.target->name, kernel.image, report.readable_name, report.name);
    });
    return std::move(kernels_);
  }

 private:
  static bool is_final(const Image& image) {
    return !image.is_relocatable && (image.kind == ImageKind::cubin || image.kind == ImageKind::code_object);
  }

  /// Remembers the target if it is not wanted.
  bool is_wanted(const std::string& target) {
    const bool is_selected = selects_target(options_.compile.target, target);
    if (!is_selected) other_targets_.insert(target);
    return is_selected;
  }

  const Chip* chip_for(const std::string& target, uint32_t wave_size = 0) {
    const Chip* chip = find_related_chip(target, wave_size);
    if (chip == nullptr) unknown_targets_.insert(target);
    return chip;
  }

  void read_machine_code(const Image& image) {
    if (!image.target.empty() && !is_wanted(image.target)) return;
    const std::string bytes = binary::unpack(image.packed);
    FinishedModule module = image.kind == ImageKind::cubin ? read_cubin(bytes) : read_amd_code_object(bytes);
    const std::string& target = image.target.empty() ? module.target : image.target;
    const Chip* chip = module.kernels.empty() || !is_wanted(target) ? nullptr : chip_for(target, module.wave_size);
    if (chip == nullptr) return;
    for (FinishedKernel& kernel : module.kernels) {
      KernelReport& report = kernel.report;
      report.target = chip;
      if (report.resources.wave)
        report.resources.wave->waves_per_simd = most_waves_per_simd(report.resources, report.bounds, *chip);
      add(std::move(kernel), image);
    }
  }

  /// The driver compiles PTX that has no cubin, when the program starts.
  void assemble_if_alone(const Image& image) {
    auto is_measured = [&](const Image& other) { return other.kind == ImageKind::cubin && is_wanted(other.target); };
    if (!is_wanted(image.target) || std::ranges::any_of(module_of(images_, image), is_measured)) return;
    const Source ptx = ptx_source(path_, image);
    const Chip* chip = ptx.contents.find(".entry") != std::string::npos ? chip_for(image.target) : nullptr;
    if (chip == nullptr) return;

    MeasureOptions options = {.ptxas = options_.ptxas, .as_is = true, .explains = false};
    add_safe_flags(image.ptxas_flags, options.ptxas);
    for (KernelReport& kernel : measure(ptx, *chip, options)) {
      kernel.ptxas_flags = fmt::to_string(fmt::join(options.ptxas.flags, " "));
      kernel.blocks.reset();
      if (add({.report = std::move(kernel)}, image)) assembled_targets_.insert(image.target);
    }
  }

  /// False if the kernel is there already.
  bool add(FinishedKernel kernel, const Image& image) {
    KernelReport& report = kernel.report;
    const Resources& resources = report.resources;
    std::string identity = fmt::format("{} {}", report.target->name, report.name);
    if (image.is_relocatable && linked_.contains(identity)) return false;
    const std::string copy = fmt::format("{} {} {} {} {}", identity, resources.registers, resources.local_bytes,
                                         resources.shared_bytes, resources.spill_store_bytes.value_or(0));
    if (!kernel.is_private && !copies_.insert(copy).second) return false;
    if (is_final(image)) linked_.insert(std::move(identity));
    if (resources.is_unlinked && image.kind == ImageKind::cubin) ++lacking_callees_;
    report.file = path_;
    report.readable_name = readable_name(report.name);
    kernels_.push_back({std::move(report), static_cast<size_t>(&image - images_.data())});
    return true;
  }

  template <typename... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    fmt::print(stderr, "{}: note: {}\n", path_, fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  void print_notes() const {
    if (!unknown_targets_.empty()) {
      note("the code for {} is left out, as Heddle does not know the chip", fmt::join(unknown_targets_, ", "));
    }
    if (!assembled_targets_.empty()) {
      note("PTX that has no cubin was measured here, for {}", fmt::join(assembled_targets_, ", "));
    }
    if (lacking_callees_ != 0) {
      note("{} of its kernels have not been linked, so their figures leave out the functions that they call",
           lacking_callees_);
    }
    if (!kernels_.empty() || !unknown_targets_.empty()) return;
    if (!other_targets_.empty()) {
      note("it has no kernels for {}, but has code for {}", options_.compile.target, fmt::join(other_targets_, ", "));
    } else if (std::ranges::count(images_, ImageKind::intermediate, &Image::kind) != 0) {
      note("its GPU code is bitcode that has yet to be linked; pass the linked library or program");
    } else {
      note("it has no GPU kernels");
    }
  }

  const std::string& path_;
  const std::vector<Image>& images_;
  const MeasureOptions& options_;
  std::vector<EmbeddedKernel> kernels_;
  absl::flat_hash_set<std::string> linked_;  ///< Targets and symbols.
  absl::flat_hash_set<std::string> copies_;  ///< The same, with figures.
  std::set<std::string> other_targets_;
  std::set<std::string> unknown_targets_;
  std::set<std::string> assembled_targets_;
  size_t lacking_callees_ = 0;
};

}  // namespace

FinishedCode::FinishedCode(std::string path, std::string contents) : path_(std::move(path)) {
  images_ = blaming(path_, [&] { return binary::find_images(storage_.emplace_back(std::move(contents)), storage_); });
}

std::vector<EmbeddedKernel> FinishedCode::measure(const MeasureOptions& options) const {
  return blaming(path_, [&] { return Collector(path_, images_, options).collect(); });
}

void FinishedCode::explain(const std::vector<KernelReport*>& kernels, size_t image,
                           const MeasureOptions& options) const {
  const Chip& chip = *kernels.front()->target;
  auto explain_with = [&](const Image* ptx) {
    if (ptx != nullptr) blaming(path_, [&] { explain_from(path_, *ptx, kernels, options); });
    return ptx != nullptr;
  };
  const Image& origin = images_[image];
  if (!explain_with(nearest_ptx(module_of(images_, origin), chip)) && !origin.is_relocatable && !chip.is_amd()) {
    // A cubin that nvlink made has no PTX beside it, but its inputs do.
    for (const Image& other : images_) {
      if (other.is_relocatable && &other == nearest_ptx(module_of(images_, other), chip)) explain_with(&other);
    }
  }
  for (KernelReport* kernel : kernels) {
    if (!kernel->blocks) explain_figures(*kernel, options.launch);
  }
}

}  // namespace heddle

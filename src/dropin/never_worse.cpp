// Only the bodies of kernels are ever replaced (see splice.h), so any mixture of old and new ones is a correct module.
// A new kernel calls the old device functions, or has them inlined.
#include "dropin/never_worse.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/ptxas.h"
#include "dropin/splice.h"
#include "report/occupancy.h"
#include "report/ptxas_log.h"
#include "support/error.h"

namespace heddle::dropin {
namespace {

/// Whether a function uses a variable that its own body declares, in any space but `besides`. Valid once the module's
/// variables are pinned.
bool has_own_variable(const Module& module, const Function& function, std::optional<Space> besides = {}) {
  return std::ranges::any_of(function.instructions(), [&](const Instruction& instruction) {
    if (instruction.op != Op::address_of) return false;
    const Variable& variable = module.variables[VariableId(instruction.immediate())];
    return variable.linkage == Linkage::internal && variable.space != besides;
  });
}

/// Makes the optimiser leave alone all that the old kernels and the new have in common.
void pin_symbols(Module& module, std::span<const Item> outline, bool is_relocatable) {
  Names declared;
  for (const Item& item : outline) {
    if (item.kind == Item::Kind::variable) declared.insert(item.words.begin(), item.words.end());
  }
  for (Variable& variable : module.variables) {
    if (variable.linkage == Linkage::internal && declared.contains(variable.name)) variable.linkage = Linkage::exported;
  }
  for (Function& function : module.functions) {
    if (function.signature.is_kernel || function.signature.linkage == Linkage::imported) continue;
    function.signature.linkage = Linkage::exported;
    // Neither may be inlined. The linker may choose another body for the one, and a copy of the other would not share
    // its variables.
    if ((is_relocatable && function.signature.is_weak) || has_own_variable(module, function)) {
      Function declaration;
      declaration.signature = std::move(function.signature);
      declaration.signature.linkage = Linkage::imported;
      declaration.signature.is_weak = false;
      function = std::move(declaration);
    }
  }
}

void forbid_fusing(Module& module) {
  for (Function& function : module.functions) {
    for (const Value value : function.instructions().ids()) function[value].flags &= ~flag::may_fuse;
  }
}

/// The declarations that stay are the original's, so the new code must not rely on any other.
void optimise_within_layout(Module& module, const CompileOptions& options) {
  auto layout_of = [](const Variable& variable) {
    return std::tuple(variable.space, variable.size, variable.alignment);
  };
  absl::flat_hash_map<std::string, std::tuple<Space, uint64_t, uint32_t>> layouts;
  for (const Variable& variable : module.variables) layouts[variable.name] = layout_of(variable);
  optimise(module, options);
  for (const Variable& variable : module.variables) {
    if (variable.linkage != Linkage::internal && layouts[variable.name] != layout_of(variable)) {
      throw InternalError(fmt::format("the optimiser changed the layout of '{}'", variable.name));
    }
  }
}

template <typename Predicate>
std::string without_lines(std::string_view text, Predicate is_dropped) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!is_dropped(line)) kept.append(line).append("\n");
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return kept;
}

/// What ptxas would have printed without `-v`.
std::string without_figures(std::string_view log) {
  return without_lines(log, [](std::string_view line) {
    return line.starts_with("ptxas info") || line.find(" bytes stack frame") != std::string_view::npos;
  });
}

struct Measured {
  Assembly assembly;
  absl::flat_hash_map<std::string, Resources> kernels;
};

struct Kernel {
  std::string name;
  LaunchBounds bounds;
  std::string obstacle;  ///< Why the original stays. Empty if it does not.
};

std::string change_between(const Resources& before, const Resources& after) {
  std::string text = fmt::format("stack {} -> {} bytes, registers {} -> {}", before.local_bytes, after.local_bytes,
                                 before.registers, after.registers);
  if (before.shared_bytes != after.shared_bytes) {
    text += fmt::format(", shared memory {} -> {} bytes", before.shared_bytes, after.shared_bytes);
  }
  return text;
}

/// Dynamic shared memory is taken as none: more could only hide a difference.
bool has_lower_occupancy(const Chip& chip, const LaunchBounds& bounds, const Resources& before,
                         const Resources& after) {
  constexpr uint32_t warp_size = 32;
  auto is_lower_with = [&](uint32_t threads) {
    return occupancy_of(chip, {after.registers, after.shared_bytes, threads}).warps <
           occupancy_of(chip, {before.registers, before.shared_bytes, threads}).warps;
  };
  if (bounds.required_block[0] != 0) return is_lower_with(thread_count(bounds.required_block));
  const uint64_t most = bounds.largest_block[0] != 0 ? thread_count(bounds.largest_block) : chip.threads_per_block;
  for (uint32_t threads = warp_size; threads <= chip.threads_per_block && threads < most + warp_size;
       threads += warp_size) {
    if (is_lower_with(threads)) return true;
  }
  return false;
}

class Contest {
 public:
  Contest(const Source& source, const Chip& chip, Ptxas ptxas, bool is_relocatable, std::vector<Kernel> kernels)
      : source_(source),
        chip_(chip),
        ptxas_(std::move(ptxas)),
        is_relocatable_(is_relocatable),
        kernels_(std::move(kernels)),
        original_(measure(source.contents)) {
    if (!original_.assembly.succeeded) {
      throw InputError(source.path, "ptxas rejects the file: " + without_figures(original_.assembly.log));
    }
    for (Kernel& kernel : kernels_) {
      if (!original_.kernels.contains(kernel.name)) kernel.obstacle = "ptxas leaves it out";
    }
  }

  /// Every mixture is measured as it is, since a kernel's figures may depend on the rest of the module.
  NeverWorse decide(const Splicer& splicer) {
    for (Names chosen = candidates(); !chosen.empty(); chosen = candidates()) {
      std::string ptx = splicer.splice(chosen);
      const Measured mixture = measure(ptx);
      if (!mixture.assembly.succeeded) {
        throw InternalError("ptxas rejects Heddle's PTX: " + without_figures(mixture.assembly.log));
      }
      if (!withdraw_worse(mixture)) return result(std::move(ptx), mixture);
    }
    return result(source_.contents, original_);
  }

 private:
  [[nodiscard]] Measured measure(std::string_view ptx) const {
    Measured measured = {.assembly = ptxas_.assemble(ptx, source_.path, chip_, {"-v"})};
    // In relocatable code, what a kernel calls is the same or less after optimising, so its own figures decide.
    for (KernelReport& kernel : read_ptxas_log(measured.assembly.log, 0, "", is_relocatable_)) {
      measured.kernels[kernel.name] = std::move(kernel.resources);
    }
    return measured;
  }

  [[nodiscard]] Names candidates() const {
    Names names;
    for (const Kernel& kernel : kernels_) {
      if (kernel.obstacle.empty()) names.insert(kernel.name);
    }
    return names;
  }

  /// Empty if the kernel is no worse.
  [[nodiscard]] std::string objection_to(const Kernel& kernel, const Measured& mixture) const {
    if (!original_.kernels.contains(kernel.name)) return {};
    if (!mixture.kernels.contains(kernel.name)) throw InternalError("ptxas gives no figures for " + kernel.name);
    const Resources& before = original_.kernels.at(kernel.name);
    const Resources& after = mixture.kernels.at(kernel.name);
    if (after.local_bytes > before.local_bytes) return "Heddle's has more stack: " + change_between(before, after);
    if (!has_lower_occupancy(chip_, kernel.bounds, before, after)) return {};
    return "Heddle's has lower occupancy: " + change_between(before, after);
  }

  /// False if no kernel is worse. Otherwise there are fewer candidates afterwards.
  bool withdraw_worse(const Measured& mixture) {
    const Kernel* harmed = nullptr;
    bool has_withdrawn = false;
    for (Kernel& kernel : kernels_) {
      std::string objection = objection_to(kernel, mixture);
      if (objection.empty()) continue;
      if (kernel.obstacle.empty()) {
        kernel.obstacle = std::move(objection);
        has_withdrawn = true;
      } else {
        harmed = &kernel;
      }
    }
    if (has_withdrawn || harmed == nullptr) return has_withdrawn;
    for (Kernel& kernel : kernels_) {
      if (kernel.obstacle.empty()) kernel.obstacle = "the change makes " + harmed->name + " worse";
    }
    return true;
  }

  [[nodiscard]] NeverWorse result(std::string ptx, const Measured& measured) const {
    NeverWorse chosen = {std::move(ptx), measured.assembly.cubin, measured.assembly.log};
    for (const Kernel& kernel : kernels_) {
      if (!kernel.obstacle.empty()) {
        chosen.outcomes.push_back({kernel.name, false, "passed on: " + kernel.obstacle});
        continue;
      }
      const Resources& before = original_.kernels.at(kernel.name);
      const Resources& after = measured.kernels.at(kernel.name);
      const bool is_better = after.local_bytes < before.local_bytes || after.registers < before.registers;
      chosen.outcomes.push_back(
          {kernel.name, true, (is_better ? "improved: " : "compiled: ") + change_between(before, after)});
    }
    return chosen;
  }

  const Source& source_;
  const Chip& chip_;
  Ptxas ptxas_;
  bool is_relocatable_;
  std::vector<Kernel> kernels_;
  Measured original_;
};

std::vector<Kernel> kernels_of(const Module& module, bool is_debug) {
  std::vector<Kernel> kernels;
  for (const Function& function : module.functions) {
    if (!function.signature.is_kernel || function.blocks.empty()) continue;
    Kernel& kernel = kernels.emplace_back(Kernel{function.signature.name, function.signature.bounds});
    if (has_own_variable(module, function, Space::shared)) kernel.obstacle = "its body declares a global variable";
    if (is_debug) kernel.obstacle = "this is a debug build";
  }
  return kernels;
}

}  // namespace

NeverWorse compile_never_worse(const Source& source, const Chip& chip, CompileOptions options, const std::string& ptxas,
                               const PtxasArguments& arguments) {
  std::optional<Ptxas> assembler = Ptxas::find({ptxas, arguments.flags});
  if (!assembler) throw UsageError("--never-worse needs ptxas, from the CUDA toolkit; put it on PATH, or pass --ptxas");
  Module module = read_module(source, options);
  const std::vector<Item> outline = outline_of(source.contents, source.path);
  const auto target = std::ranges::find(outline, Item::Kind::target, &Item::kind);
  if (target == outline.end()) throw InputError(source.path, "the PTX has no .target");

  pin_symbols(module, outline, arguments.is_relocatable);
  if (!arguments.may_fuse) forbid_fusing(module);
  std::vector<Kernel> kernels = kernels_of(module, std::ranges::count(target->words, "debug") != 0);
  options.target = target->name;
  options.line_info = std::ranges::count(outline, Item::Kind::file, &Item::kind) != 0;
  optimise_within_layout(module, options);
  const std::string optimised = compile_to_ptx(module, find_chip(target->name), options);

  Contest contest(source, chip, std::move(*assembler), arguments.is_relocatable, std::move(kernels));
  NeverWorse result = contest.decide(Splicer(source.contents, outline, optimised));
  result.messages = arguments.is_verbose ? result.messages + '\n' : without_figures(result.messages);
  return result;
}

}  // namespace heddle::dropin

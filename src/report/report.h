// What each kernel costs, and whether it can launch.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/block_depths.h"
#include "ir/module.h"
#include "machine/chip.h"
#include "report/finding.h"
#include "report/occupancy.h"

namespace heddle {

/// What only AMD kernels have.
struct WaveFigures {
  uint32_t scalar_registers = 0;
  uint32_t waves_per_simd = 0;
};

struct Resources {
  uint32_t registers = 0;    ///< On AMD, vector registers.
  uint64_t local_bytes = 0;  ///< The whole stack, spills included.
  uint64_t shared_bytes = 0;
  uint64_t constant_bytes = 0;  ///< Of the module's variables, which all its kernels share.
  std::optional<uint64_t> spill_store_bytes;
  std::optional<uint64_t> spill_load_bytes;
  std::string measured_by;
  std::optional<WaveFigures> wave;
  bool is_unlinked = false;  ///< The figures leave out the functions that the kernel calls.
};

/// The code behind the findings. The kernels of one input share it.
struct AnalysedCode {
  Module module;                     ///< `pressure_at_instructions` gives the register pressure in its functions.
  std::string output;                ///< The PTX that was measured, with `.loc` where lines are known, or AMD assembly.
  std::optional<std::string> input;  ///< What Heddle compiled. Nothing if the output is another compiler's.
};

struct KernelReport {
  std::string name;  ///< The symbol.
  std::string file;
  Resources resources;
  LaunchBounds bounds;
  std::optional<IdVector<BlockId, BlockDepth>> blocks;  ///< Unknown if Heddle cannot read the code.
  std::string readable_name;
  const Chip* target = nullptr;
  std::vector<Finding> findings;             ///< The costliest first.
  std::shared_ptr<const AnalysedCode> code;  ///< Only with `MeasureOptions::keeps_code`, and if Heddle can read it.
  FunctionId function;                       ///< The kernel in `code->module`.
  std::string ptxas_flags;                   ///< Those with which it was assembled, where they are known.
};

/// A launch that the user asks about.
struct LaunchQuestion {
  std::optional<std::array<uint32_t, 3>> block;
  uint64_t dynamic_shared_bytes = 0;
};

struct Report {
  const Chip* chip = nullptr;  ///< What `--target` names, if anything. Each kernel has its own target.
  std::optional<LaunchQuestion> launch;
  std::vector<KernelReport> kernels;
};

/// The largest block that the registers and the launch bounds allow. 0 if there is none.
uint32_t max_threads(const KernelReport& kernel, const Chip& chip);

/// Why the launch would fail, or nothing if it fits.
std::optional<std::string> launch_obstacle(const KernelReport& kernel, const Chip& chip, const LaunchQuestion& launch);

inline constexpr uint32_t usual_block = 256;

/// For the block that is asked about, or else the one that the kernel requires, or else the usual one if it can launch.
OccupancyNeeds occupancy_needs(const KernelReport& kernel, const LaunchQuestion& launch);
/// Such as "occupancy is 50%: 32 of 64 warps on a multiprocessor, limited by registers".
std::string occupancy_in_words(const Occupancy& occupancy, const Chip& chip);
constexpr uint32_t percentage(uint32_t part, uint32_t whole) { return (100 * part + whole / 2) / whole; }

/// Breaks lines at spaces. A word that is too long for a line, such as a path, stays whole.
std::string wrapped(std::string_view text, size_t indent, size_t later_indent);

struct TextOptions {
  bool lists_all_findings = false;  ///< Otherwise only the stack and the costliest few of the rest.
  bool lists_blocks = false;
};

/// A table of the kernels, then each one's findings.
std::string format_text(const Report& report, const TextOptions& options = {});
std::string format_json(const Report& report);

}  // namespace heddle

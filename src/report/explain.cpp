#include "report/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/cost.h"
#include "report/finders.h"

namespace heddle {
namespace {

/// Where its shape is unknown, a block is taken to be at least a warp wide.
std::array<uint32_t, 3> block_shape(const KernelReport& kernel, const LaunchQuestion& launch) {
  std::array<uint32_t, 3> shape = launch.block.value_or(kernel.bounds.required_block);
  if (shape[0] == 0) shape[0] = std::max(occupancy_needs(kernel, launch).threads, warp_size);
  for (uint32_t& extent : shape) extent = std::clamp(extent, 1U, kernel.target->threads_per_block);
  return shape;
}

double launch_cost(const Studies& studies) {
  double cost = 0;
  for (const Study& study : studies) {
    for (const BlockId block : study.function.blocks.ids())
      cost += block_cost(study.function, block) * study.frequency(block);
  }
  return cost;
}

bool is_limited_by_registers(const Occupancy& occupancy) {
  return occupancy.limit == OccupancyLimit::registers || occupancy.limit == OccupancyLimit::registers_and_shared_memory;
}

std::string advice_for(const Occupancy& occupancy, const OccupancyNeeds& needs) {
  if (!occupancy.next_step) return "Choose a block size, such as 128 or 256, whose multiples fill the multiprocessor.";
  const OccupancyStep& step = *occupancy.next_step;
  std::string savings;
  if (step.registers_to_save != 0) {
    savings = fmt::format("{} (to {})", counted(step.registers_to_save, "register"),
                          needs.registers - step.registers_to_save);
  }
  if (step.shared_bytes_to_save != 0) {
    savings += fmt::format("{}{} of shared memory (to {})", savings.empty() ? "" : " and ",
                           counted(step.shared_bytes_to_save, "byte"), needs.shared_bytes - step.shared_bytes_to_save);
  }
  return fmt::format("Save {} to reach {}%.", savings, percentage(step.warps, occupancy.most_warps));
}

/// Unless the user has asked about a launch, only occupancy of a half or less is worth a finding.
void find_occupancy(const KernelReport& kernel, const LaunchQuestion& launch, const SourcePosition& position,
                    double launch_cost, Findings& findings) {
  const OccupancyNeeds needs = occupancy_needs(kernel, launch);
  const Occupancy occupancy = occupancy_of(*kernel.target, needs);
  if (occupancy.limit == OccupancyLimit::none || occupancy.warps == 0) return;
  if (!launch.block && launch.dynamic_shared_bytes == 0 && (occupancy.fraction() > 0.5 || !occupancy.next_step)) return;
  findings.push_back({.kind = FindingKind::occupancy,
                      .position = position,
                      .message = fmt::format("With blocks of {}, {}.", counted(needs.threads, "thread"),
                                             occupancy_in_words(occupancy, *kernel.target)),
                      .advice = advice_for(occupancy, needs),
                      .cost = launch_cost * (1 - occupancy.fraction()) / 4,
                      .is_measured = kernel.resources.measured_by != "estimate"});
}

/// Pressure matters if it spills, or if it keeps warps out.
void find_pressure(const KernelReport& kernel, const LaunchQuestion& launch, const PressurePeak& peak,
                   double launch_cost, Findings& findings) {
  constexpr uint32_t unremarkable_registers = 40;
  if (!peak.instruction) return;
  const Occupancy occupancy = occupancy_of(*kernel.target, occupancy_needs(kernel, launch));
  const bool limits =
      is_limited_by_registers(occupancy) && (launch.block || kernel.resources.registers > unremarkable_registers);
  const auto spills = std::ranges::find(findings, FindingKind::spills, &Finding::kind);
  // With few values live, the spills are registers that calls save.
  const bool overflows = spills != findings.end() && peak.fills(kernel.resources.registers);
  if (!limits && !overflows) return;
  Finding finding = describe_pressure(peak, kernel);
  // Just after the finding that it explains.
  finding.cost = 0.99 * (overflows ? spills->cost : launch_cost * (1 - occupancy.fraction()) / 4);
  findings.push_back(std::move(finding));
}

bool is_about_a_line(FindingKind kind) { return kind >= FindingKind::recursion && kind != FindingKind::generic_access; }

auto place_of(const Finding& finding) {
  return std::tie(finding.kind, finding.object, finding.position.file, finding.position.line);
}

/// Unrolling and inlining repeat a line. The costliest copy speaks for all, with their whole cost.
void merge_repeats(Findings& findings) {
  std::ranges::sort(findings, {}, [](const Finding& finding) { return std::pair(place_of(finding), -finding.cost); });
  Findings merged;
  for (Finding& finding : findings) {
    if (!merged.empty() && is_about_a_line(finding.kind) && place_of(merged.back()) == place_of(finding)) {
      merged.back().cost += finding.cost;
    } else {
      merged.push_back(std::move(finding));
    }
  }
  findings = std::move(merged);
}

/// Findings of one kind and object are numbered in the order of the source, in which merging leaves them.
void assign_keys(Findings& findings) {
  for (size_t index = 0, number = 0; index < findings.size(); ++index) {
    Finding& finding = findings[index];
    const bool is_next =
        index != 0 && findings[index - 1].kind == finding.kind && findings[index - 1].object == finding.object;
    number = is_next ? number + 1 : 1;
    finding.key = fmt::format("{}/{}/{}", describe(finding.kind).id, finding.object, number);
  }
}

void finish(KernelReport& kernel, Findings findings) {
  merge_repeats(findings);
  assign_keys(findings);
  std::ranges::sort(findings, {}, [](const Finding& finding) { return std::pair(-finding.cost, place_of(finding)); });
  kernel.findings = std::move(findings);
}

bool is_object(FindingKind kind) { return kind < FindingKind::spills; }

bool share_line(const Finding& a, const Finding& b) {
  return a.position.line == b.position.line && a.position.file == b.position.file;
}

}  // namespace

void explain(KernelReport& kernel, KernelCode written, KernelCode tidy, const LaunchQuestion& launch) {
  const Studies studies = study_kernel(*tidy.module, tidy.kernel);
  const Studies untidy = written.module == tidy.module ? Studies() : study_kernel(*written.module, written.kernel);
  const Studies& originals = untidy.empty() ? studies : untidy;
  const PressurePeak peak = find_pressure_peak(studies, *kernel.target);
  const double cost = launch_cost(studies);

  Findings findings;
  find_stack_use(originals, kernel, peak, findings);
  find_pressure(kernel, launch, peak, cost, findings);
  find_occupancy(kernel, launch, originals.front().start(), cost, findings);
  for (const Study& study : originals) {
    if (!study.is_built_in()) find_wide_divisions(study, findings);
  }
  std::deque<Lanes> lanes;
  for (const Study& study : studies) {
    lanes.emplace_back(study, block_shape(kernel, launch), lanes.empty() ? nullptr : &lanes[study.first_call.caller]);
    if (study.is_built_in()) continue;
    find_divergence(study, lanes.back(), findings);
    find_scattered_accesses(study, lanes.back(), findings);
    find_generic_accesses(study, findings);
    find_stray_doubles(study, findings);
  }
  finish(kernel, std::move(findings));
}

void explain_figures(KernelReport& kernel, const LaunchQuestion& launch) {
  const Resources& resources = kernel.resources;
  const SourcePosition position = {.file = kernel.file};
  Findings findings;
  const uint64_t spilt = std::min(resources.spill_store_bytes.value_or(0), resources.local_bytes);
  if (spilt != 0) {
    findings.push_back(describe_spills(kernel, spilt));
    findings.back().position = position;
  }
  if (const uint64_t rest = resources.local_bytes - spilt; rest != 0) {
    const bool is_amd = kernel.target->is_amd();
    findings.push_back(
        {.kind = FindingKind::other_stack,
         .position = position,
         .message = fmt::format("{} bytes of the stack are unexplained, for want of {} that Heddle can read.", rest,
                                is_amd ? "source" : "PTX"),
         .advice = is_amd ? "Report on the source." : "Report on the source, or on PTX with line information.",
         .bytes = rest,
         .cost = static_cast<double>(rest),
         .is_measured = true});
  }
  find_occupancy(kernel, launch, position, 1, findings);
  finish(kernel, std::move(findings));
}

// The optimiser may move a finding to another line, change an object's cause, or join objects. So findings are paired
// by line first. One that is then left over remains if Heddle's code has one to spare of its kind.
void mark_removed(KernelReport& kernel, const KernelReport& optimised) {
  Findings spare = optimised.findings;
  for (const bool by_line : {true, false}) {
    for (Finding& finding : kernel.findings) {
      if (!by_line && finding.is_removed_by_heddle == false) continue;
      const auto twin = std::ranges::find_if(spare, [&](const Finding& other) {
        const bool is_alike = is_object(finding.kind) ? is_object(other.kind) && 2 * other.bytes >= finding.bytes
                                                      : other.kind == finding.kind;
        return is_alike && (!by_line || share_line(finding, other));
      });
      finding.is_removed_by_heddle = twin == spare.end();
      if (twin == spare.end()) continue;
      twin->bytes -= std::min(twin->bytes, finding.bytes);
      if (twin->bytes == 0) spare.erase(twin);
    }
  }
}

}  // namespace heddle

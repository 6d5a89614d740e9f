// The report for programs.

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/report.h"

namespace heddle {
namespace {

using Json = nlohmann::ordered_json;

template <typename Figure>
Json or_null(const std::optional<Figure>& figure) {
  return figure ? Json(*figure) : Json();
}

Json describe_blocks(const KernelReport& kernel) {
  if (!kernel.blocks) return {};
  Json blocks = Json::array();
  for (const BlockId id : kernel.blocks->ids()) {
    const BlockDepth& depth = (*kernel.blocks)[id];
    blocks.push_back({{"name", "b" + std::to_string(id.index)},
                      {"loop_depth", depth.loops},
                      {"divergent_depth", depth.divergent},
                      {"uniform_depth", depth.uniform}});
  }
  return blocks;
}

Json describe_position(const SourcePosition& position) {
  const auto if_known = [](uint32_t number) { return number != 0 ? Json(number) : Json(); };
  return {{"file", position.file}, {"line", if_known(position.line)}, {"column", if_known(position.column)}};
}

Json describe_finding(const Finding& finding) {
  Json related = Json::array();
  for (const RelatedPlace& place : finding.related) {
    related.push_back(describe_position(place.position));
    related.back()["message"] = place.message;
  }
  Json json = {{"kind", describe(finding.kind).id}, {"key", finding.key}};
  json.update(describe_position(finding.position));
  json.update({{"message", finding.message},
               {"advice", finding.advice},
               {"object", finding.object.empty() ? Json() : Json(finding.object)},
               {"bytes", finding.bytes},
               {"cost", std::round(10 * finding.cost) / 10},
               {"measured", finding.is_measured},
               {"removed_by_heddle", or_null(finding.is_removed_by_heddle)},
               {"related", std::move(related)}});
  return json;
}

Json describe_occupancy(const KernelReport& kernel, const LaunchQuestion& launch) {
  const OccupancyNeeds needs = occupancy_needs(kernel, launch);
  const Occupancy occupancy = occupancy_of(*kernel.target, needs);
  Json next_step;
  if (const std::optional<OccupancyStep>& step = occupancy.next_step) {
    next_step = {{"registers_to_save", step->registers_to_save},
                 {"shared_bytes_to_save", step->shared_bytes_to_save},
                 {"warps", step->warps}};
  }
  return {{"threads", needs.threads},
          {"blocks", occupancy.blocks},
          {"warps", occupancy.warps},
          {"max_warps", occupancy.most_warps},
          {"fraction", occupancy.fraction()},
          {"limit", occupancy.limit == OccupancyLimit::none ? Json() : Json(describe(occupancy.limit))},
          {"next_step", std::move(next_step)}};
}

Json describe_kernel(const Report& report, const KernelReport& kernel) {
  const Resources& resources = kernel.resources;
  Json json = {{"name", kernel.name},
               {"readable_name", kernel.readable_name},
               {"file", kernel.file},
               {"target", kernel.target->name},
               {"registers", resources.registers},
               {"local_bytes", resources.local_bytes},
               {"shared_bytes", resources.shared_bytes},
               {"constant_bytes", resources.constant_bytes},
               {"spill_store_bytes", or_null(resources.spill_store_bytes)},
               {"spill_load_bytes", or_null(resources.spill_load_bytes)},
               {"max_threads", max_threads(kernel, *kernel.target)},
               {"measured_by", resources.measured_by},
               {"unlinked", resources.is_unlinked}};
  if (resources.wave) {
    json["scalar_registers"] = resources.wave->scalar_registers;
    json["waves_per_simd"] = resources.wave->waves_per_simd;
  }
  if (report.launch) {
    const std::optional<std::string> obstacle = launch_obstacle(kernel, *kernel.target, *report.launch);
    json["launch"] = {{"fits", !obstacle}, {"reason", or_null(obstacle)}};
  }
  json["occupancy"] = describe_occupancy(kernel, report.launch.value_or(LaunchQuestion()));
  Json& findings = json["findings"] = Json::array();
  for (const Finding& finding : kernel.findings) findings.push_back(describe_finding(finding));
  json["blocks"] = describe_blocks(kernel);
  return json;
}

}  // namespace

std::string format_json(const Report& report) {
  Json kernels = Json::array();
  for (const KernelReport& kernel : report.kernels) kernels.push_back(describe_kernel(report, kernel));
  const Json document = {{"schema", 1},
                         {"target", report.chip != nullptr ? Json(report.chip->name) : Json()},
                         {"kernels", std::move(kernels)}};
  // A path need not be valid UTF-8.
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace heddle

// What `diff` and `check` write for programs, and baselines. One file has them all, as the library is slow to compile.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "compare/check.h"
#include "compare/diff.h"
#include "support/error.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view baseline_format = "heddle-baseline";
constexpr int baseline_version = 1;

/// A path or a symbol need not be valid UTF-8.
std::string to_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json figure_json(Figure figure, std::optional<double> value) {
  if (!value) return {};
  return figure == Figure::occupancy ? Json(*value) : Json(static_cast<uint64_t>(*value));
}

Json kernel_json(const KernelReport& kernel, const Figures& figures) {
  Json json = {
      {"name", kernel.name}, {"readable_name", kernel.readable_name},       {"target", kernel.target->name},
      {"file", kernel.file}, {"measured_by", kernel.resources.measured_by}, {"ptxas_flags", kernel.ptxas_flags}};
  for (const auto& [figure, key, label] : figure_descriptions) json[key] = figure_json(figure, figures[figure]);
  return json;
}

Json finding_json(const Finding* finding) {
  if (finding == nullptr) return {};
  return {{"kind", describe(finding->kind).id},
          {"file", finding->position.file},
          {"line", finding->position.line != 0 ? Json(finding->position.line) : Json()},
          {"message", finding->message},
          {"advice", finding->advice},
          {"bytes", finding->bytes}};
}

Json kernels_json(const Build& build, const std::vector<size_t>& indices, const LaunchQuestion& launch) {
  Json kernels = Json::array();
  for (const size_t index : indices) {
    kernels.push_back(kernel_json(build.kernels[index], figures_of(build.kernels[index], launch)));
  }
  return kernels;
}

Json change_json(const KernelChange& change) {
  Json figures = Json::array();
  for (const Figure figure : change.changed) figures.push_back(describe(figure).key);
  Json findings = Json::array();
  for (const FindingChange& finding : change.findings) {
    findings.push_back({{"status", finding.status()},
                        {"explains", finding.explains},
                        {"old", finding_json(finding.before)},
                        {"new", finding_json(finding.after)}});
  }
  return {{"name", change.after->readable_name},
          {"target", change.after->target->name},
          {"changed", change.is_change()},
          {"changed_figures", std::move(figures)},
          {"old", kernel_json(*change.before, change.figures_before)},
          {"new", kernel_json(*change.after, change.figures_after)},
          {"findings", std::move(findings)}};
}

Json violation_json(const KernelReport& kernel, const Figures& figures, const Violation& violation) {
  constexpr auto sources = std::to_array<std::string_view>({"budget", "baseline", "new-kernel"});
  const Figure figure = violation.figure;
  Json causes = Json::array();
  for (const Finding* cause : causes_of(kernel, figure)) causes.push_back(finding_json(cause));
  return {{"figure", describe(figure).key},
          {"value", figure_json(figure, figures[figure])},
          {"limit", figure_json(figure, violation.limit.value)},
          {"limit_from", sources[static_cast<size_t>(violation.limit.source)]},
          {"message", describe_violation(kernel, figures, violation)},
          {"findings", std::move(causes)}};
}

/// Relative to the current folder if the file is under it, since code scanners look for it in the repository.
std::string uri_of(const std::string& file) {
  std::error_code ignored;
  std::filesystem::path path = std::filesystem::path(file).lexically_normal();
  const std::filesystem::path relative = path.lexically_relative(std::filesystem::current_path(ignored));
  if (!relative.empty() && *relative.begin() != "..") path = relative;
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char character : path.string()) {
    const bool is_plain =
        std::isalnum(character) != 0 || std::string_view("/-._~").find(character) != std::string::npos;
    uri += is_plain ? std::string(1, character) : fmt::format("%{:02X}", character);
  }
  return uri;
}

/// PTX that is embedded in the input is no file that a viewer could open.
bool is_in_a_file(const SourcePosition& position, const KernelReport& kernel) {
  return !position.file.empty() && !position.file.starts_with(kernel.file + '(');
}

Json location_json(const SourcePosition& position) {
  Json physical = {{"artifactLocation", {{"uri", uri_of(position.file)}}}};
  if (position.line != 0) physical["region"]["startLine"] = position.line;
  if (position.line != 0 && position.column != 0) physical["region"]["startColumn"] = position.column;
  return {{"physicalLocation", std::move(physical)}};
}

/// A result is at its costliest cause, or else at the budget's rule, or else at the input.
Json sarif_result(const KernelReport& kernel, const Figures& figures, const Violation& violation) {
  std::string message = describe_violation(kernel, figures, violation) + '.';
  Json related = Json::array();
  auto relate = [&](const SourcePosition& position, std::string_view text) {
    if (!is_in_a_file(position, kernel)) return;
    Json& location = related.emplace_back(location_json(position));
    location["id"] = related.size();
    location["message"]["text"] = text;
  };
  const std::vector<const Finding*> causes = causes_of(kernel, violation.figure);
  if (!causes.empty()) message += fmt::format(" {} {}", causes.front()->message, causes.front()->advice);
  for (const Finding* cause : causes) relate(cause->position, cause->message);
  relate(violation.limit.rule, "The budget's rule.");

  Json location =
      related.empty() ? location_json({kernel.file}) : Json{{"physicalLocation", related.front()["physicalLocation"]}};
  location["logicalLocations"].push_back(
      {{"fullyQualifiedName", kernel.readable_name}, {"decoratedName", kernel.name}, {"kind", "function"}});
  const std::string_view rule = describe(violation.figure).key;
  return {{"ruleId", rule},
          {"ruleIndex", static_cast<int>(violation.figure)},
          {"level", "error"},
          {"message", {{"text", message}}},
          {"locations", Json::array({std::move(location)})},
          {"relatedLocations", std::move(related)},
          {"partialFingerprints",
           {{"kernelFigure/v1", fmt::format("{} {} {}", kernel.target->name, kernel.readable_name, rule)}}}};
}

BaselineEntry read_entry(const Json& json, const std::string& path) {
  BaselineEntry entry = {json.at("name"), json.at("target"), json.at("measured_by"), json.at("ptxas_flags")};
  for (const Figure figure : recorded_figures) {
    const Json& value = json.at(describe(figure).key);
    if (value.is_null()) continue;
    if (!value.is_number_unsigned() || value.get<uint64_t>() > UINT32_MAX) {
      throw InputError(path, fmt::format("{} of '{}' is not a whole number", describe(figure).key, entry.name));
    }
    entry.figures[figure] = value.get<double>();
  }
  return entry;
}

}  // namespace

std::string format_json(const Diff& diff) {
  Json kernels = Json::array();
  for (const auto& [before, after] : diff.matching.pairs) {
    kernels.push_back(
        change_json(compare_kernels(diff.before.kernels[before], diff.after.kernels[after], diff.launch)));
  }
  Json ambiguous = Json::array();
  for (const Ambiguity& group : diff.matching.ambiguous) {
    ambiguous.push_back({{"old", kernels_json(diff.before, group.before, diff.launch)},
                         {"new", kernels_json(diff.after, group.after, diff.launch)}});
  }
  return to_text({{"schema", 1},
                  {"old", diff.before.file},
                  {"new", diff.after.file},
                  {"kernels", std::move(kernels)},
                  {"added", kernels_json(diff.after, diff.matching.added, diff.launch)},
                  {"removed", kernels_json(diff.before, diff.matching.removed, diff.launch)},
                  {"ambiguous", std::move(ambiguous)}});
}

std::string format_json(const Check& check) {
  Json kernels = Json::array();
  for (size_t index = 0; index < check.kernels.size(); ++index) {
    const auto& [figures, violations] = check.verdicts[index];
    Json& listed = kernels.emplace_back(kernel_json(check.kernels[index], figures))["violations"] = Json::array();
    for (const Violation& each : violations) listed.push_back(violation_json(check.kernels[index], figures, each));
  }
  return to_text({{"schema", 1},
                  {"passed", check.failures().empty()},
                  {"warnings", check.warnings},
                  {"kernels", std::move(kernels)}});
}

std::string format_sarif(const Check& check, std::string_view heddle_version) {
  Json rules = Json::array();
  for (const auto& [figure, key, label] : figure_descriptions) {
    const std::string_view amount = figure == Figure::occupancy ? "less" : "more";
    const std::string text = fmt::format("A kernel has {} {} than its budget or baseline allows.", amount, label);
    rules.push_back({{"id", key}, {"shortDescription", {{"text", text}}}});
  }
  Json results = Json::array();
  for (const size_t index : check.failures()) {
    const auto& [figures, violations] = check.verdicts[index];
    for (const Violation& each : violations) results.push_back(sarif_result(check.kernels[index], figures, each));
  }
  Json run = {{"tool", {{"driver", {{"name", "Heddle"}, {"version", heddle_version}, {"rules", std::move(rules)}}}}},
              {"results", std::move(results)}};
  return to_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                  {"version", "2.1.0"},
                  {"runs", Json::array({std::move(run)})}});
}

Baseline read_baseline(std::string_view text, const std::string& path) {
  try {
    const Json document = Json::parse(as_utf8(text));
    if (!document.is_object() || document.value("format", "") != baseline_format) {
      throw InputError(path, "this is not a baseline");
    }
    if (const int version = document.at("version"); version != baseline_version) {
      throw UsageError(fmt::format("'{}' is a baseline of version {}, and this Heddle reads only version {}", path,
                                   version, baseline_version));
    }
    Baseline baseline;
    for (const Json& entry : document.at("kernels").get_ref<const Json::array_t&>()) {
      baseline.push_back(read_entry(entry, path));
    }
    return baseline;
  } catch (const Json::exception& error) {
    // The library's messages start with their own code, in brackets.
    const std::string_view message = error.what();
    throw InputError(path, fmt::format("the baseline is damaged: {}", message.substr(message.find(' ') + 1)));
  }
}

std::string format_baseline(Baseline baseline) {
  std::ranges::sort(baseline, {}, [](const BaselineEntry& entry) {
    return std::tie(entry.name, entry.target, entry.figures, entry.measured_by, entry.ptxas_flags);
  });
  Json kernels = Json::array();
  for (const BaselineEntry& entry : baseline) {
    Json& json = kernels.emplace_back(Json{{"name", entry.name},
                                           {"target", entry.target},
                                           {"measured_by", entry.measured_by},
                                           {"ptxas_flags", entry.ptxas_flags}});
    for (const Figure figure : recorded_figures)
      json[describe(figure).key] = figure_json(figure, entry.figures[figure]);
  }
  return to_text({{"format", baseline_format}, {"version", baseline_version}, {"kernels", std::move(kernels)}});
}

}  // namespace heddle

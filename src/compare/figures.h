// The figures that `diff` compares and `check` limits.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "report/report.h"

namespace heddle {

enum class Figure : uint8_t { registers, local, spill_stores, spill_loads, shared, constant, occupancy };

struct FigureDescription {
  Figure figure;
  std::string_view key;  ///< In budgets, baselines, JSON and SARIF.
  std::string_view label;
};

/// In the order of `Figure`.
inline constexpr auto figure_descriptions = std::to_array<FigureDescription>({
    {Figure::registers, "registers", "registers"},
    {Figure::local, "local_bytes", "bytes of stack"},
    {Figure::spill_stores, "spill_store_bytes", "bytes of spill stores"},
    {Figure::spill_loads, "spill_load_bytes", "bytes of spill loads"},
    {Figure::shared, "shared_bytes", "bytes of shared memory"},
    {Figure::constant, "constant_bytes", "bytes of constant memory"},
    {Figure::occupancy, "occupancy", "occupancy"},
});

constexpr const FigureDescription& describe(Figure figure) { return figure_descriptions[static_cast<size_t>(figure)]; }

template <typename Value>
class ByFigure {
 public:
  Value& operator[](Figure figure) { return values_[static_cast<size_t>(figure)]; }
  const Value& operator[](Figure figure) const { return values_[static_cast<size_t>(figure)]; }
  friend auto operator<=>(const ByFigure&, const ByFigure&) = default;

 private:
  std::array<Value, figure_descriptions.size()> values_ = {};
};

/// Whole numbers, but for occupancy, which is from 0 to 1. Some may be unknown.
using Figures = ByFigure<std::optional<double>>;

Figures figures_of(const KernelReport& kernel, const LaunchQuestion& launch);

/// More is worse, except of occupancy.
constexpr bool is_worse(Figure figure, double value, double other) {
  return figure == Figure::occupancy ? value < other : value > other;
}

/// Such as `640`, `37.5%` or `?`.
std::string format_figure(Figure figure, std::optional<double> value);

/// Whether findings of that kind are among the causes of the figure.
bool bears_on(FindingKind kind, Figure figure);

/// Such as `ptxas 13.0.88 -maxrregcount 32`.
std::string describe_assembler(std::string_view measured_by, std::string_view flags);

}  // namespace heddle

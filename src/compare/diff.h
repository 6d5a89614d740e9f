// What changed between two builds, kernel by kernel, and the findings that explain it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compare/figures.h"

namespace heddle {

/// One of the two builds. The indices below are of its kernels.
struct Build {
  std::string file;
  std::span<const KernelReport> kernels;
};

struct KernelPair {
  size_t before = 0;
  size_t after = 0;
};

/// Kernels with one name and target, in both builds, that cannot be told apart.
struct Ambiguity {
  std::vector<size_t> before;
  std::vector<size_t> after;
};

struct Matching {
  std::vector<KernelPair> pairs;
  std::vector<size_t> added;
  std::vector<size_t> removed;
  std::vector<Ambiguity> ambiguous;

  [[nodiscard]] bool is_empty() const { return pairs.empty() && added.empty() && removed.empty() && ambiguous.empty(); }
};

/// Goes by target and readable name. If there are `globs`, it leaves out what matches none.
Matching match_kernels(const Build& before, const Build& after, const std::vector<std::string>& globs);

/// A finding that one build lacks, or that differs.
struct FindingChange {
  const Finding* before = nullptr;
  const Finding* after = nullptr;
  bool explains = false;  ///< Whether it bears on a figure that changed.

  [[nodiscard]] const Finding& latest() const { return after != nullptr ? *after : *before; }
  [[nodiscard]] std::string_view status() const {
    return before == nullptr ? "new" : after == nullptr ? "gone" : "changed";
  }
};

struct KernelChange {
  const KernelReport* before = nullptr;
  const KernelReport* after = nullptr;
  Figures figures_before;
  Figures figures_after;
  std::vector<Figure> changed;
  std::vector<FindingChange> findings;  ///< Those that explain come first.

  [[nodiscard]] bool is_change() const { return !changed.empty() || !findings.empty(); }
};

/// The result points into the kernels.
KernelChange compare_kernels(const KernelReport& before, const KernelReport& after, const LaunchQuestion& launch);

struct Diff {
  Build before;
  Build after;
  LaunchQuestion launch;
  Matching matching;
};

std::string format_text(const Diff& diff);
std::string format_json(const Diff& diff);

}  // namespace heddle

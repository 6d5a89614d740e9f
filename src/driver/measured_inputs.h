// The kernels of the files that `report`, `diff` and `check` are given, be they sources or finished code.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/measure.h"

namespace heddle {

class FinishedCode;

class MeasuredInputs {
 public:
  /// Sources are measured for `options.compile.target`, which for finished code is only a filter and may be empty.
  /// Finished code is not explained until that is asked for, as a library may have thousands of kernels.
  MeasuredInputs(std::span<const std::string> paths, std::optional<Language> language, MeasureOptions options);

  [[nodiscard]] const std::vector<KernelReport>& kernels() const { return kernels_; }
  /// Whether an input is PTX that Heddle has optimised.
  [[nodiscard]] bool has_optimised_ptx() const { return has_optimised_ptx_; }

  /// Is told how many of the kernels have been explained.
  using Watcher = std::function<void(size_t done, size_t total)>;

  /// Makes sure that the kernels with these indices have what findings there are to be had.
  void explain(std::vector<size_t> indices, const Watcher& watcher = {});
  /// All the kernels, explained.
  std::vector<KernelReport> explained(const Watcher& watcher = {}) &&;

 private:
  /// Where to look for a kernel's PTX.
  struct Origin {
    std::shared_ptr<const FinishedCode> file;  ///< Null if the kernel needs no more explaining.
    size_t image = 0;

    friend bool operator==(const Origin&, const Origin&) = default;
  };

  void add_source(const Source& source);
  void add_finished_code(const std::string& path, std::string contents);

  MeasureOptions options_;
  std::vector<KernelReport> kernels_;
  std::vector<Origin> origins_;
  bool has_optimised_ptx_ = false;
};

}  // namespace heddle

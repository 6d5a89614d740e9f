// What a build left behind, as an input to measure: figures from its machine code, findings from the PTX beside that.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "binary/images.h"
#include "driver/measure.h"

namespace heddle {

struct EmbeddedKernel {
  KernelReport report;
  size_t image = 0;  ///< Which of the file's modules it is in.
};

/// Notes go to standard error. A damaged file is an `InputError`.
class FinishedCode {
 public:
  FinishedCode(std::string path, std::string contents);
  FinishedCode(const FinishedCode&) = delete;
  FinishedCode& operator=(const FinishedCode&) = delete;

  /// The kernels for `options.compile.target`, or for every target if that is empty.
  [[nodiscard]] std::vector<EmbeddedKernel> measure(const MeasureOptions& options) const;

  /// Gives findings to kernels of one image, where the file has their PTX.
  void explain(const std::vector<KernelReport*>& kernels, size_t image, const MeasureOptions& options) const;

 private:
  std::string path_;
  std::deque<std::string> storage_;
  std::vector<binary::Image> images_;
};

}  // namespace heddle

// The kernel arguments of `heddle run`, such as `i32=-3` and `out=m.npy:f32:4x4`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/run_arrays.h"
#include "execute/arguments.h"

namespace heddle {

class RunArguments {
 public:
  /// Reads the input files into new buffers, which take their names from the kernel's parameters. Throws `UsageError`
  /// for a word that is malformed.
  RunArguments(std::span<const std::string> words, const Signature& kernel, execute::Memory& memory);

  [[nodiscard]] std::span<const execute::Argument> values() const { return values_; }
  void write_outputs() const;

 private:
  struct Output {
    std::string path;
    ArrayLayout layout;
    execute::DeviceAddress buffer;
  };

  execute::Argument parse(const std::string& word, const std::string& buffer_name);
  execute::DeviceAddress upload(const Array& array, const std::string& name);

  execute::Memory& memory_;
  std::vector<execute::Argument> values_;
  std::vector<Output> outputs_;
};

}  // namespace heddle

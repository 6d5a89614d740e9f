// NVIDIA's assembler, which is optional and found at run time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "machine/chip.h"

namespace heddle {

struct PtxasOptions {
  std::string path;  ///< Empty to search for it.
  std::vector<std::string> flags;
};

struct Assembly {
  bool succeeded = false;
  std::string cubin;
  std::string log;  ///< All that ptxas printed.
};

class Ptxas {
 public:
  /// The one that the options name, which must exist. Otherwise the one on `PATH`, or in the toolkit that `CUDA_HOME`
  /// or `CUDA_PATH` names, or failing those in /usr/local/cuda.
  static std::optional<Ptxas> find(const PtxasOptions& options);

  /// Such as `ptxas 13.0.88`.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] bool supports(const Chip& chip) const;

  /// `name` is what the log calls the PTX.
  [[nodiscard]] Assembly assemble(std::string_view ptx, const std::string& name, const Chip& chip,
                                  const std::vector<std::string>& extra_flags = {}) const;

 private:
  explicit Ptxas(PtxasOptions options) : options_(std::move(options)) {}

  PtxasOptions options_;
};

/// If ptxas failed because it is older than the PTX, the newest version that it reads, such as `9.0`.
std::optional<std::string> newest_readable_version(const Assembly& failed);

/// The cubin for PTX that Heddle wrote from the input `path`. Warnings are added to `warnings`, or else go to standard
/// error. Throws `UsageError` if there is no ptxas for the chip.
std::string compile_to_cubin(std::string_view ptx, const std::string& path, const Chip& chip,
                             const PtxasOptions& options, std::string* warnings = nullptr);

/// Throws the error that says who is at fault when ptxas rejects PTX that Heddle wrote from the input `path`.
[[noreturn]] void fail_for_rejection(const Assembly& failed, const std::string& path, const PtxasOptions& options);

}  // namespace heddle

// Puts the bodies of Heddle's kernels into the PTX that they were compiled from.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <span>
#include <string>
#include <vector>

#include "dropin/outline.h"

namespace heddle::dropin {

using Names = absl::flat_hash_set<std::string_view>;

/// All else stays as it was written: variables, device functions, and each kernel's linkage, parameters and directives.
/// So Heddle's kernels must refer to the module's symbols as the original declares them. Both texts, and the outline,
/// must outlive this.
class Splicer {
 public:
  Splicer(std::string_view original, std::span<const Item> outline, std::string_view optimised);

  /// The original, with these kernels replaced.
  [[nodiscard]] std::string splice(const Names& kernels) const;

 private:
  [[nodiscard]] std::string_view replacement_for(const Item& item, const Names& kernels, std::string& storage) const;
  /// The declarations of those in `own_variables_` that a body uses.
  [[nodiscard]] std::vector<std::string_view> own_variables(std::string_view body) const;
  void write_kernel(const Item& kernel, Names& written_tables, std::string& text) const;
  void write_body(std::string_view body, std::string& text) const;

  std::string_view original_;
  std::span<const Item> outline_;
  std::vector<Item> optimised_;
  absl::flat_hash_map<std::string_view, std::string_view> bodies_;        ///< Heddle's, by kernel.
  absl::flat_hash_map<std::string_view, std::string_view> file_numbers_;  ///< From Heddle's to the original's.
  /// What Heddle declares and the original's top level does not: new tables, and the shared variables of old bodies.
  absl::flat_hash_map<std::string_view, std::string_view> own_variables_;
  absl::flat_hash_map<std::string_view, uint32_t> mentions_;  ///< Of each kernel, in the original.
};

}  // namespace heddle::dropin

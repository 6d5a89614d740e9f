heddle_library(ir heddle_support absl::flat_hash_map)

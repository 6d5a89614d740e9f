heddle_library(frontend_ptx heddle_transform absl::flat_hash_map absl::flat_hash_set)

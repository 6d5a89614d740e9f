heddle_library(nvptx heddle_ir heddle_machine absl::flat_hash_set)

heddle_library(support fmt::fmt)
find_path(HEDDLE_XXHASH xxhash.h REQUIRED)
# The store tells one build from another by this.
target_link_options(heddle_support INTERFACE -Wl,--build-id)

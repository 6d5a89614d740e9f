heddle_library(support fmt::fmt)

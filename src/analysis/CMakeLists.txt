heddle_library(analysis heddle_ir)

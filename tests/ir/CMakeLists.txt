heddle_tests(ir heddle_ir)

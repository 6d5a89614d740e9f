heddle_tests(analysis heddle_harness)

heddle_tests(execute heddle_harness)

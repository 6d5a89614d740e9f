heddle_tests(backend heddle_harness)

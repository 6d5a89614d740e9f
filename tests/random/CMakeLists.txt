heddle_tests(random heddle_harness)

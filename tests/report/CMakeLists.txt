heddle_tests(report heddle_report)

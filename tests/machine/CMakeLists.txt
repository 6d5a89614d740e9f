heddle_tests(machine heddle_machine)

heddle_tests(frontend_llvm heddle_harness)

heddle_ask_llvm_config(tool_dir --bindir)
target_compile_definitions(frontend_llvm_tests PRIVATE HEDDLE_LLVM_AS="${tool_dir}/llvm-as")

heddle_library(emulator heddle_execute heddle_machine)
# Square roots vectorise only when they need not set errno.
target_compile_options(heddle_emulator PRIVATE -fno-math-errno)
heddle_use_prelude(heddle_emulator execute_prelude)
target_compile_definitions(heddle_emulator PRIVATE MSGPACK_NO_BOOST)

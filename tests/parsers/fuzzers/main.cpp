// libFuzzer's entry point, for the parser that the build names.

#include <cstdint>

#include "parsers/parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  heddle::parsers::HEDDLE_PARSER({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

#pragma once

namespace heddle {

/// Sets the C library's allocator up for compiling. Only a program may, since it affects the whole process.
void tune_heap();

}  // namespace heddle

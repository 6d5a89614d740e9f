#pragma once

#include <cstdint>
#include <string_view>

namespace heddle {

/// The size of the bank that holds a cubin's constant variables.
uint64_t constant_bytes_of(std::string_view cubin);

}  // namespace heddle

// What a launch is given, and the checks that it suits the kernel.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "execute/memory.h"
#include "ir/function.h"

namespace heddle::execute {

struct Scalar {
  Type type = Type::b32;
  bool is_float = false;
  uint64_t bits = 0;  ///< Zero-extended.

  template <typename Number>
    requires std::is_arithmetic_v<Number>
  static Scalar of(Number number) {
    constexpr unsigned width = 8 * sizeof(Number);
    if constexpr (std::is_floating_point_v<Number>) {
      return {type_of_width(width), true, std::bit_cast<std::conditional_t<width == 32, uint32_t, uint64_t>>(number)};
    } else {
      return {type_of_width(width), false, static_cast<std::make_unsigned_t<Number>>(number)};
    }
  }
};

/// An OpenCL `local` pointer to this many bytes.
struct SharedBytes {
  uint64_t size = 0;
};

/// The bytes of a by-value aggregate.
struct Aggregate {
  std::vector<uint8_t> bytes;
};

using Argument = std::variant<Scalar, DeviceAddress, SharedBytes, Aggregate>;

struct Extent {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  [[nodiscard]] uint64_t count() const { return uint64_t{x} * y * z; }
};

/// What the sanitizer may assume of a module. Each assumption lets it find more.
struct Sanitizing {
  /// OpenCL's rule: all threads of a block reach each barrier, and by the same calls. Otherwise PTX's rules hold.
  bool has_uniform_barriers = false;
  /// It is OpenCL C and has not been optimised, so copies of structs can be told from other loads and stores.
  bool is_as_written = false;
};

struct Launch {
  Extent grid;  ///< In blocks.
  Extent block;
  uint64_t dynamic_shared_bytes = 0;
  /// The launch faults once its warps have executed about this many instructions.
  uint64_t instruction_limit = UINT64_MAX;
  /// It also faults once it has run for this long, unless this is 0.
  double timeout_seconds = 0;
  /// Is told many times a second, by any of the launch's threads, the number of a block that is running.
  std::function<void(uint64_t block)> on_progress;
  /// OpenCL's `get_global_offset` and `get_work_dim`, for a module that was compiled with `has_global_offsets`.
  std::array<uint64_t, 3> global_offset = {};
  uint32_t dimensions = 1;
  /// Is given the text of each `printf`. If it is not set, the text goes to standard output.
  std::function<void(std::string_view)> print;
  /// If set, data races, uses of uninitialised memory and barriers under divergence are faults too.
  std::optional<Sanitizing> sanitizing;

  /// The specials from `Special::offset_low_x` on.
  [[nodiscard]] std::array<uint32_t, launch_variable::words> launch_words() const {
    std::array<uint32_t, launch_variable::words> words = {};
    for (size_t axis = 0; axis < 3; ++axis) {
      words[axis] = static_cast<uint32_t>(global_offset[axis]);
      words[3 + axis] = static_cast<uint32_t>(global_offset[axis] >> 32);
    }
    words.back() = dimensions;
    return words;
  }
};

/// How far a language's parameter types say what a kernel expects.
enum class Typing : uint8_t {
  exact,
  integer_addresses,  ///< A 64-bit integer may be an address, as in some producers' LLVM IR.
  widths_only,        ///< An integer may be a float too, as in PTX.
};

/// Throws a `UsageError` that shows the signature, unless there is one fitting argument for each parameter.
void check_arguments(const Signature& kernel, std::span<const Argument> arguments, Typing typing);
/// Throws `UsageError` unless a GPU could launch the kernel with this grid, block and shared memory.
void check_launch(const Signature& kernel, const Launch& launch, std::span<const Argument> arguments);

/// Throws a `UsageError` that lists the kernels that there are.
[[noreturn]] void refuse_kernel_name(std::string_view name, std::span<const std::string_view> kernels);

/// A parameter's name in quotes, or its number if it has none.
std::string parameter_label(const Signature& kernel, size_t position);

}  // namespace heddle::execute

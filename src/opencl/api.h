// The boundary with C. Inside it, a call that fails throws; `entry` and `creator` turn that into an error code.
#pragma once

#include <CL/cl_icd.h>

#include <span>
#include <string_view>
#include <type_traits>

namespace heddle::opencl {

struct Failure {
  cl_int code = CL_INVALID_VALUE;
};

inline void require(bool condition, cl_int otherwise = CL_INVALID_VALUE) {
  if (!condition) throw Failure{otherwise};
}

/// The code for the exception being handled. Prints the message of any but a `Failure`.
cl_int current_error() noexcept;

template <auto Function>
struct Guarded;

template <typename Result, typename... Parameters, Result (*Function)(Parameters...)>
struct Guarded<Function> {
  static cl_int returning_error(Parameters... arguments) noexcept {
    try {
      Function(arguments...);
      return CL_SUCCESS;
    } catch (...) {
      return current_error();
    }
  }

  static Result storing_error(Parameters... arguments, cl_int* error) noexcept {
    try {
      if (error != nullptr) *error = CL_SUCCESS;
      return Function(arguments...);
    } catch (...) {
      const cl_int code = current_error();
      if (error != nullptr) *error = code;
      return nullptr;
    }
  }
};

/// A function as an entry point that returns an error code.
template <auto Function>
inline constexpr auto entry = Guarded<Function>::returning_error;

/// A function as an entry point that returns its result, with one more parameter for the error code.
template <auto Function>
inline constexpr auto creator = Guarded<Function>::storing_error;

/// A count and a pointer, which must both be given or both be absent.
template <typename Element>
std::span<const Element> list_of(cl_uint count, const Element* elements, cl_int otherwise = CL_INVALID_VALUE) {
  require((count == 0) == (elements == nullptr), otherwise);
  return {elements, count};
}

/// Where a `clGet...Info` call wants its answer.
struct Answer {
  size_t room = 0;
  void* destination = nullptr;
  size_t* size = nullptr;

  /// The type is always written out, as it must be exactly the one that the specification gives.
  template <typename Value>
  void value(const std::type_identity_t<Value>& answer) const {
    list<Value>({&answer, 1});
  }
  template <typename Element>
  void list(std::span<const std::type_identity_t<Element>> elements) const {
    bytes(std::as_bytes(elements));
  }
  void text(std::string_view answer) const;
  void bytes(std::span<const std::byte> answer) const;
};

/// Makes an entry point of a function that answers questions about a handle.
template <auto Describe, typename Handle>
void query(Handle handle, cl_uint question, size_t room, void* destination, size_t* size) {
  Describe(handle, question, Answer{room, destination, size});
}

/// Every handle begins with a pointer to this table, through which the loader calls the driver.
const cl_icd_dispatch& dispatch_table();

void add_platform_entries(cl_icd_dispatch& table);
void add_device_entries(cl_icd_dispatch& table);
void add_context_entries(cl_icd_dispatch& table);
void add_event_entries(cl_icd_dispatch& table);
void add_queue_entries(cl_icd_dispatch& table);
void add_buffer_entries(cl_icd_dispatch& table);
void add_transfer_entries(cl_icd_dispatch& table);
void add_program_entries(cl_icd_dispatch& table);
void add_build_entries(cl_icd_dispatch& table);
void add_kernel_entries(cl_icd_dispatch& table);
void add_launch_entries(cl_icd_dispatch& table);
void add_unsupported_entries(cl_icd_dispatch& table);

}  // namespace heddle::opencl

// The boundary with C. Inside it, a call that fails throws; `entry` and `creator` turn that into an error code.
#pragma once

#include <CL/cl_icd.h>

#include <span>
#include <string>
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

/// What a `clGet...Info` call returns.
class Answer {
 public:
  /// The type is always written out, as it must be exactly the one that the specification gives.
  template <typename Value>
  static Answer value(const std::type_identity_t<Value>& answer) {
    return list<Value>({&answer, 1});
  }
  template <typename Element>
  static Answer list(std::span<const std::type_identity_t<Element>> elements) {
    return Answer(std::string(reinterpret_cast<const char*>(elements.data()), elements.size_bytes()));
  }
  static Answer text(std::string_view answer) { return Answer(std::string(answer) + '\0'); }

  /// The application may want the bytes, their number, or both.
  void give(size_t room, void* destination, size_t* size) const;

 private:
  explicit Answer(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string bytes_;
};

/// Makes an entry point of a function that answers questions about a subject: a handle, and perhaps a device or index.
template <auto Describe, typename... Subject>
void query(Subject... subject, cl_uint question, size_t room, void* destination, size_t* size) {
  Describe(subject..., question).give(room, destination, size);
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

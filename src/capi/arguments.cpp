// An argument of the wrong kind is converted to something that `check_arguments` refuses, with the kernel's signature.
#include "capi/arguments.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "ir/evaluate.h"
#include "support/bits.h"
#include "support/error.h"

namespace heddle::capi {
namespace {

using execute::Scalar;

Scalar convert(double number, const heddle_parameter& parameter, const std::string& label) {
  if (parameter.kind() != HEDDLE_PARAMETER_FLOAT && parameter.kind() != HEDDLE_PARAMETER_INTEGER)
    return Scalar::of(number);
  const unsigned width = 8 * parameter.size();
  if (width < 32 && parameter.number_type != "f16") {
    if (!parameter.number_type.empty()) return Scalar::of(number);
    throw UsageError(fmt::format("parameter {} has {} bits of an unknown format; pass its bytes", label, width));
  }
  const uint64_t bits = float_bits(number, width);
  if (std::isinf(float_value(bits, width)) && !std::isinf(number)) {
    throw UsageError(fmt::format("{} is too large for parameter {}, a float of {} bits", number, label, width));
  }
  return {type_of_width(width), true, bits};
}

Scalar convert(Integer number, const heddle_parameter& parameter, const std::string& label) {
  if (parameter.kind() == HEDDLE_PARAMETER_FLOAT) {
    const auto magnitude = static_cast<double>(number.magnitude);
    return convert(number.is_negative ? -magnitude : magnitude, parameter, label);
  }
  const unsigned width = parameter.kind() == HEDDLE_PARAMETER_INTEGER ? 8 * parameter.size() : 64;
  // Where the input does not say whether it is signed, it may be either.
  const uint64_t most_negative = parameter.number_type.starts_with('u') ? 0 : sign_bit(width);
  const uint64_t most_positive =
      parameter.is_bool ? 1 : low_mask(parameter.number_type.starts_with('i') ? width - 1 : width);
  const bool fits = number.magnitude <= (number.is_negative ? most_negative : most_positive);
  if (!fits && parameter.kind() == HEDDLE_PARAMETER_INTEGER) {
    throw UsageError(fmt::format("{}{} does not fit parameter {}, which takes {}{} to {}",
                                 number.is_negative ? "-" : "", number.magnitude, label, most_negative != 0 ? "-" : "",
                                 most_negative, most_positive));
  }
  return {type_of_width(width), false, (number.is_negative ? -number.magnitude : number.magnitude) & low_mask(width)};
}

execute::Argument convert(const execute::Aggregate& given, const heddle_parameter& parameter) {
  const size_t size = given.bytes.size();
  if (parameter.kind() == HEDDLE_PARAMETER_STRUCT || size == 0 || size != parameter.size()) return given;
  Scalar scalar = {type_of_width(8 * size), parameter.declared.is_float};
  std::memcpy(&scalar.bits, given.bytes.data(), size);
  return scalar;
}

}  // namespace

BoundArguments::~BoundArguments() {
  for (const auto& [buffer, address] : buffers_) memory_.release(address);
}

execute::Argument BoundArguments::bind_buffer(const HostBuffer& buffer, const std::string& label) {
  if (buffer.memory == nullptr) return execute::DeviceAddress();
  const auto [place, is_new] = buffers_.try_emplace(buffer);
  if (is_new) {
    auto* const host = static_cast<uint8_t*>(const_cast<void*>(buffer.memory));
    place->second =
        memory_.allocate(buffer.size, "buffer " + label, {.is_read_only = buffer.is_read_only, .host = host});
  }
  return place->second;
}

std::vector<execute::Argument> BoundArguments::bind(const heddle_kernel& kernel, std::span<const GivenArgument> given) {
  std::vector<execute::Argument> arguments(given.size());
  for (size_t position = 0; given.size() == kernel.parameters.size() && position < given.size(); ++position) {
    const heddle_parameter& parameter = kernel.parameters[position];
    const std::string label = execute::parameter_label(kernel.signature, position);
    execute::Argument& argument = arguments[position];
    if (const auto* integer = std::get_if<Integer>(&given[position])) {
      argument = convert(*integer, parameter, label);
    } else if (const auto* real = std::get_if<double>(&given[position])) {
      argument = convert(*real, parameter, label);
    } else if (const auto* bytes = std::get_if<execute::Aggregate>(&given[position])) {
      argument = convert(*bytes, parameter);
    } else if (const auto* buffer = std::get_if<HostBuffer>(&given[position])) {
      const bool is_null = buffer->memory == nullptr && parameter.kind() == HEDDLE_PARAMETER_BUFFER;
      argument = is_null ? Scalar::of(uint64_t{0}) : bind_buffer(*buffer, label);
    } else {
      argument = std::get<execute::SharedBytes>(given[position]);
    }
  }
  execute::check_arguments(kernel.signature, arguments, kernel.typing);
  return arguments;
}

}  // namespace heddle::capi

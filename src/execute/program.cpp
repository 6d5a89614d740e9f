#include "execute/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "execute/code.h"
#include "execute/schedule.h"
#include "ir/wide_waves.h"
#include "support/error.h"

namespace heddle::execute {
namespace {

/// Room for any launch's dynamic shared memory, aligned as swizzled tiles need.
constexpr uint64_t dynamic_shared_room = 1 << 18;
constexpr uint32_t dynamic_shared_alignment = 1024;
/// That of OpenCL's largest type.
constexpr uint32_t shared_argument_alignment = 128;

bool is_dynamic_shared(const Variable& variable) {
  return variable.space == Space::shared && variable.linkage == Linkage::imported;
}

std::string describe(const Variable& variable) {
  return fmt::format("{}{} variable '{}'", variable.linkage == Linkage::imported ? "undefined " : "",
                     name_of(address_type(variable.space)), variable.name);
}

uint64_t defined_size(const Variable& variable) { return variable.linkage == Linkage::imported ? 0 : variable.size; }

Object short_object(std::string description, Space space, uint64_t address, std::span<uint8_t> bytes) {
  return {.description = std::move(description),
          .space = space,
          .address = window_of(space) + address,
          .size = bytes.size(),
          .is_read_only = space != Space::shared,
          .host = bytes.data()};
}

/// Turns arguments into the bits that the kernel receives, making the objects that last for one launch.
class Binder {
 public:
  Binder(const Memory& memory, ShortAddresses addresses, std::vector<Object>& objects)
      : memory_(memory), addresses_(addresses), objects_(objects) {}

  uint64_t bind(const Signature& kernel, size_t position, const Argument& argument) {
    const Parameter& parameter = kernel.parameters[position];
    const auto label = [&](std::string_view kind) {
      return fmt::format("{} {}", kind, parameter_label(kernel, position));
    };
    const auto* scalar = std::get_if<Scalar>(&argument);
    if (parameter.aggregate_size != 0) {
      const std::span<uint8_t> bytes = allocate(parameter.aggregate_size);
      const void* from =
          scalar != nullptr ? static_cast<const void*>(&scalar->bits) : std::get<Aggregate>(argument).bytes.data();
      std::memcpy(bytes.data(), from, bytes.size());
      return add(label("struct argument"), Space::parameter, bytes, parameter.alignment);
    }
    if (scalar != nullptr) return scalar->bits;
    if (const auto* shared = std::get_if<SharedBytes>(&argument)) {
      const uint64_t address = add(label("shared argument"), Space::shared, allocate(shared->size),
                                   std::max(parameter.alignment, shared_argument_alignment));
      return parameter.type == Type::generic_address ? window_of(Space::shared) + address : address;
    }
    const DeviceAddress buffer = std::get<DeviceAddress>(argument);
    if (parameter.type != Type::constant_address) return buffer.bits;
    return add(label("constant buffer"), Space::constant, memory_.bytes(buffer), buffer_alignment);
  }

  std::span<uint8_t> allocate(uint64_t size) { return storage_.emplace_back(size).span(); }

 private:
  uint64_t add(std::string description, Space space, std::span<uint8_t> bytes, uint32_t alignment) {
    const uint32_t address = addresses_.reserve(bytes.size(), alignment);
    objects_.push_back(short_object(std::move(description), space, address, bytes));
    return address;
  }

  const Memory& memory_;
  ShortAddresses addresses_;
  std::vector<Object>& objects_;
  std::vector<Bytes> storage_;
};

}  // namespace

FunctionId find_kernel(const Module& module, std::string_view name) {
  std::vector<std::string_view> kernels;
  for (const FunctionId id : module.functions.ids()) {
    const Function& function = module.functions[id];
    if (!function.signature.is_kernel || function.blocks.empty()) continue;
    if (function.signature.name == name) return id;
    kernels.emplace_back(function.signature.name);
  }
  refuse_kernel_name(name, kernels);
}

Program::Program(const Module& module, Memory& memory)
    : module_(module),
      memory_(memory),
      dynamic_shared_address_(short_addresses_.reserve(dynamic_shared_room, dynamic_shared_alignment)),
      addresses_(module.variables.size()),
      storage_(module.variables.size()),
      code_(module.functions.size()),
      sanitized_code_(module.functions.size()) {
  refuse_wide_waves(module, "by the IR executor; run it with --target gfx942");
  for (const VariableId id : module.variables.ids()) place_variable(id);
  for (const VariableId id : module.variables.ids()) initialise_variable(id);
}

Program::~Program() {
  for (const VariableId id : module_.variables.ids()) {
    if (module_.variables[id].space == Space::global) memory_.release({addresses_[id]});
  }
}

void Program::place_variable(VariableId id) {
  const Variable& variable = module_.variables[id];
  const uint64_t size = defined_size(variable);
  if (variable.space == Space::global) {
    addresses_[id] = memory_.allocate(size, describe(variable), {variable.alignment, variable.is_read_only}).bits;
  } else if (is_dynamic_shared(variable)) {
    addresses_[id] = dynamic_shared_address_;
  } else {
    addresses_[id] = short_addresses_.reserve(size, variable.alignment);
    storage_[id.index] = Bytes(size);
  }
}

void Program::initialise_variable(VariableId id) {
  const Variable& variable = module_.variables[id];
  if (variable.linkage == Linkage::imported) return;
  const std::span<uint8_t> contents = bytes(id);
  std::ranges::copy(variable.initial_bytes, contents.begin());
  for (const Relocation& relocation : variable.relocations) {
    auto address = static_cast<uint64_t>(relocation.addend);
    if (relocation.function) {
      address += address_of(relocation.function);
    } else {
      address += addresses_[relocation.target];
      if (relocation.is_generic) address += window_of(module_.variables[relocation.target].space);
    }
    std::memcpy(&contents[relocation.position], &address, sizeof address);
  }
}

std::span<uint8_t> Program::bytes(VariableId variable) const {
  if (module_.variables[variable].space == Space::global) return memory_.bytes({addresses_[variable]});
  return storage_[variable.index].span();
}

std::span<uint8_t> Program::variable(std::string_view name) const {
  for (const VariableId id : module_.variables.ids()) {
    if (module_.variables[id].name == name) return bytes(id);
  }
  throw UsageError(fmt::format("there is no variable '{}'", name));
}

std::vector<Object> Program::lasting_objects() const {
  std::vector<Object> objects;
  for (const auto& [address, buffer] : memory_.buffers()) {
    objects.push_back({.description = buffer.description,
                       .address = address,
                       .size = buffer.bytes.span().size(),
                       .is_read_only = buffer.is_read_only,
                       .host = buffer.bytes.data(),
                       .initialised = buffer.initialised.data()});
  }
  for (const VariableId id : module_.variables.ids()) {
    const Variable& variable = module_.variables[id];
    if (variable.space == Space::global || is_dynamic_shared(variable)) continue;
    objects.push_back(short_object(describe(variable), variable.space, addresses_[id], bytes(id)));
  }
  return objects;
}

void Program::fill_launch_variable(const Launch& launch) const {
  const auto words = launch.launch_words();
  for (const VariableId id : module_.variables.ids()) {
    if (module_.variables[id].name != launch_variable::name || bytes(id).size() != sizeof words) continue;
    std::memcpy(bytes(id).data(), words.data(), sizeof words);
  }
}

Statistics Program::launch(std::string_view kernel, const Launch& launch, std::span<const Argument> arguments) {
  return this->launch(find_kernel(module_, kernel), launch, arguments);
}

Statistics Program::launch(FunctionId kernel, const Launch& launch, std::span<const Argument> arguments) {
  const Signature& signature = module_.functions[kernel].signature;
  check_arguments(signature, arguments, Typing::widths_only);
  check_launch(signature, launch, arguments);
  const bool sanitizes = launch.sanitizing.has_value();
  std::unique_ptr<Code>& code = (sanitizes ? sanitized_code_ : code_)[kernel.index];
  if (!code) code = std::make_unique<Code>(decode(module_, kernel, addresses_, short_addresses_, sanitizes));

  fill_launch_variable(launch);
  std::vector<Object> objects = lasting_objects();
  for (const LocalObject& local : code->locals) {
    objects.push_back({.description = local.description,
                       .space = Space::local,
                       .address = window_of(Space::local) + local.address,
                       .size = local.size,
                       .frame_offset = local.frame_offset});
  }
  Binder binder(memory_, code->short_addresses, objects);
  objects.push_back(short_object("the dynamic shared memory", Space::shared, dynamic_shared_address_,
                                 binder.allocate(launch.dynamic_shared_bytes)));
  std::vector<uint64_t> bits(arguments.size());
  for (size_t position = 0; position < bits.size(); ++position) {
    bits[position] = binder.bind(signature, position, arguments[position]);
  }
  return Schedule(module_, *code, launch, bits, AddressMap(std::move(objects))).run();
}

}  // namespace heddle::execute

#include "execute/amdgpu/emulator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "execute/amdgpu/dispatch.h"
#include "execute/amdgpu/printf_buffer.h"
#include "support/bits.h"
#include "support/error.h"

namespace heddle::emulator {
namespace {

using execute::Argument;
using execute::Launch;
using execute::Object;

constexpr uint32_t image_alignment = 4096;
/// What the runtime adds for a kernel whose stack has no known size.
constexpr uint32_t dynamic_stack_bytes = 16 * 1024;
/// Fills what the metadata does not describe, so that reading it gives wrong results.
constexpr uint8_t garbage_byte = 0xcd;

// The runtime's own objects are between the apertures and the buffers.
constexpr uint64_t runtime_spacing = uint64_t{1} << 39;
constexpr uint64_t packet_address = execute::first_global_address - runtime_spacing;
constexpr uint64_t queue_address = packet_address - runtime_spacing;
constexpr uint64_t arguments_address = queue_address - runtime_spacing;
constexpr uint64_t printf_address = arguments_address - runtime_spacing;
static_assert(printf_address > std::max(shared_aperture, private_aperture) + runtime_spacing);

/// HSA's `hsa_kernel_dispatch_packet_t`.
struct DispatchPacket {
  uint16_t header = 2;
  uint16_t dimensions = 0;
  std::array<uint16_t, 4> group_size = {};
  std::array<uint32_t, 3> grid_size = {};
  uint32_t scratch_bytes = 0;
  uint32_t shared_bytes = 0;
  uint64_t descriptor = 0;
  uint64_t arguments = 0;
  std::array<uint64_t, 2> completion = {};
};

static_assert(sizeof(DispatchPacket) == 64);

std::array<uint32_t, 3> axes(const execute::Extent& extent) { return {extent.x, extent.y, extent.z}; }

void check(const KernelImage& kernel, const Launch& launch, std::span<const Argument> arguments) {
  if (launch.sanitizing) throw UsageError("the sanitizer does not work on AMD code");
  Signature signature = kernel.signature();
  // The metadata does not tell a small struct from a scalar.
  for (size_t position = 0; position < std::min(arguments.size(), signature.parameters.size()); ++position) {
    Parameter& parameter = signature.parameters[position];
    if (!is_address(parameter.type) && std::holds_alternative<execute::Aggregate>(arguments[position])) {
      parameter.aggregate_size = size_of(parameter.type);
    }
  }
  execute::check_arguments(signature, arguments, execute::Typing::widths_only);
  execute::check_launch(signature, launch, arguments);
}

/// The kernel-argument segment, and the LDS that goes with it.
class ArgumentSegment {
 public:
  ArgumentSegment(const KernelImage& kernel, const Launch& launch, std::span<const Argument> arguments)
      : bytes(kernel.argument_bytes, garbage_byte),
        shared_bytes(kernel.shared_bytes + launch.dynamic_shared_bytes),
        launch_(launch) {
    for (const ArgumentLayout& layout : kernel.arguments) {
      if (layout.is_hidden()) continue;
      bind(layout, arguments.front());
      arguments = arguments.subspan(1);
    }
    dynamic_shared_bytes_ = shared_bytes - kernel.shared_bytes;
    for (const ArgumentLayout& layout : kernel.arguments) {
      if (layout.is_hidden()) put(layout, hidden_value(layout.kind));
    }
  }

  std::vector<uint8_t> bytes;
  uint64_t shared_bytes;

 private:
  void put(const ArgumentLayout& layout, uint64_t value) {
    std::memcpy(bytes.data() + layout.offset, &value, std::min<size_t>(layout.size, sizeof value));
  }

  void bind(const ArgumentLayout& layout, const Argument& argument) {
    if (const auto* aggregate = std::get_if<execute::Aggregate>(&argument)) {
      std::ranges::copy(aggregate->bytes, bytes.begin() + layout.offset);
    } else if (const auto* shared = std::get_if<execute::SharedBytes>(&argument)) {
      const uint64_t start = align_up(shared_bytes, layout.pointee_alignment);
      shared_bytes = start + shared->size;
      put(layout, shared_aperture + start);
    } else if (const auto* scalar = std::get_if<execute::Scalar>(&argument)) {
      put(layout, scalar->bits);
    } else {
      put(layout, std::get<execute::DeviceAddress>(argument).bits);
    }
  }

  /// The services that the emulator lacks, such as the heap, get a null pointer.
  [[nodiscard]] uint64_t hidden_value(std::string_view kind) const {
    const size_t axis = kind.ends_with("_z") ? 2 : kind.ends_with("_y") ? 1 : 0;
    if (kind.starts_with("hidden_block_count")) return axes(launch_.grid)[axis];
    if (kind.starts_with("hidden_group_size")) return axes(launch_.block)[axis];
    if (kind.starts_with("hidden_global_offset")) return launch_.global_offset[axis];
    if (kind == "hidden_grid_dims") return launch_.dimensions;
    if (kind == "hidden_printf_buffer") return printf_address;
    if (kind == "hidden_dynamic_lds_size") return dynamic_shared_bytes_;
    if (kind == "hidden_shared_base") return shared_aperture >> 32;
    if (kind == "hidden_private_base") return private_aperture >> 32;
    return kind == "hidden_queue_ptr" ? queue_address : 0;
  }

  const Launch& launch_;
  uint64_t dynamic_shared_bytes_ = 0;
};

DispatchPacket dispatch_packet(const KernelImage& kernel, const Launch& launch, const Packet& packet) {
  DispatchPacket result{.dimensions = static_cast<uint16_t>(launch.dimensions),
                        .scratch_bytes = packet.scratch_bytes,
                        .shared_bytes = packet.shared_bytes,
                        .descriptor = packet.image_address + kernel.descriptor_address,
                        .arguments = arguments_address};
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t threads = uint64_t{axes(launch.grid)[axis]} * axes(launch.block)[axis];
    if (threads > UINT32_MAX) throw UsageError("on AMD's chips, a grid has fewer than 2^32 threads along each axis");
    result.group_size[axis] = static_cast<uint16_t>(axes(launch.block)[axis]);
    result.grid_size[axis] = static_cast<uint32_t>(threads);
  }
  return result;
}

Object object_of(std::string description, uint64_t address, std::span<uint8_t> bytes, bool is_read_only) {
  return {.description = std::move(description),
          .address = address,
          .size = bytes.size(),
          .is_read_only = is_read_only,
          .host = bytes.data()};
}

}  // namespace

Emulator::Emulator(const CodeObject& object, execute::Memory& memory)
    : object_(object),
      memory_(memory),
      image_(memory.allocate(object.image.size(), "another code object", {.alignment = image_alignment})) {
  const std::span<uint8_t> bytes = memory.bytes(image_);
  std::ranges::copy(object.image, bytes.begin());
  for (const auto [address, target] : object.pointers) {
    const uint64_t value = image_.bits + target;
    std::memcpy(&bytes[address], &value, sizeof value);
  }
}

Emulator::~Emulator() { memory_.release(image_); }

std::span<uint8_t> Emulator::variable(std::string_view name) const {
  const auto symbol = object_.symbols.find(name);
  if (symbol == object_.symbols.end()) throw UsageError(fmt::format("there is no variable '{}'", name));
  return memory_.bytes(image_).subspan(symbol->second.address, symbol->second.size);
}

std::vector<Object> Emulator::lasting_objects() const {
  std::vector<Object> objects;
  for (const auto& [address, buffer] : memory_.buffers()) {
    if (address != image_.bits)
      objects.push_back(object_of(buffer.description, address, buffer.bytes.span(), buffer.is_read_only));
  }
  for (const CodeObject::Segment& segment : object_.segments) {
    objects.push_back(object_of(segment.is_writable ? "the code object's variables" : "the code object's constants",
                                image_.bits + segment.address,
                                memory_.bytes(image_).subspan(segment.address, segment.size), !segment.is_writable));
  }
  return objects;
}

execute::Statistics Emulator::launch(std::string_view kernel, const Launch& launch,
                                     std::span<const Argument> arguments) {
  const KernelImage& image = object_.kernel(kernel);
  check(image, launch, arguments);
  ArgumentSegment segment(image, launch, arguments);
  if (segment.shared_bytes > object_.chip->shared_bytes) {
    throw UsageError(fmt::format("{} bytes of shared memory is too much: the most on {} is {}", segment.shared_bytes,
                                 object_.chip->name, object_.chip->shared_bytes));
  }
  const Descriptor& descriptor = image.descriptor;
  const uint32_t stack_bytes = descriptor.scratch_bytes + (descriptor.has_dynamic_stack() ? dynamic_stack_bytes : 0);
  const Packet packet = {.image_address = image_.bits,
                         .own_address = packet_address,
                         .queue_address = queue_address,
                         .arguments_address = arguments_address,
                         .shared_bytes = static_cast<uint32_t>(segment.shared_bytes),
                         .scratch_bytes = descriptor.has_scratch() ? stack_bytes : 0};
  auto packet_bytes =
      std::bit_cast<std::array<uint8_t, sizeof(DispatchPacket)>>(dispatch_packet(image, launch, packet));
  const PrintfBuffer printed(object_);

  std::vector<Object> objects = lasting_objects();
  objects.push_back(object_of("the dispatch packet", packet_address, packet_bytes, true));
  objects.push_back(object_of("the queue", queue_address, {}, true));
  objects.push_back(object_of("the kernel's arguments", arguments_address, segment.bytes, true));
  objects.push_back(object_of("the printf buffer", printf_address, printed.bytes(), false));

  std::unique_ptr<Code>& code = code_[&image];
  if (!code) code = std::make_unique<Code>(object_, image, image_.bits);
  Dispatch dispatch(object_, image, *code, launch, packet, execute::AddressMap(std::move(objects)), waves_);
  execute::Statistics statistics;
  try {
    statistics = dispatch.run();
  } catch (const InputError&) {
    printed.print(launch);  // It may say why the kernel trapped.
    throw;
  }
  printed.print(launch);
  return statistics;
}

}  // namespace heddle::emulator

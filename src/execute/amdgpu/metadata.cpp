// Reads a code object's metadata, which is MessagePack.

#include <fmt/format.h>

#include <algorithm>
#include <msgpack.hpp>

#include "execute/amdgpu/code_object.h"
#include "support/error.h"

namespace heddle::emulator {
namespace {

constexpr uint32_t largest_argument_segment = 1 << 24;

class Fields {
 public:
  explicit Fields(const msgpack::object& map) { map.convert(fields_); }

  template <typename Value>
  [[nodiscard]] Value optional(const std::string& key) const {
    const auto found = fields_.find(key);
    return found != fields_.end() ? found->second.as<Value>() : Value{};
  }

  template <typename Value = uint32_t>
  [[nodiscard]] Value required(const std::string& key) const {
    if (!fields_.contains(key)) throw std::invalid_argument(fmt::format("it lacks '{}'", key));
    return optional<Value>(key);
  }

 private:
  std::map<std::string, msgpack::object> fields_;
};

using List = std::vector<msgpack::object>;

ArgumentLayout read_argument(const Fields& fields, uint32_t segment_size) {
  ArgumentLayout argument{.name = fields.optional<std::string>(".name"),
                          .kind = fields.required<std::string>(".value_kind"),
                          .offset = fields.required(".offset"),
                          .size = fields.required(".size"),
                          .pointee_alignment = std::max(fields.optional<uint32_t>(".pointee_align"), 1U)};
  if (uint64_t{argument.offset} + argument.size > segment_size) {
    throw std::invalid_argument("an argument is outside its segment");
  }
  if (!argument.is_hidden() && argument.kind != "by_value" && argument.kind != "global_buffer" &&
      argument.kind != "dynamic_shared_pointer") {
    throw std::invalid_argument(fmt::format("arguments of the kind '{}' are not supported", argument.kind));
  }
  return argument;
}

KernelImage read_kernel(const Fields& fields) {
  KernelImage kernel{.name = fields.required<std::string>(".name"),
                     .symbol = fields.required<std::string>(".symbol"),
                     .argument_bytes = fields.required(".kernarg_segment_size"),
                     .shared_bytes = fields.required(".group_segment_fixed_size"),
                     .scratch_bytes = fields.required(".private_segment_fixed_size"),
                     .wave_size = fields.required(".wavefront_size"),
                     .max_threads = fields.required(".max_flat_workgroup_size"),
                     .required_block = fields.optional<std::array<uint32_t, 3>>(".reqd_workgroup_size")};
  // The emulator has no use for these, but the runtime requires them.
  for (const char* key : {".kernarg_segment_align", ".sgpr_count", ".vgpr_count"}) std::ignore = fields.required(key);
  if (kernel.argument_bytes > largest_argument_segment) throw std::invalid_argument("the arguments are too large");
  for (const msgpack::object& argument : fields.optional<List>(".args")) {
    kernel.arguments.push_back(read_argument(Fields(argument), kernel.argument_bytes));
  }
  return kernel;
}

}  // namespace

Metadata read_metadata(std::string_view packed, std::string_view path) {
  try {
    const size_t most = packed.size();
    constexpr size_t deepest = 16;  // Each open array may reserve room for `most` elements.
    const msgpack::object_handle handle = msgpack::unpack(packed.data(), packed.size(), nullptr, nullptr,
                                                          msgpack::unpack_limit(most, most, most, most, most, deepest));
    const Fields fields(handle.get());
    if (fields.required<std::array<uint32_t, 2>>("amdhsa.version")[0] != 1) {
      throw std::invalid_argument("its major version is not 1");
    }
    Metadata metadata{.target = fields.required<std::string>("amdhsa.target"),
                      .printf_formats = fields.optional<std::vector<std::string>>("amdhsa.printf")};
    for (const msgpack::object& kernel : fields.required<List>("amdhsa.kernels")) {
      metadata.kernels.push_back(read_kernel(Fields(kernel)));
    }
    return metadata;
  } catch (const msgpack::type_error&) {
    throw InputError(path, "cannot read this code object's metadata: a value has the wrong type");
  } catch (const std::exception& error) {
    throw InputError(path, fmt::format("cannot read this code object's metadata: {}", error.what()));
  }
}

}  // namespace heddle::emulator

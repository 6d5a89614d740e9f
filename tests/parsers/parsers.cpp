#include "parsers/parsers.h"

#include <algorithm>

#include "binary/bytes.h"
#include "binary/elf_file.h"
#include "binary/images.h"
#include "binary/npy.h"
#include "execute/amdgpu/code_object.h"
#include "execute/amdgpu/decode.h"
#include "frontend/ptx/reader.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "opencl/binary.h"
#include "report/cubin.h"
#include "report/finished_module.h"
#include "support/error.h"
#include "support/saved_text.h"

namespace heddle::parsers {
namespace {

/// A short input may rightly ask for a large variable. Filling it would take the fuzzer's time and find nothing.
constexpr uint64_t most_bytes_worth_filling = 1 << 20;

void require(bool holds, const char* promise) {
  if (!holds) throw InternalError(promise);
}

template <typename Refusal>
bool accepts(const auto& read) {
  try {
    read();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

void check_round_trip(const Module& module) {
  const auto is_large = [](const Variable& each) { return each.initial_bytes.size() > most_bytes_worth_filling; };
  if (std::ranges::any_of(module.variables, is_large)) return;
  const std::string text = print(module);
  require(print(parse_ir(text, "printed.hir")) == text, "printed IR reads back as the same");
}

bool read_module(Module (*reader)(std::string_view, const std::string&), std::string_view bytes) {
  const std::string text = plain_text(std::string(bytes));
  require(is_plain_text(bytes) == (text == bytes), "plain text is told from other text");
  Module module;
  if (!accepts<InputError>([&] { module = reader(text, "input"); })) return false;
  verify(module);
  check_round_trip(module);
  return true;
}

/// Whether a segment is within the loader's limit of 2 GiB, but large.
bool has_large_segment(std::string_view bytes) {
  const auto header = binary::record_at<Elf64_Ehdr>(bytes, 0, "a header");
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = binary::record_at<Elf64_Phdr>(bytes, header.e_phoff + index * sizeof(Elf64_Phdr), "a segment");
    const uint64_t extent = std::max(segment.p_vaddr, segment.p_memsz);
    if (segment.p_type == PT_LOAD && extent > most_bytes_worth_filling && extent <= uint64_t{1} << 31) return true;
  }
  return false;
}

/// A kernel may jump to any word of the code.
void decode_everywhere(const emulator::CodeObject& object, const emulator::KernelImage& kernel) {
  for (const emulator::CodeObject::Segment& segment : object.segments) {
    for (uint64_t offset = 0; segment.is_executable && offset < segment.size; offset += 4) {
      const auto code = std::span(object.image).subspan(segment.address + offset, segment.size - offset);
      const auto decoded = emulator::decode(code, {object.generation, kernel.descriptor.first_accumulator()});
      require(!decoded || (decoded->size != 0 && decoded->size <= code.size()), "an instruction is within the code");
    }
  }
}

void load_code_object(std::string_view bytes) {
  const emulator::CodeObject object = emulator::read_code_object(bytes, "input");
  const auto is_loaded = [&](uint64_t address, uint64_t size) {
    return address <= object.image.size() && size <= object.image.size() - address;
  };
  for (const auto& [name, range] : object.symbols) require(is_loaded(range.address, range.size), "symbols are loaded");
  for (const auto& pointer : object.pointers) require(is_loaded(pointer.address, 8), "relocations are loaded");
  for (const emulator::KernelImage& kernel : object.metadata.kernels) {
    require(kernel.signature().parameters.size() <= kernel.arguments.size(), "each parameter is an argument");
  }
  if (!object.metadata.kernels.empty()) decode_everywhere(object, object.metadata.kernels.front());
}

void read_image(const binary::Image& image) {
  const std::string code = binary::unpack(image.packed);
  if (image.kind == binary::ImageKind::code_object) read_amd_code_object(code);
  if (image.kind != binary::ImageKind::cubin) return;
  constant_bytes_of(code);
  for (const FinishedKernel& kernel : read_cubin(code).kernels) {
    require(kernel.report.resources.registers <= UINT8_MAX, "a kernel has at most 255 registers");
  }
}

}  // namespace

bool ptx(std::string_view bytes) { return read_module(read_ptx, bytes); }

bool ir(std::string_view bytes) { return read_module(parse_ir, bytes); }

bool code_object(std::string_view bytes) {
  const bool is_measured = accepts<binary::Unreadable>([&] { read_amd_code_object(bytes); });
  bool is_large = false;
  accepts<binary::Unreadable>([&] { is_large = has_large_segment(bytes); });
  return (is_large || accepts<InputError>([&] { load_code_object(bytes); })) && is_measured;
}

bool finished_code(std::string_view bytes) {
  std::deque<std::string> storage;
  return binary::is_finished_code(bytes) &&
         accepts<binary::Unreadable>([&] { std::ranges::for_each(binary::find_images(bytes, storage), read_image); });
}

bool npy(std::string_view bytes) {
  binary::NpyArray array;
  if (!accepts<binary::Unreadable>([&] { array = binary::read_npy(std::string(bytes)); })) return false;
  const binary::NpyArray again = binary::read_npy(array.header + array.data);
  require(again.data == array.data && again.layout.shape == array.layout.shape, "an array reads back as the same");
  return true;
}

/// Mutation cannot keep a checksum right, so the bytes also serve as the object in a binary that is then damaged.
bool program_binary(std::string_view bytes) {
  const std::optional<opencl::Binary> decoded = opencl::decode(bytes);
  require(!decoded || opencl::encode(*decoded) == bytes, "only what was encoded is decoded");

  std::string wrapped = opencl::encode({.type = CL_PROGRAM_BINARY_TYPE_LIBRARY, .object = std::string(bytes)});
  require(opencl::decode(wrapped).value().object == bytes, "an object is decoded as it was encoded");
  wrapped[bytes.empty() ? 0 : static_cast<uint8_t>(bytes.back()) % wrapped.size()] ^= 1;
  require(!opencl::decode(wrapped), "a changed bit is noticed");
  return decoded.has_value();
}

}  // namespace heddle::parsers

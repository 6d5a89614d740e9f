#include "execute/amdgpu/code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "execute/amdgpu/translator.h"

namespace heddle::emulator {
namespace {

InstructionKind kind_of(const OpcodeInfo& info) {
  if (info.name.starts_with("s_wait")) return InstructionKind::wait;
  if (info.name == "s_delay_alu" || info.name == "s_clause") return InstructionKind::hint;
  for (const std::string_view start : {"s_branch", "s_cbranch", "s_call", "s_setpc", "s_swappc"}) {
    if (info.name.starts_with(start)) return InstructionKind::branch;
  }
  switch (info.format) {
    case Format::smem: return InstructionKind::scalar_memory;
    case Format::flat:
    case Format::global: return InstructionKind::global;
    case Format::ds: return InstructionKind::shared;
    case Format::scratch: return InstructionKind::scratch;
    default: break;
  }
  return is_vector_alu(info.format)   ? InstructionKind::vector
         : is_scalar_alu(info.format) ? InstructionKind::scalar
                                      : InstructionKind::other;
}

/// The code from an address to the end of its segment. Empty if there is none.
std::span<const uint8_t> code_from(const CodeObject& object, uint64_t address) {
  for (const CodeObject::Segment& segment : object.segments) {
    if (!segment.is_executable || address - segment.address >= segment.size || address % 4 != 0) continue;
    return std::span(object.image).subspan(address, segment.address + segment.size - address);
  }
  return {};
}

}  // namespace

std::string describe(const Site& site) { return fmt::format("{} at {:#x}", site.info().name, site.offset); }

CodeBlock& Code::block_at(uint64_t address, uint32_t mode) {
  std::unique_ptr<CodeBlock>& block = blocks_[{address, mode}];
  if (!block) {
    block = std::make_unique<CodeBlock>(CodeBlock{.address = address, .mode = mode, .end = address});
    while (extend(*block)) {
    }
  }
  return *block;
}

bool Code::extend(CodeBlock& block) {
  const uint64_t offset = block.end - image_address_;
  const std::span<const uint8_t> bytes = code_from(object_, offset);
  const std::optional<Decoded> decoded =
      bytes.empty() ? std::nullopt : decode(bytes, {object_.generation, kernel_.descriptor.first_accumulator()});
  if (!decoded) {
    block.refusal = bytes.empty() ? "the wave has left the code"
                                  : fmt::format("the emulator knows no instruction with the bytes {:02x}",
                                                fmt::join(bytes.first(std::min<size_t>(bytes.size(), 4)), " "));
    block.refused_instruction = fmt::format("at {:#x}", offset);
    return false;
  }
  Site& site = sites_.emplace_back(Site{.opcode = decoded->first.opcode, .offset = static_cast<uint32_t>(offset)});
  const Setting setting = {object_.generation, kernel_.wave_size, kernel_.vector_registers,   kernel_.scalar_registers,
                           block.mode,         image_address_,    site.offset + decoded->size};
  const size_t steps_before = block.steps.size();
  try {
    const bool ends = Translator(setting, site, block.steps).translate(*decoded);
    block.end += decoded->size;
    ++block.instructions;
    ++block.counts[static_cast<size_t>(kind_of(site.info()))];
    return !ends;
  } catch (const Refusal& refusal) {
    block.steps.resize(steps_before);
    block.refusal = refusal.what();
    block.refused_instruction = describe(site);
    return false;
  }
}

}  // namespace heddle::emulator

#include "execute/amdgpu/decode.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>

#include <string>
#include <tuple>
#include "support/bits.h"

namespace heddle::emulator {
namespace {

constexpr Register dpp_eights = 233;
constexpr Register dpp_eights_with_inactive = 234;
constexpr Register sdwa = 249;
constexpr Register dpp_rows = 250;
constexpr Opcode no_opcode = Opcode::p_copy;
constexpr std::array segments = {Format::flat, Format::scratch, Format::global, Format::pseudo};

/// By the numbers that a dual-issue instruction gives them.
constexpr std::array dual_opcodes = {
    Opcode::v_fmac_f32, Opcode::v_fmaak_f32,  Opcode::v_fmamk_f32,        Opcode::v_mul_f32, Opcode::v_add_f32,
    Opcode::v_sub_f32,  Opcode::v_subrev_f32, Opcode::v_mul_dx9_zero_f32, Opcode::v_mov_b32, Opcode::v_cndmask_b32,
    Opcode::v_max_f32,  Opcode::v_min_f32,    Opcode::v_dot2acc_f32_f16,  no_opcode,         no_opcode,
    no_opcode,          Opcode::v_add_nc_u32, Opcode::v_lshlrev_b32,      Opcode::v_and_b32};

Opcode find_opcode(Generation generation, Format format, uint32_t number) {
  static const auto opcodes = [] {
    absl::flat_hash_map<std::tuple<Generation, Format, uint32_t>, Opcode> all;
    for (size_t index = 0; index < amdgpu::opcode_table.size(); ++index) {
      const OpcodeInfo& info = amdgpu::opcode_table[index];
      for (const Generation each : {Generation::gfx9, Generation::gfx10, Generation::gfx11, Generation::gfx12}) {
        const amdgpu::Form& form = info.form(each);
        if (!form.exists()) continue;
        all[{each, form.format, form.number}] = static_cast<Opcode>(index);
        if (info.has_vop3) all[{each, Format::vop3, info.vop3_number(each)}] = static_cast<Opcode>(index);
      }
    }
    return all;
  }();
  const auto found = opcodes.find({generation, format, number});
  return found != opcodes.end() ? found->second : no_opcode;
}

/// From a selector of SDWA: a byte, a half or the whole.
Part part_of(uint32_t selector, bool extends_sign, bool keeps_rest = false) {
  if (selector >= 6) return {};
  const uint8_t width = selector < 4 ? 8 : 16;
  return {static_cast<uint8_t>(selector % 4 * width), width, extends_sign, keeps_rest};
}

bool has_scalar_result(Opcode opcode) {
  return opcode == Opcode::v_readlane_b32 || opcode == Opcode::v_readfirstlane_b32 ||
         amdgpu::info(opcode).name.starts_with("v_s_");
}

Register mask_of_comparison(const OpcodeInfo& info, Register named) {
  return info.name.starts_with("v_cmpx") ? reg::exec : named;
}

/// Adds the operands that the short vector formats do not spell out.
void add_implied_operands(Instruction& instruction) {
  const OpcodeInfo& info = instruction.info();
  if (info.has_mask_result) instruction.mask_result = reg::vcc;
  if (info.operands[2] == ValueKind::mask) {
    instruction.sources[2] = reg::vcc;
  } else if (info.operand_count == 3) {
    instruction.sources[2] = source::literal;
    if (info.name.starts_with("v_fmamk")) std::swap(instruction.sources[1], instruction.sources[2]);
  }
}

/// In the short formats, the top bit of a 16-bit operand's register number chooses the half.
void split_halves(Instruction& instruction) {
  constexpr Register high_half = 128;
  const auto split = [&](Register& place, ValueKind kind, unsigned bit) {
    if (!is_half(kind) || place < reg::first_vector + high_half) return;
    place -= high_half;
    instruction.select |= 1 << bit;
  };
  const OpcodeInfo& info = instruction.info();
  for (unsigned index = 0; index < info.operand_count; ++index) {
    split(instruction.sources[index], info.operands[index], index);
  }
  split(instruction.result, info.result, 3);
}

class Decoder {
 public:
  Decoder(std::span<const uint8_t> bytes, Dialect dialect)
      : generation_(dialect.generation), first_accumulator_(dialect.first_accumulator), available_(bytes.size()) {
    std::memcpy(words_.data(), bytes.data(), std::min(bytes.size(), sizeof words_));
  }

  std::optional<Decoded> decode() {
    Decoded decoded;
    if (get(26, 6) == 0b110010 && generation_ >= Generation::gfx11) {
      decoded.first = dual(get(22, 4), 0, get(56, 8));
      decoded.second = dual(get(17, 5), 32, get(49, 7) << 1 | (get(56, 1) ^ 1));
    } else {
      decoded.first = single();
      renumber(decoded.first);
    }
    bool has_literal = take_literal(decoded.first);
    if (decoded.second) has_literal |= take_literal(*decoded.second);
    decoded.size = 4 * (length_ + (has_literal ? 1 : 0));
    const bool is_known = decoded.first.opcode != no_opcode && (!decoded.second || decoded.second->opcode != no_opcode);
    return is_known && decoded.size <= available_ ? std::optional(decoded) : std::nullopt;
  }

 private:
  [[nodiscard]] uint16_t get(unsigned first, unsigned count) const {
    return static_cast<uint16_t>(field(words_[0] | uint64_t{words_[1]} << 32, first, count));
  }
  [[nodiscard]] uint8_t flags(unsigned first, unsigned count) const { return static_cast<uint8_t>(get(first, count)); }
  [[nodiscard]] Register vector(unsigned first) const { return reg::first_vector + get(first, 8); }

  [[nodiscard]] bool has(unsigned position) const { return get(position, 1) != 0; }
  [[nodiscard]] Opcode find(Format format, uint32_t number) const { return find_opcode(generation_, format, number); }

  void renumber(Instruction& instruction) const {
    for (Register* place : {&instruction.result, &instruction.mask_result})
      *place = amdgpu::renumbered(*place, generation_);
    // Its second source is a mode.
    const size_t count = instruction.opcode == Opcode::s_set_gpr_idx_on ? 1 : instruction.sources.size();
    for (Register& place : std::span(instruction.sources).first(count)) place = amdgpu::renumbered(place, generation_);
  }

  /// On CDNA, one bit says that an access's data and result are accumulation registers.
  void use_accumulators(Instruction& access, unsigned bit) const {
    if (generation_ != Generation::gfx9 || !has(bit)) return;
    for (Register* place : {&access.result, &access.sources[1], &access.sources[2]}) {
      if (*place != source::absent) *place += first_accumulator_;
    }
  }

  bool take_literal(Instruction& instruction) const {
    const OpcodeInfo& info = instruction.info();
    const auto used = std::span(instruction.sources).first(info.operand_count);
    instruction.literal = words_[length_];
    return std::ranges::count(used, source::literal) != 0 || instruction.opcode == Opcode::s_setreg_imm32_b32 ||
           instruction.opcode == Opcode::s_fmaak_f32 || instruction.opcode == Opcode::s_fmamk_f32;
  }

  Instruction single() {
    if (get(31, 1) == 0) return short_vector();
    if (get(30, 2) == 0b10) return scalar();
    length_ = 2;
    if (generation_ == Generation::gfx9) return two_words_of_gfx9();
    const bool is_gfx12 = generation_ == Generation::gfx12;
    switch (get(26, 6)) {
      case 0b110101: return long_vector();
      case 0b110011: return get(23, 3) == 0 ? packed() : Instruction{no_opcode};
      case 0b110110: return shared_access();
      case 0b110111:
        return is_gfx12                           ? Instruction{no_opcode}
               : generation_ == Generation::gfx11 ? vector_access()
                                                  : early_vector_access();
      case 0b111011: return is_gfx12 ? long_vector_access() : Instruction{no_opcode};
      case 0b111000: return buffer_access();
      case 0b111101: return scalar_access();
      default: return {no_opcode};
    }
  }

  Instruction two_words_of_gfx9() {
    switch (get(26, 6)) {
      case 0b110100: return get(23, 3) == 0b111 ? packed() : long_vector();
      case 0b110110: return shared_access();
      case 0b110111: return early_vector_access();
      case 0b111000: return {find(Format::buffer, get(18, 7))};
      case 0b110000: return scalar_access();
      default: return {no_opcode};
    }
  }

  [[nodiscard]] Instruction scalar_access() const {
    const bool is_gfx12 = generation_ == Generation::gfx12;
    Instruction access{.opcode = find(Format::smem, is_gfx12 ? get(13, 6) : get(18, 8)),
                       .result = get(6, 7),
                       .sources = {static_cast<Register>(2 * get(0, 6)), get(57, 7)},
                       .immediate = static_cast<int32_t>(sign_extend(words_[1], is_gfx12 ? 24 : 21)),
                       .is_coherent = is_gfx12 ? get(21, 2) != 0 : has(generation_ == Generation::gfx11 ? 14 : 16)};
    if (generation_ != Generation::gfx9) return access;
    if (!has(14)) access.sources[1] = has(17) ? source::absent : get(32, 7);
    if (!has(17)) access.immediate = 0;
    return access;
  }

  [[nodiscard]] Instruction scalar() const {
    Instruction instruction{
        .result = get(16, 7), .sources = {get(0, 8), get(8, 8)}, .immediate = static_cast<int16_t>(get(0, 16))};
    if (get(23, 7) == 0b1111101) {
      instruction.opcode = find(Format::sop1, get(8, 8));
    } else if (get(23, 7) >= 0b1111110) {
      instruction.opcode = find(get(23, 1) != 0 ? Format::sopp : Format::sopc, get(16, 7));
    } else if (get(28, 2) == 0b11) {
      instruction.opcode = find(Format::sopk, get(23, 5));
      instruction.sources[0] = instruction.result;
    } else {
      instruction.opcode = find(Format::sop2, get(23, 7));
    }
    return instruction;
  }

  Instruction short_vector() {
    Instruction instruction{.result = vector(17), .sources = {get(0, 9), vector(9)}};
    if (get(25, 6) == 0b111111) {
      instruction.opcode = find(Format::vop1, get(9, 8));
      if (has_scalar_result(instruction.opcode)) instruction.result = get(17, 8);
    } else if (get(25, 6) == 0b111110) {
      instruction.opcode = find(Format::vopc, get(17, 8));
      instruction.result = mask_of_comparison(instruction.info(), reg::vcc);
    } else {
      instruction.opcode = find(Format::vop2, get(25, 6));
    }
    add_implied_operands(instruction);
    if (instruction.opcode == Opcode::v_accvgpr_mov_b32) {
      instruction.result += first_accumulator_;
      instruction.sources[0] += first_accumulator_;
    }
    if (instruction.sources[0] == sdwa && generation_ < Generation::gfx11) take_parts(instruction);
    take_dpp(instruction);
    if (const uint32_t word = instruction.dpp_word; instruction.dpp == Dpp::rows) {
      instruction.negate = field(word, 20, 1) | field(word, 22, 1) << 1;
      instruction.absolute = field(word, 21, 1) | field(word, 23, 1) << 1;
    }
    if (generation_ >= Generation::gfx11) split_halves(instruction);
    return instruction;
  }

  void take_parts(Instruction& instruction) {
    ++length_;
    instruction.has_parts = true;
    for (const unsigned index : {0, 1}) {
      const unsigned controls = 48 + 8 * index;
      instruction.sources[index] = (has(controls + 7) ? 0 : reg::first_vector) + get(index == 0 ? 32 : 9, 8);
      instruction.parts[index] = part_of(get(controls, 3), has(controls + 3));
      instruction.negate |= get(controls + 4, 1) << index;
      instruction.absolute |= get(controls + 5, 1) << index;
    }
    if (instruction.info().result == ValueKind::mask) {
      if (has(47)) instruction.result = mask_of_comparison(instruction.info(), get(40, 7));
      return;
    }
    instruction.parts[2] = part_of(get(40, 3), get(43, 2) == 1, get(43, 2) == 2);
    instruction.clamp = has(45);
    instruction.output_scale = flags(46, 2);
  }

  [[nodiscard]] Instruction three_operands(Opcode opcode) const {
    return {.opcode = opcode,
            .result = vector(0),
            .sources = {get(32, 9), get(41, 9), get(50, 9), reg::vcc},
            .negate = flags(61, 3),
            .absolute = flags(8, 3),
            .select = flags(11, 4),
            .clamp = get(15, 1) != 0};
  }

  Instruction long_vector() {
    Instruction instruction = three_operands(find(Format::vop3, get(16, 10)));
    const OpcodeInfo& info = instruction.info();
    instruction.output_scale = flags(59, 2);
    if (has_scalar_result(instruction.opcode)) instruction.result = get(0, 8);
    if (info.result == ValueKind::mask) instruction.result = mask_of_comparison(info, get(0, 8));
    if (info.has_mask_result) {
      instruction.mask_result = get(8, 7);
      instruction.absolute = instruction.select = 0;
    }
    take_dpp(instruction);
    return instruction;
  }

  Instruction packed() {
    Instruction instruction = three_operands(find(Format::vop3p, get(16, 7)));
    if (instruction.opcode == Opcode::v_accvgpr_write_b32) instruction.result += first_accumulator_;
    if (instruction.opcode == Opcode::v_accvgpr_read_b32) instruction.sources[0] += first_accumulator_;
    instruction.select &= 7;
    instruction.select_high = get(59, 2) | get(14, 1) << 2;
    take_dpp(instruction);
    return instruction;
  }

  void take_dpp(Instruction& instruction) {
    switch (instruction.sources[0]) {
      case dpp_rows: instruction.dpp = Dpp::rows; break;
      case dpp_eights: instruction.dpp = Dpp::eights; break;
      case dpp_eights_with_inactive: instruction.dpp = Dpp::eights_with_inactive; break;
      default: return;
    }
    instruction.dpp_word = words_[length_++];
    instruction.sources[0] = reg::first_vector + field(instruction.dpp_word, 0, 8);
  }

  Instruction dual(size_t number, unsigned first_source, unsigned result) {
    length_ = 2;
    Instruction instruction{.opcode = number < dual_opcodes.size() ? dual_opcodes[number] : no_opcode,
                            .result = static_cast<Register>(reg::first_vector + result),
                            .sources = {get(first_source, 9), vector(first_source + 9)}};
    add_implied_operands(instruction);
    return instruction;
  }

  [[nodiscard]] Instruction shared_access() const {
    const unsigned first = generation_ == Generation::gfx9 ? 17 : 18;
    const bool is_global_share = has(first - 1);
    Instruction access{.opcode = is_global_share ? no_opcode : find(Format::ds, get(first, 8)),
                       .result = vector(56),
                       .sources = {vector(32), vector(40), vector(48), source::absent},
                       .immediate = get(0, 16)};
    if (generation_ < Generation::gfx11 && access.info().name.starts_with("ds_cmpstore"))
      std::swap(access.sources[1], access.sources[2]);
    use_accumulators(access, 25);
    return access;
  }

  /// The only buffer that the emulator knows is scratch memory.
  [[nodiscard]] Instruction buffer_access() const {
    const Opcode opcode = find(Format::buffer, get(18, 8));
    const OpcodeInfo& info = amdgpu::info(opcode);
    if (info.access == MemoryAccess::none) return {opcode};
    const bool has_index_or_goes_to_lds = has(13) || has(16);
    return {.opcode = has_index_or_goes_to_lds
                          ? no_opcode
                          : opcode_named("scratch" + std::string(info.name.substr(info.name.find('_')))),
            .result = vector(40),
            .sources = {has(12) ? vector(32) : source::absent, vector(40), source::absent, get(56, 8)},
            .immediate = get(0, 12),
            .resource = static_cast<Register>(4 * get(48, 5))};
  }

  /// Of gfx9 and gfx10.
  [[nodiscard]] Instruction early_vector_access() const {
    const bool is_gfx9 = generation_ == Generation::gfx9;
    const Format format = segments[get(14, 2)];
    const Register base = get(48, 7);
    const bool has_scalar_address = format != Format::flat && base != 127 && (is_gfx9 || base != 125);
    const bool has_vector_address = format != Format::scratch || (is_gfx9 ? has(13) : base == 125);
    const unsigned width = is_gfx9 ? 13 : 12;
    Instruction access{
        .opcode = find(format, get(18, 7)),
        .result = vector(56),
        .sources = {has_vector_address ? vector(32) : source::absent, vector(40), source::absent,
                    has_scalar_address ? base : source::absent},
        .immediate = static_cast<int32_t>(format == Format::flat ? get(0, width - 1) : sign_extend(words_[0], width)),
        .returns = has(16),
        .is_coherent = has(16) || (is_gfx9 && has(25))};
    use_accumulators(access, 55);
    return access;
  }

  /// Of gfx12.
  Instruction long_vector_access() {
    length_ = 3;
    const Format format = segments[get(24, 2)];
    const bool has_vector_address = format != Format::scratch || has(49);
    const bool has_scalar_address = format != Format::flat && get(0, 7) != reg::null;
    const auto address = static_cast<Register>(reg::first_vector + field(words_[2], 0, 8));
    return {.opcode = find(format, get(14, 8)),
            .result = vector(32),
            .sources = {has_vector_address ? address : source::absent, vector(55), source::absent,
                        has_scalar_address ? get(0, 7) : source::absent},
            .immediate = static_cast<int32_t>(words_[2]) >> 8,
            .returns = has(52),
            .is_coherent = get(50, 2) != 0};
  }

  [[nodiscard]] Instruction vector_access() const {
    const Format format = segments[get(16, 2)];
    const bool has_vector_address = format != Format::scratch || get(55, 1) != 0;
    const bool has_scalar_address = format != Format::flat && get(48, 7) != reg::null;
    return {.opcode = find(format, get(18, 7)),
            .result = vector(56),
            .sources = {has_vector_address ? vector(32) : source::absent, vector(40), source::absent,
                        has_scalar_address ? get(48, 7) : source::absent},
            .immediate = static_cast<int32_t>(format == Format::flat ? get(0, 12) : sign_extend(words_[0], 13)),
            .returns = has(14),
            .is_coherent = has(14)};
  }

  Generation generation_;
  uint32_t first_accumulator_;
  std::array<uint32_t, 4> words_ = {};
  size_t available_;
  uint32_t length_ = 1;  ///< In words, without a literal.
};

}  // namespace

Opcode opcode_named(std::string_view name) {
  const auto found = std::ranges::find(amdgpu::opcode_table, name, &OpcodeInfo::name);
  return found != amdgpu::opcode_table.end() ? static_cast<Opcode>(found - amdgpu::opcode_table.begin()) : no_opcode;
}

std::optional<Decoded> decode(std::span<const uint8_t> bytes, Dialect dialect) {
  return Decoder(bytes, dialect).decode();
}

}  // namespace heddle::emulator

#include "backend/amdhsa/encode.h"

#include <fmt/core.h>

#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/pairs.h"
#include "support/error.h"

namespace heddle::amdgpu {
namespace {

constexpr uint32_t bit(bool value, unsigned position) { return static_cast<uint32_t>(value) << position; }

/// Where the fields of `flat`, `global` and `scratch` start, among up to 96 bits.
struct AccessLayout {
  uint32_t prefix;
  uint8_t opcode;
  uint8_t segment;
  std::array<uint8_t, 2> policy;
  uint8_t returns;
  uint8_t offset;
  uint8_t address;
  uint8_t data;
  uint8_t base;
  uint8_t result;
  uint8_t has_address;  ///< Of `scratch`. 0 if `base` tells.
  uint8_t no_base;
};

struct Layout {
  uint32_t long_vector;
  uint32_t packed;
  uint8_t shared_opcode;
  uint8_t scalar_load_opcode;
  AccessLayout access;
};

// clang-format off
constexpr std::array<Layout, generation_count> layouts = {{
    // vop3      vop3p       ds  smem  prefix     op  seg policy    ret off adr data base result
    {0xd0000000, 0xd3800000, 17, 18,  {0xdc000000, 18, 14, {16, 25}, 16, 0,  32, 40,  48,  56, 13, 127}},
    {0xd4000000, 0xcc000000, 18, 18,  {0xdc000000, 18, 14, {16, 12}, 16, 0,  32, 40,  48,  56, 0,  125}},
    {0xd4000000, 0xcc000000, 18, 18,  {0xdc000000, 18, 16, {14, 13}, 14, 0,  32, 40,  48,  56, 55, 124}},
    {0xd4000000, 0xcc000000, 18, 13,  {0xec000000, 14, 24, {50, 51}, 52, 72, 64, 55,  0,   32, 49, 124}},
}};
// clang-format on

/// The source that says that a word of DPP follows, and that word's bits for all rows and banks, and for reading 0.
constexpr uint32_t dpp_source = 250;
constexpr uint32_t dpp_defaults = 0xff080000;

/// Encodes one instruction. The halves of a pair share the literal.
class Encoder {
 public:
  Encoder(const Instruction& instruction, const Architecture& architecture, std::optional<uint32_t>& literal)
      : instruction_(instruction),
        opcode_(info(instruction.opcode)),
        architecture_(architecture),
        generation_(architecture.generation),
        layout_(layouts[static_cast<size_t>(generation_)]),
        literal_(literal) {}

  void write(std::vector<uint32_t>& words) {
    auto write_both = [&](std::array<uint32_t, 2> both) {
      words.push_back(both[0]);
      words.push_back(both[1]);
    };
    const Form& form = opcode_.form(generation_);
    switch (form.exists() ? form.format : Format::pseudo) {
      case Format::pseudo: fail("has no encoding");
      case Format::sop1:
      case Format::sop2:
      case Format::sopk:
      case Format::sopc:
      case Format::sopp: words.push_back(scalar_word()); return;
      case Format::vop1:
      case Format::vop2:
      case Format::vopc:
        if (fits_short_form(instruction_, architecture_)) {
          words.push_back(short_vector_word(form.format));
          if (instruction_.has_dpp) words.push_back(dpp_defaults | offset(0, 9) << 8 | vector(operand(0)));
          return;
        }
        [[fallthrough]];
      case Format::vop3: write_both(long_vector_words()); return;
      case Format::vop3p: write_both(packed_words()); return;
      case Format::smem: write_both(scalar_memory_words()); return;
      case Format::ds: write_both(shared_words()); return;
      case Format::flat:
      case Format::global:
      case Format::scratch: write_access(words); return;
      case Format::buffer:
        if (opcode_.access != MemoryAccess::none) fail("has no encoding");
        write_both({0xe0000000 | number() << 18 | uint32_t{instruction_.policy} << 14, 0});
        return;
    }
  }

  /// The low 17 bits of `vop2` and `vopc`, and of each word of a pair.
  uint32_t short_sources() {
    if (const std::optional<size_t> position = fixed_literal_of(instruction_.opcode)) source(*position);
    return (opcode_.format == Format::vop1 ? 0 : vector(second_vector(instruction_)) << 9) |
           (instruction_.has_dpp ? dpp_source : source(0));
  }

  /// The result's number within its bank, or 0 without one.
  [[nodiscard]] uint32_t result() const {
    if (compares_into_exec(opcode_)) return reg::exec;
    if (instruction_.opcode == Opcode::v_accvgpr_write_b32) return offset(0, 8);
    return instruction_.result_count == 0 ? 0 : renumbered(instruction_.result_storage[0].reg, generation_) & 0xffU;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw InternalError(fmt::format("an instance of {} {}", opcode_.name, problem));
  }

  [[nodiscard]] uint32_t number() const { return opcode_.form(generation_).number; }
  [[nodiscard]] const Operand& operand(size_t position) const { return instruction_.operand_storage[position]; }

  /// 0 for an operand that the opcode does not have.
  uint32_t source(size_t position) {
    if (position >= opcode_.operand_count) return 0;
    if (instruction_.opcode == Opcode::v_accvgpr_read_b32) return reg::first_vector + offset(0, 8);
    const SourceField field = source_field(instruction_, position);
    if (field.code >= (is_vector_alu(opcode_.format) ? reg::in_memory : reg::first_vector)) {
      fail("has an operand that it cannot read");
    }
    // The assembler reads the constants of these two by rules of their own.
    const bool needs_register =
        instruction_.opcode == Opcode::v_pk_fmac_f16 || (opcode_.format == Format::vop3p && mixes_precisions(opcode_));
    if (needs_register && operand(position).is_constant()) fail("has a constant");
    if (field.is_literal()) {
      if (literal_ && *literal_ != field.literal) fail("has two literals");
      literal_ = field.literal;
    }
    return renumbered(field.code, generation_);
  }

  [[nodiscard]] uint32_t vector(const Operand& operand) const {
    if (!operand.is_vector()) fail("lacks a vector register");
    return operand.reg & 0xffU;
  }
  [[nodiscard]] uint32_t vector_at(size_t position) const {
    return position < opcode_.operand_count ? vector(operand(position)) : 0;
  }

  [[nodiscard]] uint32_t scalar_or_null(const Operand& operand) const {
    if (!operand.is_scalar() && !(operand.is_none() && architecture_.has_null)) fail("lacks a scalar register");
    return renumbered(operand.is_none() ? reg::null : operand.reg, generation_);
  }

  /// The low bits of `offset`, which must be at least `least` and fit in them.
  [[nodiscard]] uint32_t offset(int32_t least, unsigned bits) const {
    if (instruction_.offset < least || int64_t{instruction_.offset} - least >= int64_t{1} << bits) {
      fail("has an offset out of range");
    }
    return static_cast<uint32_t>(instruction_.offset) & ((1U << bits) - 1);
  }

  uint32_t scalar_word() {
    const uint32_t immediate = static_cast<uint16_t>(instruction_.offset);
    switch (opcode_.format) {
      case Format::sop1:
        return 0xbe800000 | result() << 16 | number() << 8 | (opcode_.operand_count == 0 ? offset(0, 8) : source(0));
      case Format::sop2: return 0x80000000 | number() << 23 | result() << 16 | source(1) << 8 | source(0);
      case Format::sopk: {
        if (instruction_.opcode == Opcode::s_setreg_imm32_b32) literal_ = operand(0).value;
        const uint32_t reg = opcode_.operand_count == 0 ? result() : scalar_or_null(operand(0));
        return 0xb0000000 | number() << 23 | reg << 16 | immediate;
      }
      case Format::sopc: return 0xbf000000 | number() << 16 | source(1) << 8 | source(0);
      default: return 0xbf800000 | number() << 16 | immediate;
    }
  }

  uint32_t short_vector_word(Format format) {
    if (format == Format::vop1) return 0x7e000000 | result() << 17 | number() << 9 | short_sources();
    if (format == Format::vop2) return number() << 25 | result() << 17 | short_sources();
    return 0x7c000000 | number() << 17 | short_sources();
  }

  uint32_t long_sources() {
    const uint32_t word = uint32_t{instruction_.negate} << 29 | source(2) << 18 | source(1) << 9 | source(0);
    if ((literal_ && !architecture_.has_long_literals) || instruction_.has_dpp) fail("does not fit its long form");
    return word;
  }

  std::array<uint32_t, 2> long_vector_words() {
    if (!opcode_.has_vop3) fail("does not fit its only encoding");
    if (opcode_.has_mask_result && instruction_.absolute != 0) fail("cannot take absolute values");
    if (opcode_.operand_count == 4 && operand(3).reg != reg::vcc) fail("needs its mask in VCC");
    const uint32_t middle =
        opcode_.has_mask_result ? scalar_or_null(instruction_.result_storage[1]) : instruction_.absolute;
    return {layout_.long_vector | uint32_t{opcode_.vop3_number(generation_)} << 16 | bit(instruction_.clamp, 15) |
                middle << 8 | result(),
            long_sources()};
  }

  std::array<uint32_t, 2> packed_words() {
    const uint32_t first = layout_.packed | number() << 16 | bit(instruction_.clamp, 15) | result();
    if (mixes_precisions(opcode_)) return {first | uint32_t{instruction_.absolute} << 8, long_sources()};
    if (instruction_.absolute != 0) fail("cannot take absolute values");
    // The result's high half comes from the operands' high halves, which are negated along with the low ones.
    return {first | 1U << 14 | uint32_t{instruction_.negate} << 8, 3U << 27 | long_sources()};
  }

  [[nodiscard]] std::array<uint32_t, 2> scalar_memory_words() const {
    const bool is_gfx9 = generation_ == Generation::gfx9;
    uint32_t first = (is_gfx9 ? 0xc0000000 : 0xf4000000) | number() << layout_.scalar_load_opcode | result() << 6;
    if (opcode_.operand_count == 0) return {first, 0};
    first |= scalar_or_null(operand(0)) >> 1;
    const uint32_t displacement = offset(0, 20);
    if (!is_gfx9) return {first, scalar_or_null(operand(1)) << 25 | displacement};
    // One bit says that the offset is a constant, and another that there is a register too.
    if (operand(1).is_none()) return {first | 1U << 17, displacement};
    if (displacement == 0) return {first, scalar_or_null(operand(1))};
    return {first | 1U << 17 | 1U << 14, scalar_or_null(operand(1)) << 25 | displacement};
  }

  [[nodiscard]] std::array<uint32_t, 2> shared_words() const {
    const auto at = [&](size_t position) { return vector_at(shared_position(instruction_, position, architecture_)); };
    return {0xd8000000 | number() << layout_.shared_opcode | offset(0, 16),
            result() << 24 | at(2) << 16 | at(1) << 8 | at(0)};
  }

  [[nodiscard]] uint32_t base_of_access(bool has_address) const {
    constexpr uint32_t no_address_at_all = 127;
    const Operand& base = operand(opcode_.operand_count);
    if (!base.is_none()) return scalar_or_null(base);
    if (opcode_.format == Format::flat && generation_ == Generation::gfx9) return 0;
    return has_address || layout_.access.has_address != 0 ? layout_.access.no_base : no_address_at_all;
  }

  void write_access(std::vector<uint32_t>& words) const {
    const AccessLayout& at = layout_.access;
    const Format format = opcode_.format;
    const bool is_scratch = format == Format::scratch;
    const bool has_address = !is_scratch || !operand(0).is_none();
    if (is_scratch && has_address && at.has_address == 0 && !operand(opcode_.operand_count).is_none())
      fail("has two addresses");
    std::array<uint32_t, 3> bits = {at.prefix};
    const auto put = [&](unsigned position, uint32_t value) { bits[position / 32] |= value << position % 32; };
    const auto width = static_cast<unsigned>(std::bit_width<uint32_t>(architecture_.largest_offset));
    put(at.opcode, number());
    put(at.segment, format == Format::global ? 2 : is_scratch ? 1 : 0);
    for (const unsigned index : {0, 1}) put(at.policy[index], instruction_.policy >> index & 1);
    put(at.returns, bit(returns_old_value(instruction_), 0));
    put(at.offset, format == Format::flat ? offset(0, width) : offset(-(1 << width), width + 1));
    put(at.address, has_address ? vector_at(0) : 0);
    put(at.data, vector_at(1));
    put(at.base, base_of_access(has_address));
    put(at.result, result());
    if (at.has_address != 0) put(at.has_address, bit(is_scratch && has_address, 0));
    words.insert(words.end(), bits.begin(), bits.begin() + (at.offset < 64 ? 2 : 3));
  }

  const Instruction& instruction_;
  const OpcodeInfo& opcode_;
  const Architecture& architecture_;
  Generation generation_;
  const Layout& layout_;
  std::optional<uint32_t>& literal_;
};

}  // namespace

void encode(const Instruction& instruction, const Architecture& architecture, std::vector<uint32_t>& words) {
  std::optional<uint32_t> literal;
  Encoder(instruction, architecture, literal).write(words);
  if (literal) words.push_back(*literal);
}

void encode_pair(const Instruction& first, const Instruction& second, const Architecture& architecture,
                 std::vector<uint32_t>& words) {
  std::optional<uint32_t> literal;
  Encoder x(first, architecture, literal);
  Encoder y(second, architecture, literal);
  words.push_back(0xc8000000 | *paired_number(first.opcode) << 22 | *paired_number(second.opcode) << 17 |
                  x.short_sources());
  // The second result's lowest bit is the opposite of the first's.
  words.push_back(x.result() << 24 | y.result() >> 1 << 17 | y.short_sources());
  if (literal) words.push_back(*literal);
}

}  // namespace heddle::amdgpu

#include "backend/amdhsa/syntax.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/amdhsa/forms.h"

namespace heddle::amdgpu {
namespace {

constexpr std::array<std::string_view, 9> inline_floats = {"0.5",  "-0.5", "1.0",  "-1.0",      "2.0",
                                                           "-2.0", "4.0",  "-4.0", "0.15915494"};
constexpr std::array without_immediate = {Opcode::s_code_end,
                                          Opcode::s_wait_idle,
                                          Opcode::s_endpgm,
                                          Opcode::s_endpgm_saved,
                                          Opcode::s_endpgm_ordered_ps_done,
                                          Opcode::s_wakeup,
                                          Opcode::s_icache_inv,
                                          Opcode::s_barrier,
                                          Opcode::s_set_gpr_idx_off};

std::string register_name(Register reg, unsigned size) {
  switch (reg) {
    case reg::vcc: return size == 1 ? "vcc_lo" : "vcc";
    case reg::vcc + 1: return "vcc_hi";
    case reg::exec: return size == 1 ? "exec_lo" : "exec";
    case reg::exec + 1: return "exec_hi";
    case reg::null: return "null";
    case reg::m0: return "m0";
    case reg::group_x:
    case reg::group_y_and_z: return fmt::format("ttmp{}", reg - reg::first_trap);
    case reg::shared_base: return "src_shared_base";
    case reg::private_base: return "src_private_base";
    default: break;
  }
  const char bank = reg >= reg::first_vector ? 'v' : 's';
  const unsigned first = reg % reg::first_vector;
  return size == 1 ? fmt::format("{}{}", bank, first) : fmt::format("{}[{}:{}]", bank, first, first + size - 1);
}

std::string register_or(const Operand& operand, std::string_view absent) {
  return operand.is_none() ? std::string(absent) : register_name(operand.reg, operand.size);
}

std::string constant_text(SourceField field, ValueKind kind) {
  if (field.is_literal()) {
    // The high half of a tiny double would be taken for an inline integer.
    const bool looks_inline = kind == ValueKind::f64 && field.literal <= 64;
    return looks_inline ? fmt::format("lit({:#x})", field.literal) : fmt::format("{:#x}", field.literal);
  }
  if (field.code == reg::null) return "null";
  if (field.code >= source::first_float) return std::string(inline_floats[field.code - source::first_float]);
  return std::to_string(field.code < source::minus_one ? field.code - source::zero
                                                       : source::minus_one - 1 - field.code);
}

std::string dpp_text(int32_t control) {
  if (control < dpp::row_shift_down)
    return fmt::format("quad_perm:[{},{},{},{}]", control & 3, control >> 2 & 3, control >> 4 & 3, control >> 6);
  constexpr std::array<std::string_view, 7> names = {"shl", "shr", "ror", "", "", "share", "xmask"};
  return fmt::format("row_{}:{}", names.at((control - dpp::row_shift_down) / 16), control % 16);
}

class Speller {
 public:
  Speller(const Instruction& instruction, const Architecture& architecture, std::string& text)
      : instruction_(instruction),
        opcode_(info(instruction.opcode)),
        architecture_(architecture),
        form_(architecture.form(instruction.opcode)),
        text_(text) {}

  void spell(std::string_view last) {
    text_ += form_.name;
    const Format format = form_.format;
    if (opcode_.has_vop3 && format != Format::vop3)
      text_ += instruction_.has_dpp ? "_dpp" : fits_short_form(instruction_, architecture_) ? "_e32" : "_e64";
    add_results();
    if (format == Format::sopk || format == Format::sopp) {
      add_immediate_form(last);
    } else if (format == Format::smem) {
      add_scalar_access();
    } else if (is_vector_memory(format)) {
      add_vector_access();
    } else {
      add_sources(last);
    }
  }

  void spell_half() {
    text_.append("v_dual_").append(form_.name.substr(2));
    add_results();
    for (size_t position = 0; position < opcode_.operand_count; ++position) {
      if (opcode_.operands[position] != ValueKind::mask) add(source_text(position));
    }
  }

 private:
  [[nodiscard]] const Operand& operand(size_t position) const { return instruction_.operand_storage[position]; }

  void add(std::string_view item) {
    text_.append(has_items_ ? ", " : " ").append(item);
    has_items_ = true;
  }

  void add_flag(bool is_set, std::string_view name) {
    if (is_set) text_.append(" ").append(name);
  }

  void add_named(std::string_view name, int32_t value) {
    if (value != 0) text_ += fmt::format(" {}:{}", name, value);
  }

  void add_results() {
    if (instruction_.opcode == Opcode::v_accvgpr_write_b32) add(fmt::format("a{}", instruction_.offset));
    if (instruction_.result_count == 0 || compares_into_exec(opcode_)) return;
    add(register_or(instruction_.result_storage[0], "null"));
    if (opcode_.has_mask_result) add(register_or(instruction_.result_storage[1], "null"));
  }

  [[nodiscard]] bool negates_halves() const { return opcode_.format == Format::vop3p && !mixes_precisions(opcode_); }

  [[nodiscard]] std::string source_text(size_t position) const {
    if (instruction_.opcode == Opcode::v_accvgpr_read_b32) return fmt::format("a{}", instruction_.offset);
    const Operand& source = operand(position);
    std::string text = source.is_register()
                           ? register_name(source.reg, source.size)
                           : constant_text(source_field(instruction_, position), opcode_.operands[position]);
    if ((instruction_.absolute >> position & 1) != 0) text = fmt::format("|{}|", text);
    if ((instruction_.negate >> position & 1) == 0 || negates_halves()) return text;
    return source.is_register() ? '-' + text : fmt::format("neg({})", text);
  }

  void add_sources(std::string_view last) {
    // A fourth operand is VCC, and is not written.
    const size_t count = std::min<size_t>(opcode_.operand_count, 3);
    for (size_t position = 0; position < count; ++position) {
      add(position + 1 == count && !last.empty() ? std::string(last) : source_text(position));
    }
    if (opcode_.name.starts_with("s_sendmsg_rtn")) add(std::to_string(instruction_.offset));
    if (negates_halves() && instruction_.negate != 0) {
      std::string bits;
      for (size_t position = 0; position < count; ++position) {
        bits += fmt::format("{}{}", position == 0 ? "" : ",", instruction_.negate >> position & 1);
      }
      text_ += fmt::format(" neg_lo:[{0}] neg_hi:[{0}]", bits);
    }
    add_flag(instruction_.clamp, "clamp");
    if (instruction_.has_dpp)
      text_ += fmt::format(" {} row_mask:0xf bank_mask:0xf bound_ctrl:1", dpp_text(instruction_.offset));
  }

  /// False if the counters do not tell the whole of the immediate.
  bool add_counts() {
    int32_t rebuilt = architecture_.idle_wait;
    std::string counts;
    for (const Counter& counter : architecture_.counters) {
      const uint8_t count = counter.count_in(instruction_.offset);
      if (counter.wait != Opcode::s_waitcnt || count == counter.largest()) continue;
      counts += fmt::format(" {}({})", counter.name, count);
      rebuilt = counter.with_count(rebuilt, count);
    }
    if (counts.empty() || rebuilt != instruction_.offset) return false;
    text_ += counts;
    return true;
  }

  void add_immediate_form(std::string_view last) {
    const Opcode opcode = instruction_.opcode;
    if (std::ranges::find(without_immediate, opcode) != without_immediate.end()) return;
    if (opcode == Opcode::s_waitcnt && add_counts()) return;
    const bool has_operand = opcode_.operand_count != 0;
    if (has_operand && opcode != Opcode::s_setreg_b32) add(register_or(operand(0), "null"));
    add(last.empty() ? fmt::format("{:#x}", static_cast<uint16_t>(instruction_.offset)) : last);
    if (opcode == Opcode::s_setreg_b32) add(register_or(operand(0), "null"));
    if (opcode == Opcode::s_setreg_imm32_b32) add(std::to_string(operand(0).value));
  }

  void add_scalar_access() {
    if (opcode_.operand_count == 0) return;
    add(register_or(operand(0), "null"));
    if (operand(1).is_none()) {
      add(fmt::format("{:#x}", instruction_.offset));
    } else {
      add(register_or(operand(1), "null"));
      add_named("offset", instruction_.offset);
    }
  }

  void add_vector_access() {
    const bool has_scalar_address =
        (opcode_.format == Format::global || opcode_.format == Format::scratch) && opcode_.operand_count != 0;
    for (size_t position = 0; position < opcode_.operand_count + static_cast<size_t>(has_scalar_address); ++position) {
      add(register_or(operand(shared_position(instruction_, position, architecture_)), "off"));
    }
    if (opcode_.name.find("_2addr_") == std::string_view::npos) {
      add_named("offset", instruction_.offset);
    } else {
      add_named("offset0", instruction_.offset & 0xff);
      add_named("offset1", instruction_.offset >> 8);
    }
    if (opcode_.format == Format::ds) return;
    add_flag(returns_old_value(instruction_), architecture_.memory.returning_name);
    add_flag(instruction_.policy != 0, architecture_.memory.policy_names[instruction_.policy]);
  }

  const Instruction& instruction_;
  const OpcodeInfo& opcode_;
  const Architecture& architecture_;
  const Form& form_;
  std::string& text_;
  bool has_items_ = false;
};

}  // namespace

void spell(const Instruction& instruction, const Architecture& architecture, std::string& text, std::string_view last) {
  Speller(instruction, architecture, text).spell(last);
}

void spell_pair(const Instruction& first, const Instruction& second, const Architecture& architecture,
                std::string& text) {
  Speller(first, architecture, text).spell_half();
  text += " :: ";
  Speller(second, architecture, text).spell_half();
}

}  // namespace heddle::amdgpu

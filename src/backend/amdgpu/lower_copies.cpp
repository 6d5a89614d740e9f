// Orders each group of simultaneous copies so that nothing is overwritten before it is read. What is then left are
// cycles: those of vector registers are swapped, and any other is opened by parking one value.
#include <algorithm>

#include "backend/amdgpu/passes.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

struct Move {
  Operand to;
  Operand from;
};

bool is_spilled(const Operand& operand) { return operand.is_register() && operand.reg >= reg::in_memory; }

class CopyLowering {
 public:
  CopyLowering(MachineFunction& function, SpillArea& area)
      : architecture_(function.architecture()),
        wave_size_(function.wave_size()),
        spare_(Operand::fixed(architecture_.spare_scalars, 2)),
        usage_(function.usage),
        area_(area),
        allocated_slots_(area.vector_slots) {}

  void lower(MachineBlock& block) {
    code_.clear();
    for (const Instruction& instruction : block.code) {
      if (instruction.opcode == p_copy) {
        const Move move = {instruction.result_storage[0], instruction.operand_storage[0]};
        if (!move.from.is_none() && move.from.reg != move.to.reg) moves_.push_back(move);
        if (!instruction.joins_next) flush();
      } else if (instruction.opcode == v_div_fmas_f32 || instruction.opcode == v_div_fmas_f64) {
        with_mask_in_vcc(instruction);
      } else if (instruction.opcode != p_entry) {
        code_.push_back(instruction);
      }
    }
    std::swap(block.code, code_);
  }

 private:
  void emit(Opcode opcode, std::initializer_list<Operand> results, std::initializer_list<Operand> operands,
            int32_t offset = 0) {
    code_.emplace_back(opcode, results, operands, offset);
  }

  /// VCC is saved whether or not it is live: `tidy` removes what is not needed.
  void with_mask_in_vcc(Instruction instruction) {
    Operand& mask = instruction.operands().back();
    const Operand vcc = Operand::fixed(reg::vcc, mask.size);
    if (mask.reg == reg::vcc) {
      code_.push_back(instruction);
      return;
    }
    const Operand saved = spare_.part(0, mask.size);
    const Opcode move = mask.size == 1 ? s_mov_b32 : s_mov_b64;
    emit(move, {saved}, {vcc});
    emit(move, {vcc}, {std::exchange(mask, vcc)});
    code_.push_back(instruction);
    emit(move, {vcc}, {saved});
  }

  /// One of the two slots after those that allocation gave out.
  Operand spare_slot(uint32_t which) {
    area_.vector_slots = std::max(area_.vector_slots, allocated_slots_ + which + 1);
    return Operand::fixed(reg::in_memory + allocated_slots_ + which);
  }

  void access_slot(Operand slot, Operand vector, bool stores) {
    const uint32_t number = slot.reg - reg::in_memory;
    if (number < area_.accumulators) {
      usage_.accumulation_registers = std::max(usage_.accumulation_registers, number + 1);
      const auto index = static_cast<int32_t>(number);
      stores ? emit(v_accvgpr_write_b32, {}, {vector}, index) : emit(v_accvgpr_read_b32, {vector}, {{}}, index);
      return;
    }
    const uint32_t position = area_.first_byte + 4 * (number - area_.accumulators);
    const uint32_t far = position & ~architecture_.largest_offset;
    const Operand base = far == 0 ? area_.stack_pointer : spare_.part(0);
    if (far != 0) emit(s_mov_b32, {base}, {Operand::constant(far)});
    const auto offset = static_cast<int32_t>(position - far);
    if (stores) {
      emit(scratch_store_b32, {}, {{}, vector, base}, offset);
    } else {
      emit(scratch_load_b32, {vector}, {{}, base}, offset);
    }
    (stores ? usage_.spill_store_bytes : usage_.spill_load_bytes) += 4;
  }

  void move_vector(Operand to, Operand from) {
    if (!is_spilled(to)) {
      is_spilled(from) ? access_slot(from, to, false) : emit(v_mov_b32, {to}, {from});
    } else if (from.is_vector() && !is_spilled(from)) {
      access_slot(to, from, true);
    } else {
      const Operand borrowed = Operand::fixed(reg::first_vector + area_.free_vector);
      access_slot(spare_slot(0), borrowed, true);
      move_vector(borrowed, from);
      access_slot(to, borrowed, true);
      access_slot(spare_slot(0), borrowed, false);
    }
  }

  [[nodiscard]] std::pair<Operand, Operand> register_and_lane(Operand slot) const {
    const uint32_t lane = area_.first_lane + slot.reg - reg::in_memory;
    return {Operand::fixed(reg::first_vector + lane / wave_size_), Operand::constant(lane % wave_size_)};
  }

  void move_scalar(Operand to, Operand from) {
    if (is_spilled(from)) {
      const auto [holder, lane] = register_and_lane(from);
      from = is_spilled(to) ? spare_.part(1) : to;
      emit(v_readlane_b32, {from}, {holder, lane});
    } else if (!is_spilled(to)) {
      emit(s_mov_b32, {to}, {from});
    } else if (from.is_literal() && !architecture_.has_long_literals) {
      emit(s_mov_b32, {spare_.part(1)}, {std::exchange(from, spare_.part(1))});
    }
    if (!is_spilled(to)) return;
    const auto [holder, lane] = register_and_lane(to);
    emit(v_writelane_b32, {holder}, {from, lane});
  }

  void emit_move(const Move& move) {
    move.to.is_vector() ? move_vector(move.to, move.from) : move_scalar(move.to, move.from);
  }

  /// Emits the moves whose targets nothing else reads, and returns whether there were any.
  bool emit_ready_moves() {
    return std::erase_if(moves_, [&](const Move& move) {
             if (move.to.reg == move.from.reg) return true;
             if (readers_[move.to.reg] != 0) return false;
             emit_move(move);
             if (move.from.is_register()) --readers_[move.from.reg];
             return true;
           }) != 0;
  }

  /// Frees the target of the last move, which one other move reads.
  void open_cycle() {
    Move& last = moves_.back();
    Move& reader = *std::ranges::find(moves_, last.to.reg, [](const Move& move) { return move.from.reg; });
    --readers_[last.to.reg];
    if (last.to.is_vector() && !is_spilled(last.to) && !is_spilled(last.from)) {
      emit(v_swap_b32, {last.to}, {last.from});
      reader.from = last.from;
      if (reader.from.reg == reader.to.reg) --readers_[reader.from.reg];
      moves_.pop_back();
      return;
    }
    reader.from = last.to.is_vector() ? spare_slot(1) : spare_.part(0);
    ++readers_[reader.from.reg];
    emit_move({reader.from, last.to});
  }

  void flush() {
    if (moves_.size() == 1) {
      emit_move(moves_.front());
      moves_.clear();
    }
    for (const Move& move : moves_) {
      const size_t highest = std::max<size_t>(move.to.reg, move.from.is_register() ? move.from.reg : 0);
      readers_.resize(std::max({readers_.size(), highest + 1, size_t{reg::in_memory} + allocated_slots_ + 2}));
      if (move.from.is_register()) ++readers_[move.from.reg];
    }
    while (!moves_.empty()) {
      if (!emit_ready_moves()) open_cycle();
    }
  }

  const Architecture& architecture_;
  uint32_t wave_size_;
  Operand spare_;
  Usage& usage_;
  SpillArea& area_;
  uint32_t allocated_slots_;
  std::vector<Instruction> code_;
  std::vector<Move> moves_;
  std::vector<uint32_t> readers_;  ///< By register or slot: the moves that have yet to read it.
};

}  // namespace

void lower_copies(MachineFunction& function, SpillArea& area) {
  CopyLowering lowering(function, area);
  for (MachineBlock& block : function.blocks) lowering.lower(block);
}

}  // namespace heddle::amdgpu

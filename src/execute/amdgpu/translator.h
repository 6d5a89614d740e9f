// Turns one instruction into steps.
#pragma once

#include <stdexcept>
#include <vector>

#include "execute/amdgpu/code_object.h"
#include "execute/amdgpu/steps.h"

namespace heddle::emulator {

/// Why an instruction cannot be run.
class Refusal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// What the meaning of an instruction depends on.
struct Setting {
  Generation generation = Generation::gfx11;
  uint32_t wave_size = 32;
  uint32_t vector_registers = 0;
  uint32_t scalar_registers = 0;
  uint32_t mode = 0;  ///< The MODE register.
  uint64_t image_address = 0;
  uint32_t next_offset = 0;  ///< Of the instruction after it.
};

/// Where `Setting::mode` says which operands of a move M0 is added to, between `s_set_gpr_idx_on` and `_off`.
inline constexpr unsigned indexing_mode = 12;

class Translator {
 public:
  Translator(const Setting& setting, Site& site, std::vector<Step>& steps)
      : setting_(setting), site_(site), steps_(steps) {}

  /// Appends the steps and fills in the site. Returns whether the instruction ends a block, as it does if it may change
  /// the address, the mode or EXEC. Throws `Refusal`.
  bool translate(const Decoded& decoded);

 private:
  /// How an operand of a vector instruction is read.
  struct Reading {
    Register source = source::absent;
    ValueKind kind = ValueKind::b32;
    bool is_high = false;  ///< Of a 16-bit one.
    bool negates = false;
    bool is_absolute = false;
    bool is_shuffled = false;
    Part part;
  };

  /// A result that is copied to its register last, since the rest of the instruction reads the old value.
  struct Deferred {
    Slot from;
    Slot to;
    bool is_vector;
  };

  // translator.cpp
  void translate_half(const Instruction& instruction);
  /// The reference lasts until the next step is added.
  Step& add(Handler run);
  Slot new_vector() { return next_vector_++; }
  Slot new_scalar() { return next_scalar_++; }
  [[nodiscard]] Slot active() const { return enabled_.value_or(reg::exec + half_); }
  [[nodiscard]] unsigned size_of(ValueKind kind) const { return register_count(kind, setting_.wave_size); }
  [[nodiscard]] Pair whole_mask(Register first) const;
  [[noreturn]] static void refuse(std::string_view what = "this instruction");
  /// These check the registers and record their use.
  Slot use_vectors(Register first, unsigned count, bool writes);
  Slot use_scalars(Register first, unsigned count, bool writes);
  Pair vector_pair(Register first, unsigned count, bool writes = false);
  Pair scalar_result(Register first, unsigned count);
  Pair scalar_source(Register source, ValueKind kind);
  Pair scalar_constant(uint64_t bits);
  Slot vector_constant(uint32_t bits);
  /// The value of an operand that is not a register.
  [[nodiscard]] uint64_t constant_value(Register source, ValueKind kind) const;
  /// A kernel's result, in new temporaries.
  Pair apply(Kernel kernel, std::initializer_list<Pair> sources, unsigned words = 1);
  Pair apply(Opcode opcode, std::initializer_list<Pair> sources);
  Step& add_kernel(Kernel kernel, std::span<const Pair> sources, Pair result, Slot flag = slot::unused);
  void move_vector(Slot from, Slot to);
  Step& add_scalar(Opcode opcode, Pair a, Pair b, Pair result);

  // translate_scalar.cpp
  void translate_scalar();
  bool translate_control();
  bool translate_register_access();
  void translate_wait();
  void translate_barrier_half();
  void translate_exec_update();
  void add_branch(Handler run, Pair condition);
  void add_mode_change(Pair value, unsigned first, unsigned count);

  // translate_vector.cpp
  void translate_vector();
  void translate_packed();
  void translate_packed_singles();
  void translate_mixed();
  void translate_scalar_float();
  void write_part(Slot value);
  Pair fetch(Register source, ValueKind kind);
  Pair operand(const Reading& reading);
  [[nodiscard]] Reading reading_of(unsigned index) const;
  Pair change_sign(Pair value, const Reading& reading);
  [[nodiscard]] bool flushes(ValueKind kind, bool is_result) const;
  Pair flush(Pair value, ValueKind kind);
  [[nodiscard]] uint32_t rounding() const;
  [[nodiscard]] Kernel kernel() const;
  void compute(std::span<const Pair> operands, Pair result, Slot flag = slot::unused);
  /// Clamps, rounds and flushes.
  Pair finish(Pair value, ValueKind kind);
  void write_result(Pair value, Pair registers);
  void write_half(Slot value, bool is_high);
  void write_mask(Slot flags, Register first);

  // translate_lanes.cpp
  bool translate_cross_lane();
  void translate_swap();
  void translate_lane_access();
  void translate_row_permutation();
  void translate_indexed_move(uint32_t roles);
  void translate_lane_exchange();
  Slot shuffle(Slot value);
  Slot gather(Slot value, Slot lanes, Slot otherwise, bool reads_inactive);
  Slot choose_lanes(Handler run, uint32_t pattern, Pair source = {});

  // translate_memory.cpp
  void translate_scalar_load();
  void translate_cache_control();
  void translate_access();
  void find_address(Step& step);
  [[nodiscard]] unsigned counter_of_stores() const {
    return setting_.generation == Generation::gfx9 ? counter::loads : counter::stores;
  }
  void translate_two_addresses(Step step);
  void translate_atomic(Step step, bool returns);
  Slot loaded(unsigned count);

  Setting setting_;
  Site& site_;
  std::vector<Step>& steps_;
  const Instruction* instruction_ = nullptr;
  uint8_t half_ = 0;
  std::optional<Slot> enabled_;  ///< The scalar with the active lanes, where that is not EXEC.
  Slot next_vector_ = slot::first_temporary_vector;
  Slot next_scalar_ = slot::first_temporary_scalar;
  absl::InlinedVector<Deferred, 2> deferred_;
  bool defers_result_ = false;
  bool ends_block_ = false;
};

}  // namespace heddle::emulator

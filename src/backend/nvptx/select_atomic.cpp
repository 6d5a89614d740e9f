// Atomic updates. One that the chip lacks becomes a compare-and-swap loop, on the enclosing word if it is narrow, and
// one on a thread's own memory becomes a load and a store.

#include "backend/nvptx/ordering.h"
#include "backend/nvptx/select.h"
#include "backend/nvptx/spelling.h"

namespace heddle::nvptx {
namespace {

class AtomicWriter {
 public:
  AtomicWriter(Code& code, Value instruction)
      : code_(code),
        instruction_(instruction),
        address_(code.function.operand(instruction, 0)),
        access_(code.function[instruction].access()),
        type_(code.function.type(instruction)),
        word_(type_ < Type::b32 ? Type::b32 : type_),
        space_(space_of(code.function.type(address_))),
        is_exchange_(code.function.op(instruction) == Op::compare_exchange),
        result_(code.registers[instruction]) {}

  void write() {
    if (space_ == Space::local) {
      write_private();
      return;
    }
    if (!is_shared_between_threads(space_)) {
      code_.unit.refuse(code_.function.location(instruction_), "an atomic update of memory that is read-only");
    }
    write_fence_before(code_, access_);
    if (!is_native()) {
      write_loop();
    } else if (is_exchange_) {
      write_atom(".cas", bits_type(type_), {result_, code_.use_address(address_), operand(1), operand(2)});
    } else {
      const Operand value = access_.atomic == AtomicOp::fadd ? code_.use_float(this->value()) : operand(1);
      write_atom(name(), operation_type(), {result_, code_.use_address(address_), value});
    }
    write_fence_after(code_, access_);
  }

 private:
  [[nodiscard]] Value value() const { return code_.function.operand(instruction_, 1); }
  Operand operand(size_t position) { return code_.operand(instruction_, position); }
  [[nodiscard]] bool is_signed() const {
    return !is_exchange_ && (access_.atomic == AtomicOp::min_s || access_.atomic == AtomicOp::max_s);
  }

  [[nodiscard]] bool is_native() const {
    if (type_ != Type::b64) return type_ == Type::b32;
    if (is_exchange_) return true;
    switch (access_.atomic) {
      case AtomicOp::exchange:
      case AtomicOp::add: return true;
      case AtomicOp::increment:
      case AtomicOp::decrement: return false;
      case AtomicOp::fadd: return code_.has(Feature::double_atomic_add);
      default: return code_.has(Feature::wide_atomic_logic);
    }
  }

  [[nodiscard]] std::string_view name() const {
    constexpr std::array<std::string_view, 12> names = {".exch", ".add", ".and", ".or",  ".xor", ".min",
                                                        ".min",  ".max", ".max", ".inc", ".dec", ".add"};
    return names[static_cast<size_t>(access_.atomic)];
  }

  [[nodiscard]] std::string_view operation_type() const {
    switch (access_.atomic) {
      case AtomicOp::exchange:
      case AtomicOp::bit_and:
      case AtomicOp::bit_or:
      case AtomicOp::bit_xor: return bits_type(word_);
      case AtomicOp::fadd: return float_type(word_);
      default: return integer_type(word_, is_signed());
    }
  }

  void write_atom(std::string_view operation, std::string_view type, std::initializer_list<Operand> operands) {
    const bool is_ordered = access_.ordering != Ordering::none;
    code_.emit(
        {"atom", is_ordered && code_.has(Feature::memory_model) ? ordering_suffix(access_.ordering, true, true) : "",
         is_ordered && code_.has(Feature::scoped_atomics) ? scope_suffix(code_, access_.scope) : "",
         space_suffix(space_), operation, type},
        operands);
  }

  template <typename... Sources>
  Operand compute(Mnemonic mnemonic, const Sources&... sources) {
    return code_.compute(bank_of(word_), mnemonic, sources...);
  }
  Operand compare(std::string_view relation, const Operand& left, const Operand& right) {
    return code_.compute(Bank::pred, {"setp", relation, unsigned_type(word_)}, left, right);
  }
  Operand choose(const Operand& predicate, const Operand& yes, const Operand& no) {
    return compute({"selp", bits_type(word_)}, yes, no, predicate);
  }

  /// A narrow value, extended as the update compares it.
  Operand extended(const Operand& narrow) {
    if (type_ == word_) return narrow;
    return compute({"cvt", integer_type(word_, is_signed()), integer_type(type_, is_signed())}, narrow);
  }

  Operand float_sum(const Operand& old) {
    const Operand addend = code_.use_float(value());
    if (type_ != Type::b16) return compute({"add.rn", float_type(type_)}, old, addend);
    const Operand left = compute({"cvt.f32.f16"}, code_.compute(Bank::b16, {"cvt.u16.u32"}, old));
    const Operand sum = compute({"add.rn.f32"}, left, compute({"cvt.f32.f16"}, addend));
    return compute({"cvt.u32.u16"}, code_.compute(Bank::b16, {"cvt.rn.f16.f32"}, sum));
  }

  /// What memory is to hold, given that it held `result_`.
  Operand updated() {
    if (!is_exchange_ && access_.atomic == AtomicOp::fadd) return float_sum(result_);
    const Operand old = extended(result_);
    const Operand given = extended(code_.use_register(value()));
    if (is_exchange_) {
      const Operand desired = operand(2);
      return choose(compare(".eq", old, given), desired, old);
    }
    if (access_.atomic == AtomicOp::exchange) return given;
    if (access_.atomic != AtomicOp::increment && access_.atomic != AtomicOp::decrement) {
      return compute({name().substr(1), operation_type()}, old, given);
    }
    const bool counts_up = access_.atomic == AtomicOp::increment;
    const Operand next = compute({"add", signed_type(word_)}, old, integer(counts_up ? 1 : -1));
    // Counting down from 0 gives the largest number, which is not below the limit either.
    if (counts_up) return choose(compare(".lt", old, given), next, integer(0));
    return compute({"min", unsigned_type(word_)}, next, given);
  }

  void write_private() {
    const Operand place = code_.use_address(address_);
    code_.emit({"ld.local", unsigned_type(type_)}, {result_, place});
    code_.emit({"st.local", unsigned_type(type_)}, {place, updated()});
  }

  void write_loop() {
    const bool is_narrow = type_ != word_;
    const Operand width = integer(width_of(type_));
    Operand pointer = code_.use_register(address_);
    Operand position;
    if (is_narrow) {
      const Operand byte = compute({"and.b32"}, compute({"cvt.u32.u64"}, pointer), integer(3));
      position = compute({"shl.b32"}, byte, integer(3));
      pointer = code_.compute(Bank::b64, {"and.b64"}, pointer, integer(-4));
    }
    const Operand seen = compute({"ld.volatile", space_suffix(space_), bits_type(word_)}, pointer.at(0));

    const Operand retry = code_.new_label();
    code_.place_label(retry);
    const Operand expected = is_narrow ? code_.registers.temporary(Bank::b32) : result_;
    code_.emit({"mov", bits_type(word_)}, {expected, seen});
    if (is_narrow) code_.emit({"shr.u32"}, {result_, expected, position});
    Operand desired = updated();
    if (is_narrow) desired = compute({"bfi.b32"}, desired, expected, position, width);
    write_atom(".cas", bits_type(word_), {seen, pointer.at(0), expected, desired});
    code_.branch_if(compare(".ne", seen, expected), false, retry);
  }

  Code& code_;
  Value instruction_;
  Value address_;
  Access access_;
  Type type_;
  Type word_;  ///< The type of the registers.
  Space space_;
  bool is_exchange_;  ///< A `compare_exchange`.
  Operand result_;
};

}  // namespace

void select_atomic(Code& code, Value instruction) { AtomicWriter(code, instruction).write(); }

}  // namespace heddle::nvptx

// Has the caller make the copy of a large argument that is passed by value to a function that is not inlined, and that
// would keep it in local memory. The callee gets the copy's address, marked `restrict`. So `constant-tables` can remove
// first the callee's own copy and then, where the argument is a kernel's or a constant, the caller's.
#include <algorithm>

#include "analysis/memory_classes.h"
#include "transform/call_graph.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint32_t smallest_size = 32;

/// Either an aggregate, or an address from which the callee only copies before it does anything else.
struct ByValue {
  size_t index = 0;  ///< Among the declared parameters.
  size_t first = 0;  ///< The position of its first value.
  uint32_t size = 0;
  uint32_t alignment = 1;
};

/// The instructions at the start of a function that touch no memory but to fill its slots.
std::span<const Value> prologue_of(const Function& function) {
  const ValueList& body = function.blocks[entry_block].body;
  return {body.begin(), std::ranges::find_if(body, [&](Value value) {
            const bool fills_slot =
                (is_plain(function, value, Op::store) || is_plain(function, value, Op::copy)) &&
                function.op(split_address(function, function.operand(value, 0)).base) == Op::slot_address;
            return function.has_side_effects(value) && !fills_slot;
          })};
}

class Prologue {
 public:
  explicit Prologue(const Function& function)
      : function_(function),
        instructions_(prologue_of(function)),
        uses_(count_uses(function)),
        is_stored_(function.value_count()) {
    for (const Value value : instructions_) {
      if (function.op(value) != Op::store) continue;
      for (const Value stored : function.operands(value)) is_stored_[stored] = 1;
    }
  }

  [[nodiscard]] std::optional<ByValue> find() const {
    const std::span<const Value> values = function_.blocks[entry_block].parameters;
    ByValue next;
    for (const Parameter& declared : function_.signature.parameters) {
      const auto stored = std::ranges::count_if(values.subspan(next.first, declared.value_count()),
                                                [&](Value value) { return is_stored_[value] != 0; });
      if (declared.aggregate_size != 0 && stored * size_of(declared.type) >= smallest_size) {
        next.size = declared.aggregate_size;
        next.alignment = std::max(declared.alignment, size_of(declared.type));
        return next;
      }
      if (declared.type == Type::generic_address && !declared.is_restrict && is_only_copied(values[next.first], next))
        return next;
      next = {.index = next.index + 1, .first = next.first + declared.value_count()};
    }
    return {};
  }

 private:
  /// Also finds the size and the alignment. The copies must be in order and leave no gap.
  bool is_only_copied(Value address, ByValue& found) const {
    const auto starts_here = [&](Value value) { return split_address(function_, value).base == address; };
    int64_t unexplained = uses_[address];
    for (const Value value : instructions_) {
      const Op op = function_.op(value);
      if (op == Op::offset && starts_here(value)) unexplained += int64_t{uses_[value]} - 1;
      if (op != Op::load && op != Op::copy) continue;
      const SplitAddress source = split_address(function_, function_.operand(value, op == Op::copy ? 1 : 0));
      if (source.base != address) continue;
      const bool fills_slot =
          op == Op::load ? is_stored_[value] != 0 : function_.is_constant(function_.operand(value, 2));
      if (!fills_slot || source.offset != found.size) return false;
      const Access access = function_[value].access();
      if (found.size == 0) found.alignment = op == Op::load ? access.alignment : access.source_alignment;
      found.size += op == Op::load ? access_size(function_, value) : function_.bits(function_.operand(value, 2));
      --unexplained;
    }
    return unexplained == 0 && found.size >= smallest_size;
  }

  const Function& function_;
  std::span<const Value> instructions_;
  IdVector<Value, uint32_t> uses_;
  IdVector<Value, uint8_t> is_stored_;
};

Access access_at(const ByValue& argument, size_t offset) {
  return {.alignment = alignment_after(argument.alignment, offset)};
}

void copy_before_calls(Function& caller, FunctionId callee, const Signature& signature, const Parameter& declared,
                       const ByValue& argument) {
  const auto calls_it = [&](const Instruction& call) {
    return call.op == Op::call && call.immediate() == callee.index;
  };
  if (std::ranges::none_of(caller.instructions(), calls_it)) return;
  Rewriter rewriter(caller);
  rewriter.run([&](Value call) {
    if (!calls_it(caller[call])) return false;
    ValueList arguments(caller.operands(call).begin(), caller.operands(call).end());
    const auto given = arguments.begin() + argument.first;
    const Value copy = caller.slot_address(
        caller.slots.add({.size = argument.size, .alignment = argument.alignment, .name = declared.name}));
    if (declared.aggregate_size == 0) {
      const Access access{.alignment = argument.alignment, .source_alignment = argument.alignment};
      rewriter.emit(Op::copy, Type::none, {copy, *given, rewriter.b64(argument.size)}, 0, access.encode());
    }
    for (size_t offset = 0; offset < declared.aggregate_size; offset += size_of(declared.type))
      rewriter.store(rewriter.offset(copy, offset), given[offset / size_of(declared.type)],
                     access_at(argument, offset));
    *given = rewriter.cast_space(copy, Space::generic);
    arguments.erase(given + 1, given + declared.value_count());
    const Value made = rewriter.call(callee, signature, arguments);
    for (const Value result : caller.results(call)) rewriter.replace(result, made.plus(result.index - call.index));
    return true;
  });
}

void load_on_entry(Function& function, const Parameter& declared, const ByValue& argument) {
  Replacements replacements(function);
  Builder builder(function, entry_block);
  const Value address = function.create({.op = Op::parameter, .type = Type::generic_address}, {});
  Block& entry = function.blocks[entry_block];
  const ValueList body = std::exchange(entry.body, {});
  const auto given = entry.parameters.begin() + argument.first;
  for (size_t offset = 0; offset < declared.aggregate_size; offset += size_of(declared.type)) {
    replacements.add(given[offset / size_of(declared.type)],
                     builder.load(declared.type, builder.offset(address, offset), access_at(argument, offset)));
  }
  entry.body.insert(entry.body.end(), body.begin(), body.end());
  *given = address;
  entry.parameters.erase(given + 1, given + declared.value_count());
  replacements.apply(function);
}

}  // namespace

bool keeps_argument_in_memory(Module& /*module*/, Function& function) {
  const Signature& signature = function.signature;
  return !signature.is_kernel && signature.linkage == Linkage::internal && signature.inlining != Inlining::always &&
         !function.slots.empty() && Prologue(function).find();
}

bool pass_by_reference(Module& module, Function& function) {
  const FunctionId id(&function - &*module.functions.begin());
  if (addresses_taken(module)[id] != 0) return false;
  while (const std::optional<ByValue> argument = Prologue(function).find()) {
    Parameter& parameter = function.signature.parameters[argument->index];
    const Parameter declared = parameter;
    parameter = {
        .name = declared.name, .type = Type::generic_address, .alignment = argument->alignment, .is_restrict = true};
    if (declared.aggregate_size != 0) load_on_entry(function, declared, *argument);
    for (Function& caller : module.functions) copy_before_calls(caller, id, function.signature, declared, *argument);
  }
  return true;
}

}  // namespace heddle

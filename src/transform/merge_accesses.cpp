// Merges scalar loads, and scalar stores, of adjacent bytes in one block into vector accesses where the alignment
// allows.
//
// Accesses with one base and type gather in a run, which ends at the first instruction that they may not be moved past.
// Loads then move up to the first of their vector, and stores down to the last.
#include <algorithm>

#include "analysis/memory_classes.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint32_t widest_access = 16;
constexpr size_t open_run_limit = 16;
constexpr size_t run_length_limit = 64;
/// Moving an access further than this many instructions would hold a register for too long.
constexpr uint32_t distance_limit = 100;

struct Member {
  Value access;
  int64_t offset;
  uint32_t position;
};

struct Run {
  Op op;
  Type type;
  Value base;
  uint32_t attributes;  ///< All but the alignment.
  std::vector<Member> members;
};

class Merging {
 public:
  Merging(const Module& module, Function& function)
      : function_(function), provenance_(module, function), vector_of_(function.value_count()) {}

  bool run() {
    for (const Block& block : function_.blocks) {
      uint32_t position = 0;
      for (const Value instruction : block.body) {
        if (!has(function_.op(instruction), trait::movable)) visit(instruction, position);
        ++position;
      }
      close_runs([](const Run&) { return true; });
    }
    Rewriter rewriter(function_);
    return !vectors_.empty() && rewriter.run([&](Value instruction) {
      if (!vector_of_[instruction]) return false;
      const Vector& vector = vectors_[vector_of_[instruction]];
      if (instruction == vector.place) emit(rewriter, vector, instruction);
      return true;
    });
  }

 private:
  struct Vector {
    std::vector<Member> members;
    Value place;
  };

  template <typename Test>
  void close_runs(const Test& test) {
    std::erase_if(open_, [&](Run& run) {
      if (!test(run)) return false;
      form_vectors(run);
      return true;
    });
  }

  void visit(Value instruction, uint32_t position) {
    const Op op = function_.op(instruction);
    if (!is_plain(function_, instruction, Op::load) && !is_plain(function_, instruction, Op::store)) {
      close_runs([](const Run&) { return true; });
      return;
    }
    const SplitAddress place = split_address(function_, function_.operand(instruction, 0));
    const Type type = function_.type(op == Op::load ? instruction : function_.operand(instruction, 1));
    Access attributes = function_[instruction].access();
    attributes.alignment = 1;
    const bool is_scalar = access_size(function_, instruction) == size_of(type);
    const auto accepts = [&](const Run& run) {
      return is_scalar && run.op == op && run.type == type && run.base == place.base &&
             run.attributes == attributes.encode();
    };
    close_runs([&](const Run& run) {
      return conflicts(run, instruction, place.base) || run.members.size() == run_length_limit;
    });
    if (!is_scalar) return;
    if (std::ranges::none_of(open_, accepts)) {
      if (open_.size() == open_run_limit) close_runs([&](const Run& run) { return &run == open_.data(); });
      open_.push_back({.op = op, .type = type, .base = place.base, .attributes = attributes.encode()});
    }
    std::ranges::find_if(open_, accepts)
        ->members.push_back({.access = instruction, .offset = place.offset, .position = position});
  }

  [[nodiscard]] bool conflicts(const Run& run, Value access, Value base) const {
    const Value first = run.members[0].access;
    if (is_invariant_load(function_, first) || is_invariant_load(function_, access)) return false;
    // Loads that join later would move up past this store, whatever their offset.
    if (run.op == Op::load) return function_.op(access) == Op::store && provenance_.may_share_object(run.base, base);
    if (run.base != base)
      return provenance_.may_share_object(function_.operand(first, 0), function_.operand(access, 0));
    return std::ranges::any_of(run.members,
                               [&](const Member& member) { return provenance_.may_alias(member.access, access); });
  }

  void form_vectors(Run& run) {
    std::ranges::sort(run.members, {}, &Member::offset);
    for (std::span<const Member> rest = run.members; rest.size() >= 2;) {
      size_t count = 4;
      while (count > 1 && !is_vector(rest, count, size_of(run.type))) count /= 2;
      if (count > 1) {
        const auto [first, last] = std::ranges::minmax(rest.first(count), {}, &Member::position);
        const auto id = vectors_.add({.members = {rest.begin(), rest.begin() + static_cast<ptrdiff_t>(count)},
                                      .place = run.op == Op::load ? first.access : last.access});
        for (const Member& member : rest.first(count)) vector_of_[member.access] = id;
      }
      rest = rest.subspan(count);
    }
  }

  [[nodiscard]] bool is_vector(std::span<const Member> members, size_t count, uint32_t size) const {
    if (members.size() < count ||
        count * size > std::min(widest_access, function_[members[0].access].access().alignment))
      return false;
    for (size_t index = 1; index < count; ++index) {
      if (members[index].offset != members[index - 1].offset + size) return false;
    }
    const auto [first, last] = std::ranges::minmax(members.first(count), {}, &Member::position);
    return last.position - first.position <= distance_limit;
  }

  void emit(Rewriter& rewriter, const Vector& vector, Value place) {
    const Value here = function_.operand(place, 0);
    const int64_t own_offset = std::ranges::find(vector.members, place, &Member::access)->offset;
    const Value address = rewriter.offset(here, vector.members[0].offset - own_offset);
    const Access access = function_[vector.members[0].access].access();
    if (function_.op(place) == Op::load) {
      const Value first = rewriter.load(function_.type(place), address, access, vector.members.size());
      for (size_t index = 0; index < vector.members.size(); ++index)
        rewriter.replace(vector.members[index].access, first.plus(index));
      return;
    }
    ValueList values;
    for (const Member& member : vector.members) values.push_back(function_.operand(member.access, 1));
    rewriter.store(address, values, access);
  }

  Function& function_;
  Provenance provenance_;
  std::vector<Run> open_;
  IdVector<Id<Vector>, Vector> vectors_;
  IdVector<Value, Id<Vector>> vector_of_;
};

}  // namespace

bool merge_accesses(Module& module, Function& function) { return Merging(module, function).run(); }

bool align_slots(Module& /*module*/, Function& function) {
  bool changed = false;
  for (Slot& slot : function.slots) {
    // The most that adds no padding.
    const uint32_t alignment = alignment_after(widest_access, slot.size);
    changed |= alignment > slot.alignment;
    slot.alignment = std::max(slot.alignment, alignment);
  }
  return changed;
}

}  // namespace heddle

// Reads a slot's contents from where they came from, when they are constants or unchanging memory.
//
// If every write to a byte of a slot gives it the same value, then a read finds either that value or an uninitialised
// byte, wherever the writes are. So they can all go: constants become one read-only table, and copies of constant
// memory or of a by-value parameter are read in place. With several sources, the offset selects among them.
// A callee that only reads the slot is given the address of the source instead.
#include <algorithm>

#include "analysis/provenance.h"
#include "analysis/ranges.h"
#include "transform/call_graph.h"
#include "transform/loans.h"
#include "transform/passes.h"
#include "transform/read_only_table.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr size_t segment_limit = 8;
constexpr uint32_t size_limit = 1 << 20;

/// Unchanging memory in which the slot's byte `n` is at `base + shift + n`; with no base, the constant table.
struct Source {
  Value base;
  int64_t shift = 0;

  friend bool operator==(const Source&, const Source&) = default;
};

struct Segment {
  uint32_t start;
  Source source;
};

struct Contents {
  struct Byte {
    bool is_written = false;
    uint8_t value = 0;
    Source source;
  };

  bool is_rejected = false;
  bool is_lent = false;
  uint32_t widest_read = 0;  ///< Rounded up to a power of two.
  uint32_t least_read_alignment = UINT32_MAX;
  BlockId above_reads;  ///< The nearest block that dominates every read.
  bool is_written_after_a_read = false;
  std::vector<BlockId> writers;
  std::vector<Byte> bytes;
  std::vector<Segment> segments;
};

class TableExtraction {
 public:
  TableExtraction(Module& module, Function& function, bool exposes_parameters)
      : module_(module),
        function_(function),
        exposes_parameters_(exposes_parameters),
        loans_(find_loans(module, function)),
        provenance_(module, function, loans_),
        contents_(function.slots.size()),
        rewriter_(function) {}

  /// Whether any slot can go.
  bool find() {
    find_unchanging_parameters();
    for (const BlockId block : function_.blocks.ids()) {
      for (const Value instruction : function_.blocks[block].body) survey(block, instruction);
    }
    bool any = false;
    for (const SlotId slot : contents_.ids()) any |= form_segments(slot);
    return any;
  }

  bool run() {
    if (!find()) return false;
    for (const SlotId slot : contents_.ids()) {
      if (!contents_[slot].is_rejected) add_table(slot);
    }
    facts_ = compute_ranges(module_, function_);
    return rewriter_.run([&](Value instruction) { return rewrite(instruction); });
  }

 private:
  /// Null unless the address is in a slot that is still a candidate.
  Contents* candidate(Value address) {
    if (address.index >= surveyed_ || !provenance_.is_private(address)) return nullptr;
    Contents& contents = contents_[provenance_.slot(address)];
    return contents.is_rejected ? nullptr : &contents;
  }

  void find_unchanging_parameters() {
    if (function_.signature.is_kernel) return;
    size_t position = 0;
    for (const Parameter& declared : function_.signature.parameters) {
      const Value parameter = function_.blocks[entry_block].parameters[position];
      if (declared.is_restrict && only_reads(module_, function_, parameter)) unchanging_.push_back(parameter);
      position += declared.value_count();
    }
  }

  void note_read(Contents& contents, BlockId block, uint32_t size, uint32_t alignment) const {
    contents.above_reads = contents.above_reads ? dominators_.common(contents.above_reads, block) : block;
    contents.widest_read = std::max(contents.widest_read, size);
    contents.least_read_alignment = std::min(contents.least_read_alignment, alignment);
  }

  /// A slot that a call is given and that has not escaped is lent.
  void survey_call(BlockId block, Value call) {
    for (const Value address : function_.operands(call)) {
      Contents* contents = candidate(address);
      if (contents == nullptr) continue;
      contents->is_rejected = function_.op(address) != Op::cast_space || !is_chain(function_.operand(address, 0));
      contents->is_lent = true;
      note_read(*contents, block, UINT32_MAX, 1);
    }
  }

  void survey(BlockId block, Value instruction) {
    const Op op = function_.op(instruction);
    if (op == Op::call) survey_call(block, instruction);
    if (!is_simple_access(op) && !is_bulk_access(op)) return;
    const Access access = function_[instruction].access();
    if (op == Op::load || op == Op::copy || op == Op::copy_overlapping) {
      const Value address = function_.operand(instruction, op == Op::load ? 0 : 1);
      if (Contents* contents = candidate(address)) {
        contents->is_rejected = !access.is_plain() || !is_chain(address);
        note_read(*contents, block, op == Op::load ? std::bit_ceil(access_size(function_, instruction)) : UINT32_MAX,
                  op == Op::load ? access.alignment : 1);
      }
    }
    if (Contents* contents = op != Op::load ? candidate(function_.operand(instruction, 0)) : nullptr) {
      contents->is_rejected = !access.is_plain() || !note_write(*contents, instruction);
      contents->is_written_after_a_read |= static_cast<bool>(contents->above_reads);
      contents->writers.push_back(block);
    }
  }

  [[nodiscard]] bool is_chain(Value address) const {
    while (function_.op(address) == Op::offset) address = function_.operand(address, 0);
    return function_.op(address) == Op::slot_address;
  }

  bool note_write(Contents& contents, Value write) {
    const SplitAddress place = split_address(function_, function_.operand(write, 0));
    if (function_.op(place.base) != Op::slot_address) return false;
    const uint32_t slot_size = function_.slots[provenance_.slot(place.base)].size;
    const Op op = function_.op(write);
    if (op != Op::store && (!is_bulk_access(op) || !function_.is_constant(function_.operand(write, 2)))) return false;
    const uint64_t size = op == Op::store ? access_size(function_, write) : function_.bits(function_.operand(write, 2));
    if (slot_size > size_limit || place.offset < 0 || size > slot_size || place.offset + size > slot_size) return false;

    for (uint32_t index = 0; index < size; ++index) {
      const int64_t position = place.offset + index;
      const std::optional<Contents::Byte> byte = written_byte(write, index, position);
      if (!byte) return false;
      contents.bytes.resize(slot_size);
      Contents::Byte& known = contents.bytes[position];
      if (known.is_written && (known.value != byte->value || known.source != byte->source)) return false;
      known = *byte;
    }
    return true;
  }

  /// The byte that a write puts `index` bytes after its address, which is at `position` in the slot.
  [[nodiscard]] std::optional<Contents::Byte> written_byte(Value write, uint32_t index, int64_t position) const {
    const Op op = function_.op(write);
    if (op == Op::copy || op == Op::copy_overlapping)
      return byte_at(function_.operand(write, 1), index, position, false);
    const uint32_t size = size_of(function_.type(function_.operand(write, 1)));
    const Value value = function_.operand(write, op == Op::fill ? 1 : 1 + index / size);
    if (function_.is_constant(value)) {
      return Contents::Byte{.is_written = true,
                            .value = static_cast<uint8_t>(function_.bits(value) >> 8 * (index % size))};
    }
    const Value load = function_.op(value) == Op::result ? function_.operand(value, 0) : value;
    if (op == Op::fill || function_.op(load) != Op::load || !function_[load].access().is_plain()) return {};
    return byte_at(function_.operand(load, 0), (value.index - load.index) * size + index % size, position,
                   is_invariant_load(function_, load));
  }

  [[nodiscard]] std::optional<Contents::Byte> byte_at(Value address, uint32_t index, int64_t position,
                                                      bool is_invariant) const {
    const SplitAddress from = split_address(function_, address);
    const auto at = static_cast<uint64_t>(from.offset + index);
    if (function_.op(from.base) == Op::address_of) {
      const Variable& variable = module_.variables[VariableId(function_[from.base].immediate())];
      if (variable.is_read_only && variable.relocations.empty()) {
        return Contents::Byte{.is_written = true,
                              .value = at < variable.initial_bytes.size() ? variable.initial_bytes[at] : uint8_t{0}};
      }
    }
    const Space space = space_of(function_.type(address));
    const bool never_changes =
        is_invariant || space == Space::constant || space == Space::parameter || is_unchanging(from.base);
    // A root is available everywhere in the function.
    if (!never_changes || provenance_.root(from.base) != from.base || provenance_.slot(from.base)) return {};
    return Contents::Byte{.is_written = true,
                          .source = {.base = from.base, .shift = static_cast<int64_t>(at) - position}};
  }

  [[nodiscard]] bool is_unchanging(Value base) const {
    return std::ranges::find(unchanging_, base) != unchanging_.end();
  }

  /// A callee needs a generic address, which is as aligned as the slot was.
  bool can_lend(SlotId slot, const Source& source) {
    if (!source.base) return true;
    if (facts_.empty()) facts_ = compute_ranges(module_, function_);
    const uint32_t alignment = function_.slots[slot].alignment;
    return (exposes_parameters_ || type_of(source) != Type::parameter_address) &&
           alignment_after(alignment, facts_[source.base].possible() | source.shift) == alignment;
  }

  [[nodiscard]] Type type_of(const Source& source) const {
    return source.base ? function_.type(source.base) : Type::global_address;
  }

  bool form_segments(SlotId slot) {
    Contents& contents = contents_[slot];
    for (uint32_t position = 0; position < contents.bytes.size() && !contents.is_rejected; ++position) {
      const Contents::Byte& byte = contents.bytes[position];
      if (!byte.is_written || (!contents.segments.empty() && contents.segments.back().source == byte.source)) continue;
      // No read may straddle two segments.
      const bool is_seam = position % std::max(contents.widest_read, 1U) == 0 &&
                           contents.least_read_alignment >= contents.widest_read &&
                           function_.slots[slot].alignment >= contents.widest_read;
      contents.is_rejected =
          !contents.segments.empty() && (!is_seam || contents.segments.size() == segment_limit ||
                                         type_of(byte.source) != type_of(contents.segments[0].source) ||
                                         type_of(byte.source) == Type::parameter_address);
      contents.segments.push_back({.start = position, .source = byte.source});
    }
    contents.is_rejected |= contents.segments.empty() || contents.widest_read == 0 ||
                            may_read_unwritten_bytes(contents) ||
                            (contents.is_lent && !can_lend(slot, contents.segments[0].source));
    return !contents.is_rejected;
  }

  void add_table(SlotId slot) {
    for (Segment& segment : contents_[slot].segments) {
      if (!segment.source.base) segment.source.base = function_.address_of(table_for(slot), Space::global);
    }
  }

  /// Reading an uninitialised byte is harmless in a slot, and in a table, but other memory may not have that byte.
  [[nodiscard]] bool may_read_unwritten_bytes(const Contents& contents) const {
    if (contents.segments.size() == 1 && !contents.segments[0].source.base) return false;
    const auto always_ran = [&](BlockId writer) { return dominators_.dominates(writer, contents.above_reads); };
    return contents.is_written_after_a_read || !std::ranges::all_of(contents.writers, always_ran) ||
           !std::ranges::all_of(contents.bytes, &Contents::Byte::is_written);
  }

  VariableId table_for(SlotId slot) {
    std::vector<uint8_t> bytes;
    for (const Contents::Byte& byte : contents_[slot].bytes) bytes.push_back(byte.value);
    return read_only_table(module_, std::move(bytes), function_.slots[slot].alignment);
  }

  void lend_sources(Value call) {
    for (size_t position = 0; position < function_.operands(call).size(); ++position) {
      const Contents* contents = candidate(function_.operand(call, position));
      if (contents == nullptr) continue;
      const Value source = redirected(function_.operand(function_.operand(call, position), 0), contents->segments);
      const Value generic = function_.type(source) == Type::parameter_address
                                ? rewriter_.emit(Op::expose_parameter, Type::generic_address, {source})
                                : rewriter_.cast_space(source, Space::generic);
      function_.operands(call)[position] = generic;
    }
  }

  bool rewrite(Value instruction) {
    const Op op = function_.op(instruction);
    if (op == Op::call) lend_sources(instruction);
    if (!is_simple_access(op) && !is_bulk_access(op)) return false;
    if (op != Op::load && candidate(function_.operand(instruction, 0)) != nullptr) return true;
    const size_t position = is_bulk_access(op) ? 1 : 0;
    const Contents* contents = candidate(function_.operand(instruction, position));
    if (contents == nullptr) return false;

    const Value address = redirected(function_.operand(instruction, position), contents->segments);
    function_.operands(instruction)[position] = address;
    Access access = function_[instruction].access();
    uint32_t& alignment = op == Op::load ? access.alignment : access.source_alignment;
    for (const Segment& segment : contents->segments) {
      alignment = alignment_after(alignment, facts_[segment.source.base].possible() | segment.source.shift);
    }
    const auto is_borrowed = [&](const Segment& segment) { return is_unchanging(segment.source.base); };
    access.is_invariant = op == Op::load && function_.type(address) == Type::global_address &&
                          std::ranges::none_of(contents->segments, is_borrowed);
    function_[instruction].set_immediate(access.encode());
    return false;
  }

  Value redirected(Value address, const std::vector<Segment>& segments) {
    const SplitAddress split = split_address(function_, address);
    Value index = rewriter_.b64(0);
    uint64_t possible = 0;
    for (Value link = split.base; function_.op(link) == Op::offset; link = function_.operand(link, 0)) {
      index = rewriter_.binary(Op::add, index, function_.operand(link, 1));
      possible |= facts_[function_.operand(link, 1)].possible();
    }
    // Rounding the bounds to the index's stride lets all the reads of one row share their tests.
    const uint64_t stride = alignment_after(size_limit, possible);
    Value base;
    for (const Segment& segment : segments) {
      const Value start = rewriter_.offset(segment.source.base, segment.source.shift);
      const uint64_t bound = (segment.start - split.offset + stride - 1) & ~(stride - 1);
      base = base ? rewriter_.select(rewriter_.with_constant(Op::lt_s, index, bound), base, start) : start;
    }
    return rewriter_.offset(rewriter_.binary(Op::offset, base, index), split.offset);
  }

  Module& module_;
  Function& function_;
  bool exposes_parameters_;
  size_t surveyed_ = function_.value_count();
  std::vector<Loan> loans_;
  ValueList unchanging_;  ///< The `restrict` parameters of a callee that nothing is written through.
  Provenance provenance_;
  Dominators dominators_{function_, predecessors_of(function_)};
  IdVector<SlotId, Contents> contents_;
  FactTable facts_;
  Rewriter rewriter_;
};

}  // namespace

bool has_constant_tables(Module& module, Function& function) {
  return !function.slots.empty() && TableExtraction(module, function, false).find();
}

bool extract_constant_tables(Module& module, Function& function) {
  return TableExtraction(module, function, false).run();
}

bool can_lend_arguments(Module& module, Function& function) {
  return function.signature.is_kernel && !function.slots.empty() && !calls_in(function).empty() &&
         TableExtraction(module, function, true).find();
}

bool lend_arguments(Module& module, Function& function) { return TableExtraction(module, function, true).run(); }

}  // namespace heddle

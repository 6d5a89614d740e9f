// Values keep the ids that the text gives them, so that a dump can be edited and compared with the original. The body
// is therefore drafted in a scratch function, in the order of the text, and then copied in the order of the ids.
#include "ir/parse_body.h"

#include <algorithm>

#include "ir/words.h"

namespace heddle {
namespace {

class BodyParser {
 public:
  BodyParser(TextLexer& lexer, Module& module, const TextSymbols& symbols, uint64_t& spare_ids)
      : lexer_(lexer), module_(module), symbols_(symbols), spare_ids_(spare_ids) {}

  void parse(Function& function) {
    while (lexer_.accept("slot")) parse_slot();
    do {
      parse_block();
    } while (lexer_.peek() != "}");
    build(function);
  }

 private:
  struct Definition {
    uint32_t id = 0;
    Type type = Type::none;
    Location location;
    Value draft;
  };

  void expect_next_id(char letter, size_t wanted) {
    const Location at = lexer_.location();
    if (lexer_.id(letter) != wanted) lexer_.fail(at, std::string("expected '") + letter + std::to_string(wanted) + "'");
  }

  void parse_slot() {
    expect_next_id('s', draft_.slots.size());
    Slot slot{.name = lexer_.name()};
    lexer_.expect("size");
    slot.size = lexer_.number(UINT32_MAX);
    lexer_.expect("align");
    slot.alignment = lexer_.number(UINT32_MAX);
    lexer_.end_line();
    draft_.slots.add(std::move(slot));
  }

  /// Reads `v1: type, ...`, and returns the new definitions.
  std::span<Definition> parse_definitions() {
    const size_t first = definitions_.size();
    do {
      Definition definition{.location = lexer_.location()};
      definition.id = lexer_.id('v');
      lexer_.expect(":");
      definition.type = parse_type(lexer_);
      definitions_.push_back(definition);
    } while (lexer_.accept(","));
    return std::span(definitions_).subspan(first);
  }

  void parse_block() {
    expect_next_id('b', draft_.blocks.size());
    const BlockId id = draft_.add_block();
    if (lexer_.accept("(")) {
      for (Definition& parameter : parse_definitions()) parameter.draft = draft_.add_parameter(id, parameter.type);
      lexer_.expect(")");
    }
    lexer_.expect(":");
    Block& block = draft_.blocks[id];
    if (lexer_.accept("unroll")) block.unroll = lexer_.number(UINT32_MAX);
    while (true) {
      lexer_.end_line();
      block.terminator.location = lexer_.location();
      if (lexer_.accept_one_of(words::exits, block.terminator.kind)) break;
      block.body.push_back(parse_instruction());
    }
    parse_terminator(block.terminator);
    lexer_.end_line();
  }

  /// In the draft, a use of a value is a `read_variable` of its id.
  Value parse_operand() {
    const Location at = lexer_.location();
    if (lexer_.at_id('v')) return draft_.create(Op::read_variable, Type::none, {}, 0, lexer_.id('v'), at);
    if (lexer_.at_id('s')) return draft_.slot_address(SlotId(lexer_.id('s')));
    if (lexer_.accept("&")) return draft_.function_address(parse_reference(lexer_, symbols_.functions));
    if (lexer_.peek() == "@") {
      const VariableId variable = parse_reference(lexer_, symbols_.variables);
      return draft_.address_of(variable, module_.variables[variable].space);
    }
    if (lexer_.peek() == "true" || lexer_.peek() == "false")
      return draft_.constant(Type::pred, lexer_.take() == "true" ? 1 : 0);
    const bool is_undefined = lexer_.accept("undefined");
    const uint64_t bits = is_undefined ? 0 : lexer_.number();
    const Type type = lexer_.accept(":") ? parse_type(lexer_) : Type::b32;
    const unsigned width = width_of(type);
    if (bits > low_mask(width) && eval::bits(sign_extend(bits, width)) != bits) {
      lexer_.fail(at, "the constant does not fit its type");
    }
    return is_undefined ? draft_.undefined(type) : draft_.constant(type, bits);
  }

  ValueList parse_operands() {
    ValueList operands;
    if (lexer_.at_line_end()) return operands;
    do {
      operands.push_back(parse_operand());
    } while (lexer_.accept(","));
    return operands;
  }

  uint32_t parse_alignment() {
    const Location at = lexer_.location();
    const uint32_t alignment = lexer_.number(UINT32_MAX);
    if (!std::has_single_bit(alignment)) lexer_.fail(at, "an alignment must be a power of two");
    return alignment;
  }

  Access parse_access(Op op) {
    Access access;
    if (op == Op::atomic && !lexer_.accept_one_of(words::atomic_ops, access.atomic))
      lexer_.fail_expecting("an atomic op");
    if (lexer_.accept("align")) access.alignment = parse_alignment();
    if (lexer_.accept("source_align")) access.source_alignment = parse_alignment();
    access.is_volatile = lexer_.accept("volatile");
    access.is_invariant = lexer_.accept("invariant");
    if (lexer_.accept_one_of(words::orderings, access.ordering) && !lexer_.accept_one_of(words::scopes, access.scope)) {
      lexer_.fail_expecting("a scope");
    }
    lexer_.accept_one_of(words::cache_hints, access.cache);
    access.is_pinned = lexer_.accept("pinned");
    lexer_.accept_one_of(words::evictions, access.eviction);
    lexer_.accept_one_of(words::prefetches, access.prefetch);
    return access;
  }

  uint32_t parse_immediate(Op op) {
    const Immediate kind = info(op).immediate;
    if (kind == Immediate::none) return 0;
    if (kind == Immediate::access) return parse_access(op).encode();
    if (kind == Immediate::function) return parse_reference(lexer_, symbols_.functions).index;
    if (kind == Immediate::prototype) return lexer_.id('p');
    if (kind == Immediate::opaque) return module_.opaque_id({.name = lexer_.name(), .layout = lexer_.name()}).index;
    const std::span<const std::string_view> choices = words::of_immediate(kind);
    if (choices.empty()) {
      lexer_.expect("#");
      return lexer_.number(UINT32_MAX);
    }
    uint32_t choice = 0;
    if (!lexer_.accept_one_of(choices, choice)) lexer_.fail_expecting("a word like '" + std::string(choices[0]) + "'");
    return choice;
  }

  Flags parse_flags() {
    Flags flags = 0;
    for (unsigned bit = 0; lexer_.accept_one_of(words::flags, bit);) flags |= 1U << bit;
    Rounding rounding = Rounding::nearest_even;
    lexer_.accept_one_of(words::roundings, rounding);
    return flags | flags_of(rounding);
  }

  Op parse_op() {
    const auto* row = std::ranges::find(op_table, lexer_.peek(), &OpInfo::name);
    if (row == op_table.end()) lexer_.fail_expecting("an op or a terminator");
    const auto op = static_cast<Op>(row - op_table.begin());
    if (has(op, trait::leaf) || op == Op::parameter || op == Op::result || op == Op::read_variable) {
      lexer_.fail(lexer_.location(), "'" + std::string(row->name) + "' cannot be written as an instruction");
    }
    lexer_.take();
    return op;
  }

  Value parse_instruction() {
    const Location at = lexer_.location();
    std::span<Definition> results;
    if (lexer_.at_id('v')) {
      results = parse_definitions();
      lexer_.expect("=");
    }
    const Op op = parse_op();
    const uint32_t immediate = parse_immediate(op);
    const Flags flags = parse_flags();
    const Value value =
        draft_.create(op, results.empty() ? Type::none : results[0].type, parse_operands(), flags, immediate, at);
    if (results.empty()) {
      without_results_.push_back(value);
      return value;
    }
    results[0].draft = value;
    for (size_t position = 1; position < results.size(); ++position) {
      Definition& later = results[position];
      if (later.id != results[0].id + position)
        lexer_.fail(later.location, "an instruction's results must have consecutive ids");
      later.draft = draft_.add_result(value, later.type);
    }
    return value;
  }

  void parse_terminator(Terminator& terminator) {
    if (terminator.kind == Exit::ret) terminator.returned = parse_operands();
    if (terminator.kind == Exit::branch) terminator.condition = parse_operand();
    for (Edge& edge : terminator.edges()) {
      if (terminator.kind == Exit::branch) lexer_.expect(",");
      edge.target = BlockId(lexer_.id('b'));
      if (!lexer_.accept("(")) continue;
      edge.arguments = parse_operands();
      lexer_.expect(")");
    }
  }

  /// Copies the defined values to their ids. Those that no value has are filled, and no block lists them.
  void place_definitions(Function& function) {
    std::ranges::sort(definitions_, {}, [](const Definition& each) { return std::pair(each.id, each.draft); });
    for (size_t position = 0; position < definitions_.size(); ++position) {
      const Definition& definition = definitions_[position];
      if (position > 0 && definitions_[position - 1].id == definition.id) {
        lexer_.fail(definition.location, "'v" + std::to_string(definition.id) + "' is defined twice");
      }
      if (definition.id - position > spare_ids_) lexer_.fail(definition.location, "too many ids are skipped");
    }
    if (!definitions_.empty()) spare_ids_ -= definitions_.back().id + 1 - definitions_.size();
    placed_.resize(draft_.value_count());
    for (const Definition& definition : definitions_) {
      while (function.value_count() < definition.id) function.create({}, {});
      if (draft_.op(definition.draft) != Op::result) function.clone(draft_, definition.draft, definition.location);
      placed_[definition.draft] = Value(definition.id);
    }
    for (const Value draft : without_results_) placed_[draft] = function.clone(draft_, draft, draft_.location(draft));
  }

  Value resolve(Function& function, Value use) const {
    if (draft_.is_leaf(use)) return function.leaf(draft_[use]);
    const uint32_t id = draft_[use].immediate();
    if (!std::ranges::binary_search(definitions_, id, {}, &Definition::id)) {
      lexer_.fail(draft_.location(use), "'v" + std::to_string(id) + "' is not defined");
    }
    return Value(id);
  }

  void build(Function& function) {
    place_definitions(function);
    function.slots = std::move(draft_.slots);
    function.blocks = std::move(draft_.blocks);
    for (Block& block : function.blocks) {
      for (Value& parameter : block.parameters) parameter = placed_[parameter];
      for (Value& value : block.body) {
        const std::span<const Value> uses = draft_.operands(value);
        value = placed_[value];
        for (size_t position = 0; position < uses.size(); ++position) {
          const Value operand = resolve(function, uses[position]);
          function.operands(value)[position] = operand;
        }
      }
      for_each_use(block.terminator, [&](Value& use) { use = resolve(function, use); });
    }
  }

  TextLexer& lexer_;
  Module& module_;
  const TextSymbols& symbols_;
  uint64_t& spare_ids_;
  Function draft_;
  std::vector<Definition> definitions_;
  ValueList without_results_;
  IdVector<Value, Value> placed_;  ///< From the draft to the function.
};

}  // namespace

SymbolKey parse_symbol(TextLexer& lexer) {
  lexer.expect("@");
  std::string name = lexer.name();
  return {std::move(name), lexer.accept("#") ? lexer.number(UINT32_MAX) : UINT64_MAX};
}

Type parse_type(TextLexer& lexer) {
  Type type = Type::none;
  if (lexer.peek() == name_of(Type::none) || !lexer.accept_one_of(type_names, type)) lexer.fail_expecting("a type");
  return type;
}

void parse_function_body(TextLexer& lexer, Module& module, const TextSymbols& symbols, Function& function,
                         uint64_t& spare_ids) {
  BodyParser(lexer, module, symbols, spare_ids).parse(function);
}

}  // namespace heddle

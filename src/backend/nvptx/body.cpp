// Selects a function backwards, a piece of text for each instruction, and then copies the pieces out in order.

#include "backend/nvptx/body.h"

#include <fmt/core.h>

#include "backend/nvptx/branches.h"
#include "backend/nvptx/calls.h"
#include "backend/nvptx/carries.h"
#include "backend/nvptx/requirements.h"
#include "backend/nvptx/select.h"
#include "ir/line_directives.h"
#include "support/error.h"
#include "transform/expand_halves.h"
#include "transform/rewrite.h"

namespace heddle::nvptx {
namespace {

void select(Code& code, Value instruction) {
  const Op op = code.function.op(instruction);
  switch (op) {
    case Op::load:
    case Op::store:
    case Op::fence: select_memory(code, instruction); return;
    case Op::atomic:
    case Op::compare_exchange: select_atomic(code, instruction); return;
    case Op::expose_parameter: select_integer(code, instruction); return;
    case Op::call:
    case Op::call_indirect: write_call(code, instruction); return;
    default: break;
  }
  if (is_opaque(op)) {
    select_opaque(code, instruction);
  } else if (is_half_op(op)) {
    select_half(code, instruction);
  } else if (has(op, trait::floating)) {
    select_float(code, instruction);
  } else if (info(op).shape != Shape::custom) {
    select_integer(code, instruction);
  } else {
    select_thread(code, instruction);
  }
}

bool must_be_written(const Code& code, Value instruction) {
  if (code.is_needed(instruction)) return true;
  for (const Value result : code.function.results(instruction)) {
    if (code.is_needed(result)) return true;
  }
  return code.function.has_side_effects(instruction);
}

class BodyWriter {
 public:
  BodyWriter(Unit& unit, const Function& function, const PtxOptions& options)
      : code_(unit, function), branches_(code_), carries_(code_), function_(function), has_lines_(options.line_info) {}

  void write(Text& text) {
    pieces_.reserve(function_.value_count());
    for (size_t index = function_.blocks.size(); index-- != 0;) select_block(BlockId(index));
    write_prologue(code_);
    end_piece(function_.signature.location);

    text << "{\n";
    write_pragmas(text);
    code_.registers.declare(text);
    declare_slots(text);
    copy_pieces(text);
    text << "}\n";
  }

 private:
  /// The text since the end of the piece before it, or the start of a block.
  struct Piece {
    uint32_t end;
    BlockId starts;
  };

  void end_piece(Location location, BlockId starts = {}) {
    pieces_.push_back({.end = static_cast<uint32_t>(code_.text.size()), .starts = starts});
    if (has_lines_) locations_.push_back(location);
  }

  void select_block(BlockId id) {
    const Block& block = function_.blocks[id];
    branches_.write_terminator(id);
    end_piece(block.terminator.location);
    for (size_t position = block.body.size(); position-- != 0;) {
      const Value instruction = block.body[position];
      if (is_carry_op(function_.op(instruction))) {
        carries_.write(id, instruction);
      } else if (must_be_written(code_, instruction)) {
        select(code_, instruction);
      } else {
        continue;
      }
      end_piece(has_lines_ ? function_.location(instruction) : Location());
    }
    if (block.unroll == unroll::never) code_.text << "\t.pragma \"nounroll\";\n";
    end_piece({}, id);
  }

  void write_pragmas(Text& text) {
    for (const std::string& directive : function_.signature.directives) {
      if (!directive.starts_with(".pragma")) continue;
      require_support(code_.unit, directive, {}, function_.signature.location);
      text << '\t' << directive << ";\n";
    }
  }

  void declare_slots(Text& text) const {
    std::vector<SlotId> slots;
    for (const SlotId slot : function_.slots.ids()) {
      if (code_.is_needed(slot)) slots.push_back(slot);
    }
    // The most aligned come first, so that there is no padding.
    std::ranges::sort(slots, {}, [&](SlotId slot) { return std::pair(~function_.slots[slot].alignment, slot.index); });
    for (const SlotId id : slots) {
      const Slot& slot = function_.slots[id];
      text << "\t.local .align " << slot.alignment << " .b8 " << numbered(prefix::slot, id.index) << '['
           << std::max(slot.size, 1U) << "];\n";
    }
  }

  void copy_pieces(Text& text) {
    for (size_t index = pieces_.size(); index-- != 0;) {
      const Piece& piece = pieces_[index];
      if (piece.starts && branches_.needs_label(piece.starts)) {
        text << numbered(prefix::block, piece.starts.index) << ":\n";
      }
      const std::string_view instructions = code_.text.between(index == 0 ? 0 : pieces_[index - 1].end, piece.end);
      if (has_lines_ && !instructions.empty()) write_location(text, locations_[index]);
      text << instructions;
    }
  }

  void write_location(Text& text, Location location) {
    if (location.line == 0 || location == last_location_ || location.file >= code_.unit.module.files.size()) return;
    last_location_ = location;
    spell_location(location, function_.call_sites, directive_);
    text << directive_;
  }

  Code code_;
  BranchWriter branches_;
  CarryWriter carries_;
  const Function& function_;
  bool has_lines_;
  std::vector<Piece> pieces_;
  std::vector<Location> locations_;  ///< Of each piece, if lines are wanted.
  Location last_location_;
  std::string directive_;
};

}  // namespace

void fail_as_illegal(const Code& code, Value instruction) {
  throw InternalError(fmt::format("an illegal {} of type {} in '{}' reached the PTX back end",
                                  name_of(code.function.op(instruction)), name_of(code.function.type(instruction)),
                                  code.function.signature.name));
}

void write_body(Unit& unit, Text& text, const Function& function, const PtxOptions& options) {
  const auto is_lacking = [&](const Instruction& instruction) {
    return is_half_op(instruction.op) && lacks(unit.chip, instruction);
  };
  if (std::ranges::none_of(function.instructions(), is_lacking)) {
    BodyWriter(unit, function, options).write(text);
    return;
  }
  Function expanded = function;
  Rewriter rewriter(expanded);
  rewriter.run([&](Value value) {
    return is_lacking(expanded[value]) && rewriter.replace(value, expand_halves(rewriter, value));
  });
  BodyWriter(unit, expanded, options).write(text);
}

}  // namespace heddle::nvptx

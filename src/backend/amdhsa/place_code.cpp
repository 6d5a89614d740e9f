// Encodes the functions one after another, and finds the branches and calls that cannot reach their targets.
//
// Every jump starts near. If any falls short, all that come close to their limit become far and the code is encoded
// again. That margin is what keeps the rounds few: another is needed only if the code under a jump grew by all of it.

#include <algorithm>
#include <cstdlib>

#include "backend/amdhsa/encode.h"
#include "backend/amdhsa/image.h"
#include "backend/amdhsa/sequences.h"
#include "support/error.h"

namespace heddle::amdgpu {
namespace {

constexpr int64_t reach_words = INT16_MAX;
constexpr int64_t comfortable_words = reach_words - reach_words / 16;
constexpr uint32_t word_bytes = 4;

class WordWriter final : public CodeWriter {
 public:
  WordWriter(MachineModule& module, const Architecture& architecture, Image& image)
      : CodeWriter(architecture), image_(image) {
    for (const FunctionId id : module.functions.ids()) {
      if (!module.functions[id].blocks.empty()) write_function(module.functions[id], image.functions[id]);
    }
    pad(architecture.padding, architecture.cache_line_bytes);
    for (uint32_t line = 0; line < architecture.padding_lines; ++line) {
      write({architecture.padding, {}, {}});
      pad(architecture.padding, architecture.cache_line_bytes);
    }
  }

  /// Whether there were any.
  bool mark_far_jumps() {
    auto exceeds = [&](const Jump& jump, int64_t limit) { return std::abs(distance_of(jump)) > limit; };
    if (std::ranges::none_of(jumps_, [&](const Jump& jump) { return exceeds(jump, reach_words); })) return false;
    for (const Jump& jump : jumps_) jump.origin->is_far = exceeds(jump, comfortable_words);
    return true;
  }

  void finish() {
    for (const Jump& jump : jumps_) words_[jump.word] |= static_cast<uint16_t>(distance_of(jump));
    for (const Literal& literal : literals_) {
      image_.fixups.push_back({literal.is_high ? Fixup::Kind::high_distance : Fixup::Kind::low_distance,
                               {Section::text, literal.word * word_bytes},
                               place_of(literal.target),
                               int64_t{literal.target.addend} + literal_distance(literal.is_high)});
    }
    Contents& text = image_[Section::text];
    text.bytes.assign(reinterpret_cast<const char*>(words_.data()), size());
    text.size = size();
    text.alignment = kernel_alignment;
  }

 private:
  // In these, a block's index counts the blocks of earlier functions too.
  struct Jump {
    size_t word = 0;
    Target target;
    Instruction* origin = nullptr;
  };
  struct Literal {
    size_t word = 0;
    Target target;
    bool is_high = false;
  };

  [[nodiscard]] uint64_t size() const { return words_.size() * word_bytes; }

  void pad(Opcode filler, uint32_t alignment) {
    while (size() % alignment != 0) write({filler, {}, {}});
  }

  void write_function(MachineFunction& function, Symbol& symbol) {
    if (function.is_kernel) pad(Opcode::s_nop, kernel_alignment);
    symbol.place = {Section::text, size()};
    first_block_ = static_cast<uint32_t>(block_offsets_.size());
    for (MachineBlock& block : function.blocks) {
      block_offsets_.push_back(size());
      write_block(block.code);
    }
    symbol.size = size() - symbol.place.offset;
  }

  void write(const Instruction& instruction) override { encode(instruction, architecture(), words_); }
  void write_pair(const Instruction& first, const Instruction& second) override {
    encode_pair(first, second, architecture(), words_);
  }

  void write_near(const Instruction& jump, Target target, Instruction& origin) override {
    jumps_.push_back({words_.size(), in_module(target), &origin});
    write(jump);
  }

  void write_relative(const Instruction& addition, Target target, bool is_high) override {
    write(addition);
    literals_.push_back({words_.size() - 1, in_module(target), is_high});
  }

  [[nodiscard]] Target in_module(Target target) const {
    if (target.kind == Target::Kind::block) target.index += first_block_;
    return target;
  }

  [[nodiscard]] Place place_of(Target target) const {
    if (target.kind == Target::Kind::block) return {Section::text, block_offsets_[target.index]};
    const Symbol& symbol = target.kind == Target::Kind::function ? image_.functions[FunctionId(target.index)]
                                                                 : image_.variables[VariableId(target.index)];
    if (symbol.name.empty()) throw InternalError("code refers to something that the code object does not hold");
    return symbol.place;
  }

  /// In words, from the instruction after the jump.
  [[nodiscard]] int64_t distance_of(const Jump& jump) const {
    return static_cast<int64_t>(place_of(jump.target).offset / word_bytes - jump.word - 1);
  }

  Image& image_;
  std::vector<uint32_t> words_;
  std::vector<uint64_t> block_offsets_;
  std::vector<Jump> jumps_;
  std::vector<Literal> literals_;
  uint32_t first_block_ = 0;
};

}  // namespace

void place_code(MachineModule& module, const Chip& chip, Image& image) {
  while (true) {
    WordWriter writer(module, architecture_of(chip), image);
    if (writer.mark_far_jumps()) continue;
    writer.finish();
    return;
  }
}

}  // namespace heddle::amdgpu

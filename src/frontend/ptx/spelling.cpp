#include "frontend/ptx/spelling.h"

#include "frontend/ptx/families.h"

namespace heddle::ptx {
namespace {

/// Eviction priorities and prefetch sizes change no result, and the IR does not keep them.
bool is_dropped_hint(std::string_view name) {
  return name.starts_with("L1::evict_") || name.starts_with("L2::evict_") || name == "L1::no_allocate" ||
         name == "L2::64B" || name == "L2::128B" || name == "L2::256B";
}

std::string_view without_default_qualifier(std::string_view name) {
  if (name == "shared::cta") return "shared";
  return name == "param::entry" || name == "param::func" ? "param" : name;
}

bool add_suffix(Spelling& spelling, std::string_view name) {
  if (const std::optional<DataType> type = find_data_type(name)) {
    spelling.types.push_back(*type);
    return true;
  }
  const size_t index = modifier_index(without_default_qualifier(name));
  if (index == modifier_names.size()) return is_dropped_hint(name);
  spelling.modifiers.set(index);
  return true;
}

const Opcode* find_opcode(std::string_view name, const std::vector<DataType>& types) {
  for (const std::span<const Opcode> family :
       {integer_opcodes(), bitwise_opcodes(), floating_opcodes(), comparison_opcodes(), conversion_opcodes(),
        memory_opcodes(), collective_opcodes(), control_opcodes()}) {
    for (const Opcode& opcode : family) {
      if (opcode.name != name) continue;
      if (types.empty() ? opcode.types.empty() : opcode.types.contains(types[0])) return &opcode;
    }
  }
  return nullptr;
}

}  // namespace

Spelling parse_spelling(std::string_view text, const Lexer& lexer, const Token& token) {
  Spelling spelling{.text = std::string(text)};
  bool is_known = true;
  for (size_t dot = text.find('.'); dot != std::string_view::npos;) {
    const size_t start = dot + 1;
    dot = text.find('.', start);
    is_known = is_known && add_suffix(spelling, text.substr(start, dot - start));
  }
  spelling.opcode = find_opcode(text.substr(0, text.find('.')), spelling.types);
  if (!is_known || spelling.opcode == nullptr) lexer.refuse(token, "the instruction " + quoted(text));
  return spelling;
}

}  // namespace heddle::ptx

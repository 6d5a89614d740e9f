// Calls to `vprintf`, as records in the buffer that ROCm's OpenCL runtime prints after the launch.
//
// The buffer starts with the bytes that are used and the bytes that there are. A record is the number of a format and
// its values, packed in words. The formats are in the code object, so they must be known here; so must the strings for
// `%s`, which become part of them. Where the kernel chooses among constant strings, each choice has its own format.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "analysis/control_flow.h"
#include "analysis/provenance.h"
#include "backend/amdgpu/expand.h"
#include "backend/amdgpu/expansions.h"
#include "ir/own_position.h"
#include "support/error.h"
#include "transform/atomic_loop.h"
#include "transform/normalise.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

constexpr size_t most_records = 256;  ///< For one call.
constexpr size_t widest_field = 1 << 12;
constexpr uint32_t header_bytes = 8;

/// A constant string that an address may point at.
struct Text {
  VariableId variable;
  int64_t offset = 0;

  friend bool operator==(const Text&, const Text&) = default;
};

struct Field {
  uint32_t size = 4;
  std::optional<uint32_t> position;  ///< Among the call's values. Without one, the field is a backslash.
};

/// One way in which a call may print.
struct Record {
  std::vector<std::pair<Value, Text>> conditions;  ///< Addresses, and what they point at.
  std::string format;
  std::vector<Field> fields;

  /// The runtime has escapes for some characters, but none for the backslash.
  void append_text(std::string_view text) {
    constexpr std::string_view controls = "\a\b\f\n\r\v";
    for (const char character : text) {
      if (const size_t control = controls.find(character); control != std::string_view::npos) {
        format += {'\\', "abfnrv"[control]};
      } else if (character == '\\') {
        format += "%c";
        fields.emplace_back();
      } else {
        format += character == ':' ? "\\72" : character == '%' ? "%%" : std::string(1, character);
      }
    }
  }
};

struct Conversion {
  std::string_view flags;
  std::string_view width;
  std::string_view precision;  ///< With its point.
  std::string_view length;
  char letter = 0;

  [[nodiscard]] bool is_any(std::string_view letters) const { return letters.find(letter) != std::string_view::npos; }
  [[nodiscard]] bool is_long() const { return is_any("diouxX") && !length.empty() && !length.starts_with('h'); }
  [[nodiscard]] uint32_t size() const { return is_long() || !is_any("diouxXc") ? 8 : 4; }
  /// The runtime adds the second `l` itself.
  [[nodiscard]] std::string spelling() const {
    return fmt::format("%{}{}{}{}{}", flags, width, precision, is_long() ? "l" : size() == 4 ? length : "", letter);
  }
};

/// Removes a conversion, whose `%` has been read, from the front of a format.
Conversion take_conversion(std::string_view& rest) {
  const auto take_any = [&](std::string_view set) {
    const std::string_view taken = rest.substr(0, rest.find_first_not_of(set));
    rest.remove_prefix(taken.size());
    return taken;
  };
  Conversion conversion = {take_any("-+ #0"), take_any("0123456789"), take_any(".0123456789"), take_any("hljzt")};
  conversion.letter = rest.empty() ? ' ' : rest.front();
  rest = rest.substr(rest.empty() ? 0 : 1);
  return conversion;
}

std::string laid_out(const Conversion& conversion, std::string text) {
  const auto number = [](std::string_view digits) { return std::strtoull(std::string(digits).c_str(), nullptr, 10); };
  if (!conversion.precision.empty()) text = text.substr(0, number(conversion.precision.substr(1)));
  const size_t width = std::max(std::min<size_t>(number(conversion.width), widest_field), text.size());
  const bool pads_left = conversion.flags.find('-') == std::string_view::npos;
  return text.insert(pads_left ? 0 : text.size(), width - text.size(), ' ');
}

/// Works out the records of a function's calls, before it is changed.
class Planner {
 public:
  Planner(const Module& module, const Function& function)
      : module_(module),
        function_(function),
        predecessors_(predecessors_of(function)),
        homes_(defining_blocks(function)) {}

  std::vector<Record> plan(Value call) {
    call_ = call;
    std::vector<Record> records;
    const Value format = function_.operand(call, 0);
    for (const Text& text : choices(format, "a printf format that is not a constant string")) {
      std::ranges::move(plan_format({.conditions = {{format, text}}}, contents(text)), std::back_inserter(records));
    }
    return records;
  }

 private:
  [[noreturn]] void refuse(std::string_view construct) const {
    throw InputError(own_position(module_, function_, call_),
                     fmt::format("{} is not supported on AMD chips", construct));
  }

  std::vector<Record> plan_format(const Record& start, std::string_view rest) {
    std::vector<Record> records = {start};
    uint32_t end = 0;
    while (true) {
      const std::string_view plain = rest.substr(0, rest.find('%'));
      for (Record& record : records) record.append_text(plain);
      if (plain.size() == rest.size()) return records;
      rest.remove_prefix(plain.size() + 1);
      const Conversion conversion = take_conversion(rest);
      if (conversion.letter == '%') {
        for (Record& record : records) record.append_text("%");
        continue;
      }
      if (!conversion.is_any("diouxXcspaAeEfFgG")) refuse(fmt::format("printf's '{}'", conversion.spelling()));
      const auto position = static_cast<uint32_t>(align_up(end, conversion.size()));
      end = position + conversion.size();
      if (conversion.letter == 's') {
        records = with_strings(records, conversion, stored_at(position));
        continue;
      }
      for (Record& record : records) {
        record.format += conversion.spelling();
        record.fields.push_back({conversion.size(), position});
      }
    }
  }

  std::vector<Record> with_strings(const std::vector<Record>& records, const Conversion& conversion, Value address) {
    std::vector<Record> longer;
    for (const Text& text : choices(address, "printf's '%s' with a string that is not constant")) {
      for (const Record& record : records) {
        if (longer.size() == most_records) refuse("a printf with so many choices of strings");
        longer.push_back(record);
        longer.back().conditions.emplace_back(address, text);
        longer.back().append_text(laid_out(conversion, contents(text)));
      }
    }
    return longer;
  }

  [[nodiscard]] SplitAddress place_of(Value address) const {
    const SplitAddress outer = split_address(function_, address);
    if (function_.op(outer.base) != Op::cast_space) return outer;
    const SplitAddress inner = split_address(function_, function_.operand(outer.base, 0));
    return {inner.base, inner.offset + outer.offset};
  }

  /// The eight bytes that were last stored at that position among the call's values. Invalid if that is not plain.
  [[nodiscard]] Value stored_at(uint32_t position) const {
    const SplitAddress values = place_of(function_.operand(call_, 1));
    BlockId block = homes_[call_];
    std::span<const Value> before = function_.blocks[block].body;
    before = before.first(std::ranges::find(before, call_) - before.begin());
    while (true) {
      for (const Value store : before | std::views::reverse) {
        if (function_.op(store) != Op::store) continue;
        const SplitAddress place = place_of(function_.operand(store, 0));
        const int64_t offset = values.offset + position - place.offset;
        if (place.base != values.base || offset <= -8 || offset >= access_size(function_, store)) continue;
        const bool is_whole = offset % 8 == 0 && size_of(function_.type(function_.operand(store, 1))) == 8;
        return is_whole ? function_.operand(store, 1 + offset / 8) : Value();
      }
      if (predecessors_[block].size() != 1) return {};
      block = predecessors_[block][0].source;
      before = function_.blocks[block].body;
    }
  }

  /// Every string that an address may point at.
  std::vector<Text> choices(Value address, std::string_view otherwise) {
    std::vector<Text> texts;
    std::vector<SplitAddress> sources = {{address}};
    const auto add = [&](Text text) {
      if (!is_constant_text(text)) refuse(otherwise);
      if (std::ranges::find(texts, text) == texts.end()) texts.push_back(text);
    };
    for (size_t next = 0; next < sources.size(); ++next) {
      if (!sources[next].base || next == most_records) refuse(otherwise);
      const SplitAddress place = split_address(function_, sources[next].base);
      const int64_t offset = sources[next].offset + place.offset;
      if (function_.op(place.base) == Op::address_of) {
        add({VariableId(function_[place.base].immediate()), offset});
      } else if (const Variable* table = table_behind(place.base)) {
        for (const Relocation& entry : table->relocations) add({entry.target, entry.addend + offset});
      } else {
        const ValueList earlier = origins(place.base);
        if (earlier.empty()) refuse(otherwise);
        for (const Value origin : earlier) {
          const auto is_same = [&](SplitAddress source) { return source.base == origin && source.offset == offset; };
          if (std::ranges::none_of(sources, is_same)) sources.push_back({origin, offset});
        }
      }
    }
    if (texts.empty()) refuse(otherwise);
    return texts;
  }

  /// The values of which this is one. None if that is not known.
  [[nodiscard]] ValueList origins(Value value) const {
    switch (function_.op(value)) {
      case Op::cast_space:
      case Op::to_integer:
      case Op::to_address: return {function_.operand(value, 0)};
      case Op::select: return {function_.operand(value, 1), function_.operand(value, 2)};
      case Op::parameter: break;
      default: return {};
    }
    const ValueList& parameters = function_.blocks[homes_[value]].parameters;
    const size_t position = std::ranges::find(parameters, value) - parameters.begin();
    ValueList arguments;
    for (const EdgeId edge : predecessors_[homes_[value]])
      arguments.push_back(edge_at(function_, edge).arguments[position]);
    return arguments;
  }

  /// The constant table of addresses from which a value is loaded, if it is.
  [[nodiscard]] const Variable* table_behind(Value value) const {
    if (function_.op(value) != Op::load) return nullptr;
    do {
      value = function_.operand(value, 0);
    } while (function_.op(value) == Op::offset || function_.op(value) == Op::cast_space);
    if (function_.op(value) != Op::address_of) return nullptr;
    const Variable& table = module_.variables[VariableId(function_[value].immediate())];
    return table.is_read_only && !table.relocations.empty() ? &table : nullptr;
  }

  /// PTX cannot say that a global variable is constant, but the names of string literals are no C identifiers.
  [[nodiscard]] bool is_constant_text(const Text& text) const {
    if (!text.variable) return false;
    const Variable& variable = module_.variables[text.variable];
    const bool is_literal = variable.name.find("$str") != std::string::npos || variable.name.starts_with("_$_str");
    return (variable.is_read_only || is_literal) && static_cast<uint64_t>(text.offset) < variable.size;
  }

  [[nodiscard]] std::string contents(const Text& text) const {
    const auto bytes = module_.variables[text.variable].initial_bytes | std::views::drop(text.offset);
    return {bytes.begin(), std::ranges::find(bytes, 0)};
  }

  const Module& module_;
  const Function& function_;
  Predecessors predecessors_;
  IdVector<Value, BlockId> homes_;
  Value call_;
};

class Writer {
 public:
  Writer(Module& module, std::vector<std::string>& formats)
      : module_(module),
        formats_(formats),
        buffer_(module.variables.add(
            {.name = std::string(printf_buffer_name), .linkage = Linkage::imported, .alignment = 4})) {}

  /// Returns the number of values printed.
  Value write(Builder& builder, Value values, std::span<const Record> records) {
    Function& function = builder.function();
    const BlockId after = function.add_block();
    for (const Record& record : records) {
      BlockId otherwise;
      if (&record != &records.back()) {
        const BlockId chosen = function.add_block();
        otherwise = function.add_block();
        builder.branch(applies(builder, record), {chosen}, {otherwise});
        builder.block = chosen;
      }
      const auto is_value = [](const Field& field) { return field.position.has_value(); };
      const size_t count = std::ranges::count_if(record.fields, is_value) + record.conditions.size() - 1;
      write_record(builder, values, record, {after, {builder.b32(count)}});
      builder.block = otherwise;
    }
    builder.block = after;
    return function.add_parameter(after, Type::b32);
  }

 private:
  Value applies(Builder& builder, const Record& record) {
    Value all = builder.constant(Type::pred, 1);
    for (const auto& [address, text] : record.conditions) {
      const Value start = builder.function().address_of(text.variable, module_.variables[text.variable].space);
      const Value wanted =
          builder.resize(builder.cast_space(builder.offset(start, text.offset), Space::generic), Type::b64);
      all = builder.binary(Op::bit_and, all, builder.binary(Op::eq, builder.resize(address, Type::b64), wanted));
    }
    return all;
  }

  uint32_t number_of(const Record& record) {
    std::string entry = fmt::format("{}:{}:", formats_.size() + 1, record.fields.size());
    for (const Field& field : record.fields) entry += fmt::format("{}:", field.size);
    formats_.push_back(entry + record.format);
    return formats_.size();
  }

  /// A record that does not fit is left out.
  void write_record(Builder& builder, Value values, const Record& record, const Edge& done) {
    constexpr Access word = {.alignment = 4};
    constexpr Access counter = {.alignment = 4, .ordering = Ordering::relaxed, .scope = Scope::device};
    Function& function = builder.function();
    uint32_t bytes = 4;
    for (const Field& field : record.fields) bytes += field.size;
    const Value buffer = function.address_of(buffer_, Space::global);
    const Value capacity = builder.load(Type::b32, builder.offset(buffer, 4), counter);
    const auto fits = [&](Value used) {
      return builder.binary(Op::le_u, builder.with_constant(Op::add, used, header_bytes + bytes), capacity);
    };
    const Value start = update_in_loop(builder, buffer, Type::b32, counter, [&](Value used) {
      const Value more = builder.with_constant(Op::add, used, bytes);
      return builder.select(fits(used), more, used);
    });
    const BlockId fill = function.add_block();
    builder.branch(fits(start), {fill}, done);

    builder.block = fill;
    const Value place = builder.binary(Op::offset, buffer, builder.resize(start, Type::b64));
    int64_t end = header_bytes;
    const auto append = [&](Value value) {
      builder.store(builder.offset(place, std::exchange(end, end + 4)), value, word);
    };
    append(builder.b32(number_of(record)));
    if (function.op(values) == Op::cast_space) values = function.operand(values, 0);
    for (const auto& [size, position] : record.fields) {
      for (uint32_t part = 0; part < size; part += 4) {
        append(position ? builder.load(Type::b32, builder.offset(values, *position + part), word) : builder.b32('\\'));
      }
    }
    builder.jump(done.target, done.arguments);
  }

  Module& module_;
  std::vector<std::string>& formats_;
  VariableId buffer_;
};

}  // namespace

std::vector<FunctionId> expand_prints(Module& module, std::vector<std::string>& formats) {
  const FunctionId printer = module.find_function(print_function);
  if (!printer || !module.functions[printer].blocks.empty()) return {};
  Writer writer(module, formats);
  std::vector<FunctionId> changed;
  for (const FunctionId id : module.functions.ids()) {
    Function& function = module.functions[id];
    const auto prints = [&](Value value) {
      return function.op(value) == Op::call && function[value].immediate() == printer.index;
    };
    if (!any_instruction(function, prints)) continue;
    const Function original = function;
    Planner planner(module, original);
    Rewriter rewriter(function);
    rewriter.run([&](Value value) {
      return prints(value) &&
             rewriter.replace(value, writer.write(rewriter, function.operand(value, 1), planner.plan(value)));
    });
    normalise_control_flow(function);
    changed.push_back(id);
  }
  return changed;
}

}  // namespace heddle::amdgpu

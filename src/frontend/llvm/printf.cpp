// OpenCL's `printf`, as calls to CUDA's `vprintf`.
//
// The format is rewritten while compiling, into one that NVIDIA's driver understands: a vector becomes one conversion
// for each lane, and every value is widened to an `int`, a `long long` or a `double`. Text goes to global memory, where
// the driver looks for it after the launch.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "frontend/llvm/floats.h"
#include "frontend/llvm/function_importer.h"
#include "frontend/llvm/refusal.h"

namespace heddle::importer {

struct Conversion {
  llvm::StringRef spelling;  ///< All of it, from the `%`.
  llvm::StringRef layout;    ///< The `%`, flags, width and precision.
  unsigned lanes = 1;
  unsigned width = 32;  ///< Of an integer.
  char letter = 0;

  [[nodiscard]] bool is_float() const { return llvm::StringRef("aAeEfFgG").contains(letter); }
};

struct PrintCall {
  std::string format;
  Parts values;
  /// The driver lacks `%F`. So a call ends at one, with `%f`, or at run time `%E` to get `INF` and `NAN`.
  bool ends_in_capital_f = false;
};

namespace {

/// The driver ignores a call's values after these.
constexpr size_t most_values = 32;

/// Removes a conversion from the front of a format.
Conversion take_conversion(llvm::StringRef& format) {
  llvm::StringRef rest = format.drop_front().ltrim("-+ #0").drop_while(llvm::isDigit);
  if (rest.consume_front(".")) rest = rest.drop_while(llvm::isDigit);
  Conversion conversion = {.layout = format.drop_back(rest.size())};
  const bool has_bad_lanes = rest.consume_front("v") && (rest.consumeInteger(10, conversion.lanes) ||
                                                         !llvm::is_contained({2U, 3U, 4U, 8U, 16U}, conversion.lanes));
  constexpr auto lengths = std::to_array<std::pair<llvm::StringRef, unsigned>>(
      {{"hh", 8}, {"hl", 32}, {"h", 16}, {"ll", 64}, {"l", 64}, {"z", 64}, {"t", 64}, {"j", 64}});
  for (const auto& [length, width] : lengths) {
    if (!rest.consume_front(length)) continue;
    conversion.width = width;
    break;
  }
  conversion.letter = rest.empty() ? '\0' : rest.front();
  conversion.spelling = format.drop_back(rest.substr(1).size());
  const llvm::StringRef others = conversion.lanes == 1 ? "diouxXcsp" : "diouxX";
  if (has_bad_lanes || (!conversion.is_float() && !others.contains(conversion.letter))) {
    unsupported(fmt::format("printf's conversion '{}'", conversion.spelling.str()));
  }
  format = rest.drop_front();
  return conversion;
}

void append(std::vector<PrintCall>& prints, const Conversion& conversion, Value value, bool is_long) {
  if (prints.back().values.size() == most_values) prints.emplace_back();
  PrintCall& print = prints.back();
  print.ends_in_capital_f = conversion.letter == 'F';
  print.format += fmt::format("{}{}{}", conversion.layout.str(), is_long ? "ll" : "",
                              print.ends_in_capital_f ? 'f' : conversion.letter);
  print.values.push_back(value);
  if (print.ends_in_capital_f) prints.emplace_back();
}

}  // namespace

std::optional<llvm::StringRef> FunctionImporter::constant_text(const llvm::Value* pointer) {
  const Value place = address(pointer->stripPointerCasts());
  if (function_->op(place) != Op::address_of) return {};
  return module_->text_in(VariableId((*function_)[place].immediate()));
}

Value FunctionImporter::text_address(llvm::StringRef text) {
  return builder_.cast_space(function_->address_of(module_->text_variable(text), Space::global), Space::generic);
}

/// An integer of the wrong width, such as a `size_t` for `%d`, is converted.
Parts FunctionImporter::printed_values(const Conversion& conversion, const llvm::Value* argument) {
  const llvm::Type* type = argument->getType()->getScalarType();
  if (!is_native(type) || lane_count(argument->getType()) != conversion.lanes ||
      type->isFloatingPointTy() != conversion.is_float() || (conversion.letter == 's' && !type->isPointerTy())) {
    throw Refusal(fmt::format("printf's argument for '{}' has the wrong type", conversion.spelling.str()));
  }
  if (conversion.letter == 's') {
    if (const auto text = constant_text(argument)) return {text_address(*text)};
  }
  Parts values = parts(argument);
  for (Value& value : values) {
    if (type->isPointerTy()) value = builder_.cast_space(value, Space::generic);
    if (conversion.is_float()) {
      value = resize_float(builder_, value, Type::b64);
    } else if (conversion.letter == 'p' || conversion.letter == 's') {
      value = builder_.resize(value, Type::generic_address);
    } else {
      const bool is_signed = conversion.letter == 'd' || conversion.letter == 'i';
      // A vector's lanes have not been promoted, and say their own width.
      const unsigned width = conversion.lanes > 1 ? scalar_width(type) : conversion.width;
      value = builder_.resize(value, type_of_width(conversion.letter == 'c' ? 32 : width), is_signed);
      if (width < 32) value = builder_.resize(value, Type::b32, is_signed);
    }
  }
  return values;
}

Value FunctionImporter::call_printer(const PrintCall& print) {
  Value format = text_address(print.format);
  if (print.ends_in_capital_f) {
    constexpr uint32_t finite_classes = 0x1f8;
    const Value otherwise = text_address(print.format.substr(0, print.format.size() - 1) + 'E');
    format = builder_.select(is_in_classes(builder_, print.values.back(), finite_classes), format, otherwise);
  }
  Value values = builder_.constant(Type::generic_address, 0);
  if (!print.values.empty()) {
    const Value slot = add_slot(8 * print.values.size(), 8, "printf");
    uint64_t end = 0;
    for (const Value value : print.values) {
      const uint32_t size = size_of(builder_.type(value));
      end = align_up(end, size) + size;
      builder_.store(builder_.offset(slot, static_cast<int64_t>(end - size)), value, {.alignment = size});
    }
    values = builder_.cast_space(slot, Space::generic);
  }
  const FunctionId printer = module_->printer();
  return builder_.call(printer, module_->module().functions[printer].signature, std::array{format, values});
}

/// The lanes of a warp take turns, so that each one's text stays together.
void FunctionImporter::print_lane_by_lane(llvm::ArrayRef<PrintCall> prints) {
  const BlockId header = function_->add_block();
  const BlockId body = function_->add_block();
  const BlockId latch = function_->add_block();
  const BlockId after = function_->add_block();
  function_->blocks[header].unroll = unroll::never;
  const Value turn = function_->add_parameter(header, Type::b32);
  builder_.jump(header, {builder_.b32(0)});
  builder_.block = header;
  builder_.branch(builder_.binary(Op::eq, turn, builder_.special(Special::lane)), {body}, {latch});
  builder_.block = body;
  for (const PrintCall& print : prints) call_printer(print);
  builder_.jump(latch);
  builder_.block = latch;
  const Value next = builder_.with_constant(Op::add, turn, 1);
  builder_.branch(builder_.with_constant(Op::lt_u, next, warp_size), {header, {next}}, {after});
  builder_.block = after;
}

void FunctionImporter::import_printf(const llvm::CallInst& call) {
  require_valid(call.getType()->isIntegerTy(32) && !call.arg_empty() && call.getArgOperand(0)->getType()->isPointerTy(),
                "printf has the wrong type");
  const std::optional<llvm::StringRef> format = constant_text(call.getArgOperand(0));
  if (!format) unsupported("a printf format that is not a constant string");

  std::vector<PrintCall> prints(1);
  unsigned position = 1;
  for (llvm::StringRef rest = *format; !rest.empty();) {
    if (const size_t plain = rest.starts_with("%%") ? 2 : std::min(rest.find('%'), rest.size()); plain != 0) {
      prints.back().format += rest.take_front(plain);
      rest = rest.drop_front(plain);
      continue;
    }
    const Conversion conversion = take_conversion(rest);
    if (position == call.arg_size()) {
      throw Refusal(fmt::format("printf has no argument for '{}'", conversion.spelling.str()));
    }
    const Parts values = printed_values(conversion, call.getArgOperand(position++));
    for (size_t lane = 0; lane < values.size(); ++lane) {
      if (lane != 0) prints.back().format += ',';
      append(prints, conversion, values[lane], !conversion.is_float() && builder_.type(values[lane]) == Type::b64);
    }
  }
  if (prints.size() > 1 && prints.back().format.empty()) prints.pop_back();
  if (prints.size() == 1) {
    call_printer(prints[0]);
  } else {
    print_lane_by_lane(prints);
  }
  // `vprintf` fails only for a null format.
  define(call, builder_.b32(0));
}

void FunctionImporter::import_vprintf(const llvm::CallInst& call) {
  auto is_word = [](const llvm::Value* each) {
    return each->getType()->isPointerTy() || each->getType()->isIntegerTy(64);
  };
  require_valid(call.getType()->isIntegerTy(32) && call.arg_size() == 2 && llvm::all_of(call.args(), is_word),
                "vprintf has the wrong type");
  Parts arguments;
  for (const llvm::Value* argument : call.args()) {
    const Value word = value(argument);
    arguments.push_back(is_address(builder_.type(word)) ? builder_.cast_space(word, Space::generic)
                                                        : builder_.resize(word, Type::generic_address));
  }
  const FunctionId printer = module_->printer();
  define(call, builder_.call(printer, module_->module().functions[printer].signature, arguments));
}

}  // namespace heddle::importer

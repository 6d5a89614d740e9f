#include "execute/operation.h"

#include <algorithm>

#include "execute/code_builder.h"
#include "execute/grid.h"
#include "execute/steps.h"

namespace heddle::execute {

void transfer(const Step* port, Warp& warp, LaneMask lanes, const Lanes<uint64_t>& addresses,
              Lanes<Payload>& payloads) {
  if (lanes == 0) return;
  const Site& site = warp.code.sites[port->extra];
  const std::span<const Register> values(&warp.code.value_lists[site.first_value], align_up(site.size, 4) / 4);
  warp.lanes<uint64_t>(port->operands[0]) = addresses;
  for (size_t word = 0; site.writes && word < values.size(); ++word) {
    for (const unsigned lane : EachLane{lanes}) warp.lanes<uint32_t>(values[word])[lane] = payloads[lane][word];
  }
  const LaneMask active = std::exchange(warp.active, lanes);
  port->run(port, warp);
  warp.active = active;
  for (size_t word = 0; !site.writes && word < values.size(); ++word) {
    for (const unsigned lane : EachLane{lanes}) payloads[lane][word] = warp.lanes<uint32_t>(values[word])[lane];
  }
}

Lanes<uint64_t> read_lanes(const Warp& warp, Cell cell) {
  Lanes<uint64_t> values;
  for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = warp.get(cell, lane);
  return values;
}

const Step* run_operation(const Step* step, Warp& warp) {
  const Operation& operation = warp.code.operations[step->extra];
  operation.run(step, warp);
  return step + operation.length;
}

const Step* refuse_operation(const Step* step, Warp& warp) {
  const Opaque& opaque = warp.grid.module.opaques[OpaqueId(step->form.immediate)];
  const std::string name = opaque.opcode() == "mov" ? opaque.layout.substr(opaque.layout.find('%')) : opaque.name;
  warp.grid.fault(warp, step, first_lane(warp.active), "'" + name + "' cannot run on the CPU");
}

std::string_view name_of(const Step* step, const Module& module) {
  return step->form.op == Op::opaque ? module.opaques[OpaqueId(step->form.immediate)].opcode() : name_of(step->form.op);
}

Request::Request(CodeBuilder& builder, OpaqueId id)
    : builder_(builder), id_(id), opaque_(builder.module.opaques[id]), modifiers_(opaque_.modifiers()) {}

void Request::add_input(Cell cell, std::optional<uint64_t> constant) {
  inputs_.push_back(cell);
  constants_.push_back(constant);
}

/// A literal's precision need not be the instruction's.
Cell Request::real_literal(size_t input) {
  const Type type = opaque_.has("f64") ? Type::b64 : Type::b32;
  if (type == inputs_[input].type) return inputs_[input];
  const double value = float_value(*constants_[input], width_of(inputs_[input].type));
  return {builder_.constant(bank_of(type), float_bits(value, width_of(type))), type};
}

/// Returns false for the forms of operand that no decoder knows: negated, in part, or both read and written.
bool Request::find_operands() {
  for (const OpaqueOperand& found : opaque_.operands()) {
    const std::string_view text = found.text;
    const bool is_plain = text.starts_with('%') || text.find_first_of("!-.") == std::string_view::npos;
    if (!is_plain || (found.operand_count != 0 && found.result_count != 0)) return false;
    Operand& operand = operands_.emplace_back(Operand{text});
    if (found.operand_count == 1) operand.constant = constants_[found.first_operand];
    auto next = found.result_count != 0 ? results_.begin() + found.first_result : inputs_.begin() + found.first_operand;
    for (size_t position = 0; !text.starts_with('%') && position < text.size(); ++position) {
      if (text[position] == '_') operand.cells.emplace_back();
      if (text[position] != '$') continue;
      const auto placeholder = static_cast<Placeholder>(text[++position]);
      for (unsigned count = operands_taken(placeholder) + results_taken(placeholder); count > 0; --count) {
        operand.cells.push_back(*next++);
      }
      if (placeholder == Placeholder::real) operand.cells.back() = real_literal(next - 1 - inputs_.begin());
    }
  }
  return true;
}

void Request::decode() {
  bool is_known = false;
  if (find_operands()) {
    for (const auto decoder :
         {decode_memory_operation, decode_matrix_operation, decode_number_operation, decode_thread_operation}) {
      is_known = is_known || decoder(*this);
    }
  }
  if (!is_known || !modifiers_.empty()) {
    builder_.emit({.run = refuse_operation, .form = form()});
    return;
  }
  for (const Step& step : steps_) builder_.emit(step);
  for (const Step& port : ports_) builder_.emit(port);
}

bool Request::take(std::string_view modifier) { return choose({modifier}).has_value(); }

std::optional<size_t> Request::choose(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return std::nullopt;
  const auto choice = static_cast<size_t>(std::ranges::find(choices, *found) - choices.begin());
  modifiers_.erase(found);
  return choice;
}

std::string_view Request::take_starting(std::string_view prefix) {
  for (const std::string_view modifier : modifiers_) {
    if (modifier.starts_with(prefix) && take(modifier)) return modifier;
  }
  return {};
}

std::vector<NumberFormat> Request::take_formats() {
  std::vector<NumberFormat> formats;
  for (const std::string_view modifier : std::exchange(modifiers_, {})) {
    if (const std::optional<NumberFormat> format = find_format(modifier)) {
      formats.push_back(*format);
    } else {
      modifiers_.push_back(modifier);
    }
  }
  return formats;
}

void Request::ignore_placement() {
  while (choose({"global", "shared", "shared::cta", "local", "const", "ca", "cg", "cs", "lu", "wb", "wt"}) ||
         !take_starting("L1::").empty() || !take_starting("L2::").empty()) {
  }
}

Register Request::narrow(size_t operand) {
  return constant(operand) ? builder_.constant(Bank::narrow, *constant(operand) & UINT32_MAX) : cell(operand).place;
}

Register Request::scratch() { return builder_.spare[static_cast<size_t>(Bank::narrow)]; }

void Request::note_clock() { builder_.code.reads_clock = true; }

Port Request::add_port(Op op, size_t address_operand, uint32_t size, Access access) {
  std::vector<Register>& values = builder_.port_values[op == Op::load ? 0 : 1];
  const size_t count = align_up(size, 4) / 4;
  while (values.size() < count) values.push_back(builder_.file.add(Bank::narrow));
  Step port{.result = values[0],
            .operands = {builder_.port_address, values[0], no_register},
            .form = {op, type_of_width(8 * std::min(size, 4U)), cell(address_operand).type}};
  access.alignment = size;
  builder_.complete_access(port, access, std::span(values).first(count));
  ports_.push_back(port);
  return static_cast<Port>(ports_.size());
}

uint32_t Request::add_operation(Operation operation) {
  builder_.code.operations.push_back(std::move(operation));
  return static_cast<uint32_t>(builder_.code.operations.size() - 1);
}

bool Request::run(Run function) {
  const auto length = static_cast<uint32_t>(1 + ports_.size());
  return run_step(
      {.run = run_operation, .form = form(), .extra = add_operation({results_, std::move(function), length})});
}

bool Request::run_together(Run function) {
  run_step({.run = synchronise_lanes,
            .operands = {builder_.constant(Bank::narrow, all_lanes), no_register, no_register},
            .form = form(),
            .extra = add_operation({})});
  return run([function = std::move(function)](const Step* step, Warp& warp) {
    if (warp.active != all_lanes) {
      warp.grid.fault(warp, step, first_lane(warp.active),
                      std::string(name_of(step, warp.grid.module)) + " needs all 32 lanes of its warp");
    }
    function(step, warp);
  });
}

bool Request::exchange(size_t mask_operand, Cell offered, decltype(Operation::exchange) function) {
  if (cells(0).empty()) return false;
  return run_step({.run = synchronise_lanes,
                   .operands = {narrow(mask_operand), no_register, no_register},
                   .form = form(),
                   .extra = add_operation({.results = cells(0), .exchange = std::move(function), .offered = offered})});
}

bool Request::run_step(const Step& step) {
  steps_.push_back(step);
  return true;
}

bool Request::run_atomic(Step step, const Access& access) {
  builder_.complete_access(step, access, {&step.result, 1});
  builder_.code.sites.back().has_halves = true;
  return run_step(step);
}

bool Request::compute(std::function<uint64_t(uint64_t, uint64_t, uint64_t)> function) {
  std::array<Cell, 4> operands;
  if (operand_count() == 0 || operand_count() > operands.size() || cells(0).size() != 1) return false;
  for (size_t operand = 0; operand < operand_count(); ++operand) operands[operand] = cell(operand);
  return run([operands, function = std::move(function)](const Step* /*step*/, Warp& warp) {
    const auto [result, a, b, c] = operands;
    for (const unsigned lane : EachLane{warp.active}) {
      warp.set(result, lane, function(warp.get(a, lane), warp.get(b, lane), warp.get(c, lane)));
    }
  });
}

}  // namespace heddle::execute

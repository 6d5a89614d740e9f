#include "execute/vector_builder.h"

#include <algorithm>

#include "execute/code_builder.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

/// The form as an op on bits, for which an address is a number.
Form on_bits(Form form) {
  form.type = std::min(form.type, Type::b64);
  form.operand_type = std::min(form.operand_type, Type::b64);
  if (form.op == Op::offset || form.op == Op::cast_space) form.op = Op::add;
  if (form.op == Op::to_integer || form.op == Op::to_address) form.op = Op::freeze;
  return form;
}

bool is_short(Type type) { return type == Type::b8 || type == Type::b16; }

/// Whether the op on 32 bits does for 8 and 16 too, which registers hold zero-extended.
bool ignores_width(Op op) {
  return info(op).shape == Shape::logic || op == Op::freeze || op == Op::select || op == Op::zext || op == Op::shr_u ||
         op == Op::eq || op == Op::ne || op == Op::lt_u || op == Op::le_u || op == Op::min_u || op == Op::max_u;
}

}  // namespace

VectorBuilder::VectorBuilder(CodeBuilder& builder) : builder_(builder), code_(builder.code.vectors) {
  code_.entries.push_back(0);
}

void VectorBuilder::emit(VectorStep step) {
  step.origin = static_cast<uint32_t>(builder_.code.steps.size() - 1);
  code_.steps.push_back(step);
}

/// Lanes that go on after the last ordinary step start with whichever vector step is emitted next.
void VectorBuilder::end_step() {
  code_.entries.resize(builder_.code.steps.size() + 1, static_cast<uint32_t>(code_.steps.size()));
}

void VectorBuilder::note_written(Register place) {
  if (!spread_.empty()) spread_.erase(place);
  if (previous_.place == place) previous_ = {};
  for (RecentSurvey& recent : recent_surveys_) {
    if (recent.surveyed == place) recent.surveyed = no_register;
  }
}

/// For a step that lanes may leave by other ways, or that writes registers which are not known here.
void VectorBuilder::forget() {
  previous_ = {};
  spread_.clear();
  for (RecentSurvey& recent : recent_surveys_) recent.surveyed = no_register;
}

Sink VectorBuilder::sink_for(Register place) const {
  return builder_.file.keeping(place) == Keeping::whole ? Sink::all_lanes : Sink::active_lanes;
}

std::optional<uint64_t> VectorBuilder::constant_in(Register place) const {
  const auto found = builder_.constant_bits.find(place);
  return found == builder_.constant_bits.end() ? std::nullopt : std::optional(found->second);
}

void VectorBuilder::spread(Register place, Bank bank) {
  if (bank == Bank::mask || builder_.file.keeping(place) != Keeping::uniform || !spread_.insert(place).second) return;
  emit({.run = code_.handlers->spread(bank), .result = place});
}

void VectorBuilder::note_uses(uint32_t count) {
  if (previous_.place != no_register && previous_.step + 1 == code_.steps.size()) previous_.uses_left = count;
}

void VectorBuilder::add_step() {
  if (code_.handlers == nullptr) return;
  const Step& step = builder_.code.steps.back();
  if (step.run == jump || step.run == jump_back || step.run == branch) {
    jumps_.push_back(static_cast<uint32_t>(code_.steps.size()));
    emit({.run = step.run == branch ? code_.handlers->branch() : code_.handlers->jump(step.run == jump_back),
          .operands = step.operands,
          .immediate = step.extra});
    forget();
  } else if (!has(step.form.op, trait::evaluable) && step.form.op != Op::cast_space) {
    emit({.run = code_.handlers->delegate()});
    forget();
  } else if (!add_pure(step)) {
    const Form& form = step.form;
    for (unsigned position = 0; position < operand_count(info(form.op).shape); ++position) {
      spread(step.operands[position], bank_of(operand_type(form.op, form.type, form.operand_type, position)));
    }
    emit({.run = code_.handlers->delegate()});
    note_written(step.result);
    previous_ = {};
  }
  end_step();
}

/// Returns false if the ordinary step has to run.
bool VectorBuilder::add_pure(const Step& step) {
  const Form form = on_bits(step.form);
  Lanewise lanewise = {{.op = form.op, .bank = bank_of(form.operand_type), .sink = sink_for(step.result)},
                       {.result = step.result, .operands = step.operands, .immediate = form.immediate}};
  if (step.form.op == Op::cast_space) {
    const uint64_t shift = window_of(space_of(step.form.operand_type)) - window_of(space_of(step.form.type));
    lanewise.step.operands[1] = builder_.constant(Bank::wide, shift);
  }
  if (builder_.file.keeping(step.result) == Keeping::uniform) {
    lanewise.step.run = code_.handlers->uniform(form);
    emit(lanewise.step);
    note_written(step.result);
    return true;
  }
  if (form.type == Type::pred) lanewise.form.sink = Sink::active_lanes;
  if (!simplify(form, lanewise) || code_.handlers->lanewise(lanewise.form) == nullptr) return false;
  add_lanewise(lanewise);
  return true;
}

/// Restates an op as one of those that vector steps have, or returns false.
bool VectorBuilder::simplify(const Form& form, Lanewise& lanewise) {
  auto& [a, b, c] = lanewise.step.operands;
  if ((form.flags & (flag::flush | flag::rounding_mask)) != 0) return false;
  if (form.op == Op::trunc && form.operand_type != Type::b64) {
    lanewise.form.op = Op::bit_and;
    b = builder_.constant(Bank::narrow, low_mask(width_of(form.type)));
    return form.type != Type::pred;
  }
  if ((is_short(form.type) || is_short(form.operand_type)) && !ignores_width(form.op)) return false;
  if (form.op == Op::zext && form.operand_type == Type::pred) {
    lanewise.form.op = Op::select;
    b = builder_.constant(bank_of(form.type), 1);
    c = builder_.constant(bank_of(form.type), 0);
  }
  if (lanewise.form.op == Op::zext && form.type != Type::b64) lanewise.form.op = Op::freeze;
  if (lanewise.form.op == Op::select) {
    lanewise.form.bank = bank_of(form.type);
    lanewise.step.operands = {b, c, a};
  }
  return (form.op != Op::trunc || form.type == Type::b32) && take_constant(lanewise);
}

/// Moves an amount or a selector into the step, or returns false if it is not a constant that vector steps take.
bool VectorBuilder::take_constant(Lanewise& lanewise) const {
  auto& [form, step] = lanewise;
  const Shape shape = info(form.op).shape;
  if (shape != Shape::shift && shape != Shape::funnel && shape != Shape::permute) return true;
  const std::optional<uint64_t> constant =
      constant_in(std::exchange(step.operands[shape == Shape::shift ? 1 : 2], no_register));
  if (!constant) return false;
  const auto bits = static_cast<uint32_t>(*constant);
  if (shape == Shape::shift) {
    step.immediate = bits;
    return bits < (form.bank == Bank::wide ? 64 : 32);
  }
  if (shape == Shape::funnel) {
    step.immediate = (std::exchange(form.op, Op::funnel_left) == Op::funnel_left ? bits : -bits) % 32;
    return step.immediate != 0;
  }
  step.immediate = byte_choices(bits, 0);
  step.operands[2] = byte_choices(bits, 1);
  // An operand that gives no byte need not be read.
  if (step.operands[2] == byte_choices(0, 1)) step.operands[1] = step.operands[0];
  return (bits & 0x8888) == 0;
}

/// Of the variants that have a handler, the one that reads least from the register file.
VectorBuilder::Lanewise VectorBuilder::best_variant(const Lanewise& plain) const {
  const bool commutes = has(plain.form.op, trait::commutative) || plain.form.op == Op::fma;
  Lanewise best = plain;
  int best_saving = 0;
  for (const bool swaps : {false, true}) {
    Lanewise variant = plain;
    auto& [first, second, third] = variant.step.operands;
    if (swaps && second == no_register) break;
    if (swaps) std::swap(first, second);
    variant.form.is_swapped = swaps && !commutes;
    variant.form.takes_previous = first == previous_.place;
    for (const Second source : {Second::lanes, Second::first_lane, Second::same_as_first}) {
      if (source == Second::same_as_first && first != second) continue;
      if (source == Second::first_lane && (second == no_register || !is_same_in_lanes(builder_.file.keeping(second))))
        continue;
      variant.form.second = source;
      const int saving = (variant.form.takes_previous ? 2 : 0) + (source != Second::lanes ? 1 : 0);
      if (saving <= best_saving || code_.handlers->lanewise(variant.form) == nullptr) continue;
      best = variant;
      best_saving = saving;
    }
  }
  return best;
}

void VectorBuilder::add_lanewise(const Lanewise& plain) {
  auto [form, step] = best_variant(plain);
  const auto [first, second, third] = step.operands;
  const bool also_reads_it =
      (second == first && form.second == Second::lanes) || (form.op == Op::fma && third == first);
  if (form.takes_previous && !also_reads_it) take_previous();
  if (!form.takes_previous) spread(first, form.bank);
  if (form.second == Second::lanes && second != no_register) spread(second, form.bank);
  if (form.op == Op::fma) spread(third, form.bank);
  step.run = code_.handlers->lanewise(form);
  emit(step);
  note_written(step.result);
  if (bank_of(builder_.code.steps.back().form.type) == Bank::narrow) {
    previous_ = {step.result, static_cast<uint32_t>(code_.steps.size() - 1), form};
  }
}

void VectorBuilder::take_previous() {
  previous_.uses_left -= std::ranges::count(builder_.code.steps.back().operands, previous_.place);
  if (previous_.uses_left != 0) return;
  if (previous_.form) previous_.form->sink = Sink::none;
  code_.steps[previous_.step].run =
      previous_.form ? code_.handlers->lanewise(*previous_.form) : code_.handlers->load_word(Sink::none);
}

Register VectorBuilder::add_lasting_survey(Register place) {
  const Register survey = builder_.file.add_bytes(sizeof(Survey));
  emit({.run = code_.handlers->survey(), .result = survey, .operands = {place}});
  return survey;
}

Register VectorBuilder::survey(Register place) {
  if (place == no_register) {
    if (zero_survey_ == no_register) zero_survey_ = builder_.file.add_bytes(sizeof(Survey));
    return zero_survey_;
  }
  const auto* const found = std::ranges::find(recent_surveys_, place, &RecentSurvey::surveyed);
  if (found != recent_surveys_.end()) return found->place;
  RecentSurvey& recent = recent_surveys_[survey_count_++ % recent_surveys_.size()];
  if (recent.place == no_register) recent.place = builder_.file.add_bytes(sizeof(Survey));
  recent.surveyed = place;
  emit({.run = code_.handlers->survey(), .result = recent.place, .operands = {place}});
  return recent.place;
}

void VectorBuilder::add_access(Register survey, Register base) {
  const Step& access = builder_.code.steps.back();
  const Site& site = builder_.code.sites[access.extra];
  const std::span<const Register> values(&builder_.code.value_lists[site.first_value], site.value_count);
  const unsigned size = size_of(access.form.type);
  VectorStep step{.run = code_.handlers->track(),
                  .result = access.result,
                  .operands = {survey, base, access.extra},
                  .immediate = site.access.alignment - 1};
  if ((site.writes || site.access.is_invariant) && !has_short_addresses(site.space)) emit(step);
  const bool loads_word = !site.writes && !site.is_uniform && site.size == 4 && values.size() == 1;
  if (site.writes) {
    for (const Register value : values) spread(value, bank_of(access.form.type));
    step.run = code_.handlers->store(size);
  } else {
    for (const Register value : values) note_written(value);
    step.run =
        loads_word ? code_.handlers->load_word(sink_for(step.result)) : code_.handlers->load(size, site.is_uniform);
  }
  emit(step);
  if (loads_word) previous_ = {step.result, static_cast<uint32_t>(code_.steps.size() - 1)};
  end_step();
}

void VectorBuilder::finish() {
  for (const uint32_t position : jumps_) {
    VectorStep& step = code_.steps[position];
    const Step& ordinary = builder_.code.steps[step.origin];
    for (unsigned operand = 1; operand <= (ordinary.run == branch ? 2 : 1); ++operand) {
      step.operands[operand] = code_.entries[ordinary.operands[operand]] - position;
    }
  }
  code_.uniform_registers = builder_.file.uniform_registers();
}

}  // namespace heddle::execute

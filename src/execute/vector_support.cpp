// The rare paths of vector steps, which are compiled once for all instruction sets.

#include "execute/access.h"

namespace heddle::execute {

void evaluate_uniform(const VectorStep* step, const Warp& warp) {
  const Form& form = warp.step_at(step->origin)->form;
  std::array<uint64_t, 3> values = {};
  for (unsigned position = 0; position < operand_count(info(form.op).shape); ++position) {
    const Bank bank = bank_of(operand_type(form.op, form.type, form.operand_type, position));
    values[position] = warp.get(step->operands[position], bank, 0);
  }
  warp.set_uniform(step->result, bank_of(form.type), evaluate(form, values[0], values[1], values[2]));
}

void access_slowly(const VectorStep* step, Warp& warp) {
  const Step* const access = warp.step_at(step->origin);
  const Site& site = warp.code.sites[access->extra];
  warp.spread(step->operands[1], Bank::wide);
  for (const Step* next = access - site.address_steps; next <= access;) next = next->run(next, warp);

  const Bank bank = bank_of(access->form.type);
  for (uint32_t position = 0; site.is_uniform && position < site.value_count; ++position) {
    const Register place = warp.code.value_lists[site.first_value + position];
    warp.set_uniform(place, bank, warp.get(place, bank, first_lane(warp.active)));
  }

  Object* const object = warp.grid.recent_objects[access->extra];
  const uint64_t address = object->address - window_of(site.space);
  warp.grid.reaches[access->extra] = {address - site.displacement, object->size - site.size + 1, object->host, object,
                                      address};
}

void track_surveyed(const VectorStep* step, const Warp& warp, uint64_t offset) {
  const Step* const access = warp.step_at(step->origin);
  const Site& site = warp.code.sites[access->extra];
  Object& object = *warp.grid.reaches[access->extra].object;
  if (!is_tracked(warp, site, object)) return;
  const auto& survey = *reinterpret_cast<const Survey*>(warp.storage.registers.data() + step->operands[0]);
  uint32_t differences = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) differences |= survey.offsets[lane] ^ lane * site.size;
  if (survey.span == 0 || (differences == 0 && warp.active == all_lanes)) {
    track(access, warp, first_lane(warp.active), object, offset, survey.span + site.size);
    return;
  }
  Lanes<uint64_t> offsets;
  for (unsigned lane = 0; lane < warp_size; ++lane) offsets[lane] = offset + survey.offsets[lane];
  track_lanes(access, warp, object, offsets);
}

}  // namespace heddle::execute

// The opaque instructions that concern a thread's place among others: exchanges within a warp, `bar.arrive`, and the
// special registers that describe the machine.

#include <algorithm>

#include "execute/grid.h"
#include "execute/operation.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

bool match(Request& request) {
  const std::optional<size_t> mode = request.choose({"any", "all"});
  const std::vector<NumberFormat> formats = request.take_formats();
  if (!mode || formats.size() != 1 || request.operand_count() != 3) return false;
  const uint64_t compared = low_mask(formats[0].width);
  return request.exchange(2, request.cell(1), [=](const Lanes<uint64_t>& offered, LaneMask members, unsigned lane) {
    const LaneMask alike =
        lanes_where(members, [&](unsigned other) { return ((offered[other] ^ offered[lane]) & compared) == 0; });
    return Exchanged{*mode == 0 || alike == members ? alike : 0, alike == members};
  });
}

bool reduce(Request& request) {
  const std::optional<size_t> choice = request.choose({"add", "and", "or", "xor", "min", "max"});
  const std::optional<size_t> type = request.choose({"b32", "u32", "s32", "f32"});
  if (!choice || !type || request.operand_count() != 3) return false;
  constexpr std::array minima = {Op::min_u, Op::min_u, Op::min_s, Op::fmin};
  constexpr std::array maxima = {Op::max_u, Op::max_u, Op::max_s, Op::fmax};
  const std::array ops = {Op::add, Op::bit_and, Op::bit_or, Op::bit_xor, minima[*type], maxima[*type]};
  const Form form{ops[*choice], Type::b32, Type::b32};
  return request.exchange(2, request.cell(1), [=](const Lanes<uint64_t>& offered, LaneMask members, unsigned) {
    uint64_t total = offered[first_lane(members)] & UINT32_MAX;
    for (const unsigned lane : EachLane{members & (members - 1)})
      total = evaluate(form, total, offered[lane] & UINT32_MAX);
    return Exchanged{total};
  });
}

bool elect(Request& request) {
  return request.operand_count() == 2 &&
         request.exchange(1, {}, [](const Lanes<uint64_t>&, LaneMask members, unsigned lane) {
           return Exchanged{first_lane(members), lane == first_lane(members)};
         });
}

bool arrive(Request& request) {
  request.take("cta");
  request.take("aligned");
  return request.take("arrive") && request.operand_count() == 2 &&
         request.run_step(
             {.run = barrier, .operands = {request.narrow(0), request.narrow(1), no_register}, .form = request.form()});
}

/// The machine has one multiprocessor, its clocks count instructions, and a launch is not cooperative.
bool read_special_register(Request& request) {
  if (request.operand_count() != 2) return false;
  const std::string_view name = request.text(1);
  std::function<uint64_t(const Warp&)> read;
  if (name == "%smid" || name == "%gridid" || name.starts_with("%envreg")) read = [](const Warp&) { return 0; };
  // No shared memory is reserved, so an access there faults. Cooperative groups form the address even if they need
  // none.
  if (name.starts_with("%reserved_smem_offset")) read = [](const Warp&) { return 0; };
  if (name == "%nsmid") read = [](const Warp&) { return 1; };
  if (name == "%warpid") read = [](const Warp& warp) { return warp.index; };
  if (name == "%nwarpid") read = [](const Warp&) { return 64; };
  if (name.starts_with("%globaltimer") || name == "%clock_hi") {
    request.note_clock();
    read = [shift = name.ends_with("_hi") ? 32 : 0](const Warp& warp) {
      return warp.grid.statistics.warp_instructions >> shift;
    };
  }
  request.ignore_all();
  return read && request.run([read, result = request.cell(0)](const Step*, Warp& warp) {
    for (const unsigned lane : EachLane{warp.active}) warp.set(result, lane, read(warp));
  });
}

}  // namespace

bool decode_thread_operation(Request& request) {
  const std::string_view opcode = request.opcode();
  if (opcode == "match") return request.take("sync") && match(request);
  if (opcode == "redux") return request.take("sync") && reduce(request);
  if (opcode == "elect") return request.take("sync") && elect(request);
  if (opcode == "bar" || opcode == "barrier") return arrive(request);
  if (opcode == "mov") return read_special_register(request);
  if (opcode == "nanosleep") {
    return request.take("u32") && request.run([](const Step*, Warp& warp) { warp.note_polling(); });
  }
  return false;
}

}  // namespace heddle::execute

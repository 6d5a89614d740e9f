// Special registers, barriers and warp operations.

#include "backend/nvptx/select.h"
#include "backend/nvptx/spelling.h"

namespace heddle::nvptx {
namespace {

/// The `.sync` forms run on every chip.
constexpr PtxVersion warp_sync_version = 60;

void write_special(Code& code, Value instruction) {
  static constexpr std::array<std::string_view, 14> names = {
      "%tid.x",   "%tid.y",   "%tid.z",    "%ntid.x",   "%ntid.y",   "%ntid.z", "%ctaid.x",
      "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid", "%dynamic_smem_size"};
  static_assert(names.size() == launch_variable::first);
  const uint32_t which = code.function[instruction].immediate();
  if (which >= launch_variable::first) {
    const int64_t position = int64_t{4} * (which - launch_variable::first);
    code.emit({"ld.const.u32"}, {code.registers[instruction], named(launch_variable::name).at(position)});
    return;
  }
  if (static_cast<Special>(which) == Special::dynamic_shared_size) code.unit.require(41);
  code.emit({"mov.u32"}, {code.registers[instruction], named(names[which])});
}

Operand barrier_number(Code& code, Value instruction) {
  constexpr uint64_t barrier_count = 16;
  const Value number = code.function.operand(instruction, 0);
  if (code.function.is_constant(number) && code.function.bits(number) >= barrier_count) {
    code.unit.refuse(code.function.location(instruction), "barriers are numbered from 0 to 15");
  }
  return code.use(number);
}

/// `bar` promises that all the lanes of a warp run it together.
std::string_view barrier_name(Code& code, Value instruction) {
  if ((code.function[instruction].flags & flag::unaligned) == 0) return "bar";
  code.unit.require(warp_sync_version);
  return "barrier";
}

void write_barrier(Code& code, Value instruction) {
  if (code.function.operands(instruction).size() == 1) {
    code.emit({barrier_name(code, instruction), ".sync"}, {barrier_number(code, instruction)});
  } else {
    code.emit({barrier_name(code, instruction), ".sync"},
              {barrier_number(code, instruction), code.operand(instruction, 1)});
  }
}

void write_shuffle(Code& code, Value instruction) {
  static constexpr std::array<std::string_view, 4> modes = {".up", ".down", ".bfly", ".idx"};
  const IdRange<Value> results = code.function.results(instruction);
  const std::array operands = {code.registers[instruction].within(0, '|'),
                               results.size() > 1 ? code.registers[results[1]] : code.registers.temporary(Bank::pred),
                               code.use_register(code.function.operand(instruction, 1)),
                               code.operand(instruction, 2),
                               code.operand(instruction, 3),
                               code.operand(instruction, 0)};
  code.text.instruction({"shfl.sync", modes[code.function[instruction].immediate()], ".b32"}, operands);
}

}  // namespace

void select_thread(Code& code, Value instruction) {
  static constexpr std::array<std::string_view, 3> reductions = {".and.pred", ".or.pred", ".popc.u32"};
  static constexpr std::array<std::string_view, 4> votes = {".all.pred", ".any.pred", ".uni.pred", ".ballot.b32"};
  const Instruction& source = code.function[instruction];
  const Operand result = code.registers[instruction];
  switch (source.op) {
    case Op::special: write_special(code, instruction); break;
    case Op::clock:
      code.emit({"mov", unsigned_type(source.type)}, {result, named(source.type == Type::b64 ? "%clock64" : "%clock")});
      break;
    case Op::barrier: write_barrier(code, instruction); break;
    case Op::barrier_reduce:
      code.emit({barrier_name(code, instruction), ".red", reductions[source.immediate()]},
                {result, barrier_number(code, instruction), code.operand(instruction, 1)});
      break;
    case Op::warp_barrier:
      code.unit.require(warp_sync_version);
      code.emit({"bar.warp.sync"}, {code.operand(instruction, 0)});
      break;
    case Op::shuffle:
      code.unit.require(warp_sync_version);
      write_shuffle(code, instruction);
      break;
    case Op::vote:
      code.unit.require(warp_sync_version);
      code.emit({"vote.sync", votes[source.immediate()]},
                {result, code.operand(instruction, 1), code.operand(instruction, 0)});
      break;
    case Op::active_mask:
      code.unit.require(62);
      code.emit({"activemask.b32"}, {result});
      break;
    default: fail_as_illegal(code, instruction);
  }
}

}  // namespace heddle::nvptx

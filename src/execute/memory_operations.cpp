// The opaque instructions that concern memory: `cp.async`, accesses with a cache policy, atomics on 16-bit floats,
// `isspacep`, and those that only advise the hardware.

#include <algorithm>
#include <cstring>

#include "execute/grid.h"
#include "execute/operation.h"

namespace heddle::execute {
namespace {

uint8_t* bytes_of(Payload& payload) { return reinterpret_cast<uint8_t*>(payload.data()); }

/// The source is read at once, but the destination is written only by a wait, so that a missing one shows.
struct AsyncCopy {
  Cell destination;
  Cell source;
  uint64_t size;
  std::optional<Cell> limit;  ///< The number of bytes to read, or a predicate that says to read none.
  Port load;
  Port load_byte;
  Port store;

  [[nodiscard]] uint64_t bytes_to_read(const Warp& warp, unsigned lane) const {
    if (!limit) return size;
    if (limit->type == Type::pred) return warp.get(*limit, lane) != 0 ? 0 : size;
    return warp.get(*limit, lane);
  }

  void operator()(const Step* step, Warp& warp) const {
    Lanes<uint64_t> addresses = read_lanes(warp, source);
    Lanes<Payload> payloads = {};
    const LaneMask whole = lanes_where(warp.active, [&](unsigned lane) { return bytes_to_read(warp, lane) == size; });
    transfer(step + load, warp, whole, addresses, payloads);
    for (const unsigned lane : EachLane{warp.active & ~whole}) {
      const uint64_t count = bytes_to_read(warp, lane);
      if (count > size) warp.grid.fault(warp, step, lane, "cp.async is to read more bytes than it copies");
      Lanes<Payload> bytes;
      for (uint64_t byte = 0; byte < count; ++byte, ++addresses[lane]) {
        transfer(step + load_byte, warp, lane_bit(lane), addresses, bytes);
        bytes_of(payloads[lane])[byte] = static_cast<uint8_t>(bytes[lane][0]);
      }
    }
    for (const unsigned lane : EachLane{warp.active}) {
      warp.copies.push_back({step + store, lane, warp.get(destination, lane), payloads[lane]});
    }
  }
};

void commit_copies(const Step* /*step*/, Warp& warp) {
  for (PendingCopy& copy : warp.copies) copy.age += warp.active >> copy.lane & 1;
}

void finish_copies(Warp& warp, uint64_t least_age) {
  const auto is_due = [&](const PendingCopy& copy) {
    return (warp.active & lane_bit(copy.lane)) != 0 && copy.age >= least_age;
  };
  Lanes<uint64_t> addresses = {};
  Lanes<Payload> payloads;
  for (const PendingCopy& copy : warp.copies) {
    if (!is_due(copy)) continue;
    addresses[copy.lane] = copy.address;
    payloads[copy.lane] = copy.payload;
    transfer(copy.store, warp, lane_bit(copy.lane), addresses, payloads);
  }
  std::erase_if(warp.copies, is_due);
}

bool copy_asynchronously(Request& request) {
  if (request.take("commit_group")) return request.run(commit_copies);
  if (request.take("wait_all")) return request.run([](const Step*, Warp& warp) { finish_copies(warp, 0); });
  if (request.take("wait_group")) {
    return request.operand_count() == 1 && request.constant(0) &&
           request.run([pending = *request.constant(0)](const Step*, Warp& warp) { finish_copies(warp, pending + 1); });
  }
  const size_t count = request.operand_count() - (request.take("L2::cache_hint") ? 1 : 0);
  request.ignore_placement();
  if ((count != 3 && count != 4) || !request.is_address(0) || !request.is_address(1)) return false;
  const auto size = static_cast<uint32_t>(request.constant(2).value_or(0));
  if (size != 4 && size != 8 && size != 16) return false;
  return request.run(AsyncCopy{
      request.cell(0), request.cell(1), size, count == 4 ? std::optional(request.cell(3)) : std::nullopt,
      request.add_port(Op::load, 1, size), request.add_port(Op::load, 1, 1), request.add_port(Op::store, 0, size)});
}

/// A load or a store, whose registers may be wider than its elements.
struct PlainAccess {
  bool stores;
  Cell address;
  Cells values;
  unsigned element_size;
  bool is_signed;
  Port port;

  void operator()(const Step* step, Warp& warp) const {
    Lanes<Payload> payloads;
    for (size_t element = 0; stores && element < values.size(); ++element) {
      for (const unsigned lane : EachLane{warp.active}) {
        const uint64_t bits = warp.get(values[element], lane);
        std::memcpy(bytes_of(payloads[lane]) + element * element_size, &bits, element_size);
      }
    }
    transfer(step + port, warp, warp.active, read_lanes(warp, address), payloads);
    for (size_t element = 0; !stores && element < values.size(); ++element) {
      for (const unsigned lane : EachLane{warp.active}) {
        uint64_t bits = 0;
        std::memcpy(&bits, bytes_of(payloads[lane]) + element * element_size, element_size);
        warp.set(values[element], lane, is_signed ? static_cast<uint64_t>(sign_extend(bits, 8 * element_size)) : bits);
      }
    }
  }
};

Access take_access(Request& request, Ordering usual) {
  request.ignore_placement();
  request.take("weak");
  const std::optional<size_t> ordering = request.choose({"relaxed", "acquire", "release", "acq_rel"});
  return {.is_volatile = request.take("volatile"),
          .is_invariant = request.take("nc"),
          .ordering = ordering ? static_cast<Ordering>(*ordering + 1) : usual,
          .scope = static_cast<Scope>(request.choose({"cta", "cluster", "gpu", "sys"}).value_or(2))};
}

bool access_plainly(Request& request, bool stores) {
  const size_t address = stores ? 0 : 1;
  const std::vector<NumberFormat> formats = request.take_formats();
  if (formats.size() != 1 || request.operand_count() < 2 || !request.is_address(address)) return false;
  const Cells& values = request.cells(1 - address);
  const std::optional<size_t> vector = request.choose({"v2", "v4", "v8"});
  const uint32_t size = formats[0].width * formats[0].count / 8 * (vector ? 2 << *vector : 1);
  if (values.empty() || size < values.size() || size > sizeof(Payload) || size > 8 * values.size()) return false;
  const Port port =
      request.add_port(stores ? Op::store : Op::load, address, size, take_access(request, Ordering::none));
  return request.run(PlainAccess{stores, request.cell(address), values, static_cast<unsigned>(size / values.size()),
                                 formats[0].kind == NumberFormat::Kind::signed_integer, port});
}

bool add_halves_atomically(Request& request, bool has_result) {
  const size_t address = has_result ? 1 : 0;
  const std::vector<NumberFormat> formats = request.take_formats();
  if (!request.take("add") || !request.take("noftz") || formats.size() != 1 || request.operand_count() < address + 2 ||
      !request.is_address(address)) {
    return false;
  }
  const bool is_bfloat = formats[0].kind == NumberFormat::Kind::bfloat;
  const Type type = formats[0].count == 2 ? Type::b32 : Type::b16;
  if (type == Type::b16 && !is_bfloat) return false;
  Access access = take_access(request, Ordering::relaxed);
  access.alignment = size_of(type);
  access.atomic = AtomicOp::fadd;
  const Register result = has_result ? request.cell(0).place : no_register;
  return request.run_atomic(
      {.result = result != no_register ? result : request.scratch(),
       .operands = {request.cell(address).place, request.narrow(address + 1), no_register},
       .form = {Op::atomic, type, request.cell(address).type, is_bfloat ? flag::bfloat : Flags{0}}},
      access);
}

bool test_space(Request& request) {
  const std::optional<size_t> choice = request.choose({"global", "shared", "const", "local", "param", "shared::cta"});
  if (!choice) return false;
  const Space space = *choice == 5 ? Space::shared : static_cast<Space>(*choice + 1);
  return request.compute([=](uint64_t address, uint64_t, uint64_t) -> uint64_t {
    const bool is_inside =
        space == Space::global ? address >= first_global_address : address - window_of(space) <= UINT32_MAX;
    return is_inside ? 1 : 0;
  });
}

}  // namespace

bool decode_memory_operation(Request& request) {
  const std::string_view opcode = request.opcode();
  if (opcode == "cp") return request.take("async") && copy_asynchronously(request);
  if (opcode == "ld" || opcode == "st") return access_plainly(request, opcode == "st");
  if (opcode == "atom" || opcode == "red") return add_halves_atomically(request, opcode == "atom");
  if (opcode == "isspacep") return test_space(request);
  if (opcode == "createpolicy") {
    request.ignore_all();
    return request.run([policy = request.cell(0)](const Step*, Warp& warp) {
      for (const unsigned lane : EachLane{warp.active}) warp.set(policy, lane, 0);
    });
  }
  // Ordered accesses happen one at a time, with no caches and no other launch, so none of these has anything to do.
  constexpr std::array<std::string_view, 9> idle = {"prefetch", "prefetchu",  "applypriority",  "discard", "fence",
                                                    "membar",   "setmaxnreg", "griddepcontrol", "pmevent"};
  if (std::ranges::find(idle, opcode) == idle.end()) return false;
  request.ignore_all();
  return true;
}

}  // namespace heddle::execute

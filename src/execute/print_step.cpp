// CUDA's `vprintf`: a C format, and the address of its values, each aligned to its own size.

#include <fmt/format.h>

#include <cstdio>
#include <cstring>

#include "execute/grid.h"
#include "execute/print_format.h"
#include "execute/steps.h"

namespace heddle::execute {
namespace {

/// One thread's call.
class Printer : public PrintValues {
 public:
  Printer(const Step* step, const Warp& warp, unsigned lane)
      : step_(step), warp_(warp), lane_(lane), next_value_(warp.lanes<uint64_t>(step->operands[1])[lane]) {}

  uint32_t value_count = 0;

  std::string format(uint64_t format_address) { return format_text(read_string(format_address, SIZE_MAX), *this); }

  void start_value(unsigned elements) override {
    if (elements != 1) fault("printf has no conversion for vectors");
    ++value_count;
  }

  uint64_t integer(unsigned size) override { return size == 4 ? take_value<uint32_t>() : take_value<uint64_t>(); }
  double real() override { return take_value<double>(); }

  std::string string(size_t longest) override {
    const auto address = take_value<uint64_t>();
    return address == 0 ? "(null)" : read_string(address, longest);
  }

  [[noreturn]] void fault(std::string_view problem) const override { warp_.grid.fault(warp_, step_, lane_, problem); }

  [[noreturn]] void fail_assertion(uint64_t condition) const {
    fault(fmt::format("assertion `{}` failed", read_string(condition, SIZE_MAX)));
  }

 private:
  template <typename Number>
  [[nodiscard]] Number read(uint64_t address) const {
    const Object* object = warp_.grid.objects.nearest(address);
    if (object == nullptr) fault(fmt::format("printf reads address {:#x}, where there is no object", address));
    const uint64_t offset = address - object->address;
    if (offset > object->size || sizeof(Number) > object->size - offset) {
      fault(fmt::format("printf reads at offset {} of {}, which has {} bytes", static_cast<int64_t>(offset),
                        object->description, object->size));
    }
    const uint8_t* const bytes =
        object->space == Space::local
            ? warp_.storage.frames.data() + lane_ * warp_.code.frame_size + object->frame_offset
            : object->host;
    Number number = 0;
    std::memcpy(&number, bytes + offset, sizeof number);
    return number;
  }

  [[nodiscard]] std::string read_string(uint64_t address, size_t longest) const {
    std::string string;
    while (string.size() < longest && read<char>(address) != 0) string += read<char>(address++);
    return string;
  }

  template <typename Number>
  Number take_value() {
    next_value_ = align_up(next_value_, sizeof(Number)) + sizeof(Number);
    return read<Number>(next_value_ - sizeof(Number));
  }

  const Step* step_;
  const Warp& warp_;
  unsigned lane_;
  uint64_t next_value_;
};

}  // namespace

const Step* fail_assertion(const Step* step, Warp& warp) {
  const auto lane = static_cast<unsigned>(std::countr_zero(warp.active));
  Printer(step, warp, lane).fail_assertion(warp.lanes<uint64_t>(step->operands[0])[lane]);
}

const Step* print(const Step* step, Warp& warp) {
  warp.grid.wait_for_earlier_blocks();
  for (const unsigned lane : EachLane{warp.active}) {
    const uint64_t format = warp.lanes<uint64_t>(step->operands[0])[lane];
    Printer printer(step, warp, lane);
    if (format != 0) print_text(warp.grid.launch, printer.format(format));
    warp.set(step->result, Bank::narrow, lane, format != 0 ? printer.value_count : UINT32_MAX);
  }
  if (!warp.grid.launch.print) std::fflush(stdout);
  return step + 1;
}

}  // namespace heddle::execute

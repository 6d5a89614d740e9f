#include "driver/tidy_view.h"

#include <algorithm>

#include "ir/builder.h"
#include "transform/dead_code.h"
#include "transform/pipeline.h"

namespace heddle {
namespace {

/// No reader gives a store both of these.
constexpr Access pin = {.is_volatile = true, .cache = CacheHint::fetch_again};

/// The passes that remove the reader's slots would remove the PTX's own too. Storing a slot's address stops them.
void pin_declared_slots(Function& function) {
  if (function.blocks.empty()) return;
  Builder builder(function, entry_block);
  for (const SlotId slot : function.slots.ids()) {
    const std::string& name = function.slots[slot].name;
    if (name.find("param") != std::string::npos || name.find("retval") != std::string::npos) continue;
    const Value address = function.slot_address(slot);
    builder.store(address, builder.resize(builder.resize(address, Type::b64), Type::b8), pin);
  }
}

void remove_pins(Function& function) {
  if (function.blocks.empty()) return;
  std::erase_if(function.blocks[entry_block].body, [&](Value value) {
    return function.op(value) == Op::store && function[value].access().is_volatile &&
           function[value].access().cache == pin.cache;
  });
  remove_dead_code(function);
}

}  // namespace

Module tidy_view(Module written) {
  constexpr std::array<std::string_view, 4> wanted = {"simplify", "address-spaces", "promote", "constant-tables"};
  PipelineOptions options = {.level = 1};
  for (const PassDescription& pass : describe_passes()) {
    if (!pass.is_required && std::ranges::find(wanted, pass.name) == wanted.end())
      options.disabled.emplace_back(pass.name);
  }
  std::ranges::for_each(written.functions, pin_declared_slots);
  run_pipeline(written, options);
  std::ranges::for_each(written.functions, remove_pins);
  return written;
}

}  // namespace heddle

// Says what the stack holds, and why. The IR shows what may be there, and the measured size how much of that is: ptxas
// moves some objects to registers, and adds spills, arguments and padding.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/provenance.h"
#include "report/finders.h"
#include "report/stack_objects.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

/// An access to local memory goes through the cache.
constexpr double access_cost = 8;
/// Frames are padded by less than this, unless an object asks for more alignment.
constexpr uint64_t padding_limit = 16;

bool calls(const Study& study, Value instruction, std::string_view name) {
  return study.function.op(instruction) == Op::call && study.module.callee(study.function[instruction]).name == name;
}

/// Whether what an address escapes to is a function that changes no memory of its caller's.
bool only_reads(const Study& study, Value escape) {
  if (study.function.op(escape) != Op::call) return false;
  const Function& callee = study.module.functions[FunctionId(study.function[escape].immediate())];
  const auto may_write = [&](Value value) {
    const Op op = callee.op(value);
    if (!has(op, trait::writes) || op == Op::barrier) return false;
    const Type address = is_simple_access(op) ? callee.type(callee.operand(value, 0)) : Type::generic_address;
    return address == Type::generic_address || address == Type::local_address;
  };
  return !callee.blocks.empty() && std::ranges::none_of(callee.blocks, [&](const Block& block) {
    return std::ranges::any_of(block.body, may_write);
  });
}

/// Words one object's finding.
class ObjectDescriber {
 public:
  ObjectDescriber(const Study& study, const StackObject& object)
      : study_(study),
        function_(study.function),
        object_(object),
        name_(is_range_reduction() ? "" : source_name(function_.slots[object.slot].name)),
        reason_(object.volatile_access  ? object.volatile_access
                : object.escape         ? object.escape
                : object.run_time_index ? object.run_time_index
                                        : object.counted_index) {}

  /// Whether the object has to be in memory.
  [[nodiscard]] bool is_certain() const { return static_cast<bool>(reason_); }

  [[nodiscard]] Finding describe(uint64_t bytes) const {
    Finding finding = by_cause(bytes);
    finding.object = name_;
    finding.bytes = bytes;
    finding.cost = access_cost * object_.traffic + static_cast<double>(bytes);
    return finding;
  }

  /// For an array that ptxas has kept out of memory.
  [[nodiscard]] std::optional<Finding> describe_in_registers(uint32_t registers) const {
    constexpr uint32_t fewest_words = 8;
    const uint32_t words = object_.size / 4;
    const Value access = object_.run_time_index;
    if (!access || reason_ != access || object_.holds_constants || object_.argument || words < fewest_words ||
        words > registers || study_.frequency(access) == 0) {
      return {};
    }
    Finding finding = study_.finding_at(FindingKind::indexed_registers, access);
    finding.object = name_;
    finding.message = fmt::format(
        "{} is indexed at run time here. It takes no stack, as ptxas keeps it in registers, but each such access "
        "becomes a chain of up to {} comparisons.",
        name_.empty() ? "An array" : quoted_name(), words);
    finding.advice = "Index it only with constants, or move it to shared memory.";
    finding.cost = words * study_.frequency(access);
    return finding;
  }

 private:
  [[nodiscard]] std::string quoted_name() const { return '`' + name_ + '`'; }

  [[nodiscard]] Finding by_cause(uint64_t bytes) const {
    if (object_.escape && calls(study_, object_.escape, print_function)) return print_arguments(bytes);
    if (!object_.volatile_access && object_.argument) return copied_argument(bytes);
    if (!object_.volatile_access && object_.holds_constants && (!object_.escape || only_reads(study_, object_.escape)))
      return constant_table(bytes);
    if (!reason_) return unpromoted(bytes);

    const bool is_indexed = !object_.volatile_access && !object_.escape;
    Finding finding = study_.finding_at(object_.volatile_access ? FindingKind::volatile_object
                                        : is_indexed            ? FindingKind::indexed_array
                                                                : FindingKind::escaping_address,
                                        reason_);
    const std::string subject = !name_.empty() ? quoted_name() : is_indexed ? "an array" : "an object";
    finding.message = fmt::format("{} bytes are {}, on the stack because {} here.", bytes, subject, reason());
    finding.advice = advice();
    if (is_indexed && is_range_reduction()) {
      finding.message += " It belongs to `sin`, `cos` or `tan`, which touch it only to reduce a huge argument.";
      finding.advice = "It costs little. `sinpi`, `cospi` and the fast forms, such as `__sinf`, need no stack.";
    } else if (!is_indexed && object_.run_time_index && !is_only_chosen()) {
      finding.message += fmt::format(" It is also indexed at run time at {}.",
                                     place_from(study_.position(object_.run_time_index), finding.position));
    }
    return finding;
  }

  [[nodiscard]] bool is_only_chosen() const {
    return object_.run_time_index && !is_simple_access(function_.op(object_.run_time_index));
  }

  [[nodiscard]] bool is_range_reduction() const {
    return object_.traffic == 0 && std::ranges::any_of(study_.module.variables, [](const Variable& variable) {
             return variable.name.find("i2opi") != std::string::npos;
           });
  }

  [[nodiscard]] std::string reason() const {
    if (object_.volatile_access) return "it is accessed as volatile";
    if (!object_.escape) {
      if (is_only_chosen()) return "a pointer to it is chosen at run time";
      return object_.run_time_index ? "it is indexed at run time"
                                    : "it is indexed at run time by a loop that is not unrolled";
    }
    const Instruction& escape = function_[object_.escape];
    if (escape.op == Op::call) {
      return fmt::format("its address escapes to `{}`",
                         function_name(study_.module.functions[FunctionId(escape.immediate())]));
    }
    if (escape.op == Op::call_indirect) return "its address escapes to an indirect call";
    return is_simple_access(escape.op) ? "its address escapes into memory" : "its address escapes as an integer";
  }

  [[nodiscard]] std::string_view advice() const {
    constexpr uint32_t small = 64;
    if (object_.volatile_access) return "Drop `volatile`: no other thread can see a private object.";
    if (object_.escape) {
      return has(function_.op(object_.escape), trait::convergent)
                 ? "Let the function be inlined, or pass and return values instead of a pointer."
                 : "Keep the value or an index instead of the address.";
    }
    if (!object_.run_time_index)
      return "Unroll the loop completely, as with `#pragma unroll`, so that each index is a constant.";
    return object_.size <= small
               ? "Registers cannot be indexed. Use constant indices only, and choose between the elements with "
                 "conditions."
               : "Registers cannot be indexed. Move the array to shared memory, or make each index a constant.";
  }

  /// A sentence on why a copy is needed at all, for a finding that is where the copy is made.
  void add_reason(Finding& finding) const {
    if (!reason_) return;
    const SourcePosition place = study_.position(reason_);
    finding.message +=
        fmt::format(" The copy stays in memory because {} at {}.", reason(), place_from(place, finding.position));
    finding.related.push_back({place, reason()});
  }

  [[nodiscard]] Finding constant_table(uint64_t bytes) const {
    Finding finding = study_.finding_at(FindingKind::constant_table, object_.first_write);
    const std::string name =
        name_.empty() && object_.table ? source_name(study_.module.variables[object_.table].name) : name_;
    finding.message = fmt::format("{} bytes are a constant table{} copied to the stack by every thread.", bytes,
                                  name.empty() ? "" : fmt::format(", `{}`,", name));
    add_reason(finding);
    const std::string& file = finding.position.file;
    finding.advice = fmt::format("Keep one copy for all threads: {}.",
                                 file.ends_with(".jl") || file.ends_with(".py") ? "pass the table as a device array"
                                 : has_extension(file, ".cl") ? "define it at file scope, as `constant`"
                                                              : "define it as `static const`, or at file scope");
    return finding;
  }

  [[nodiscard]] Finding copied_argument(uint64_t bytes) const {
    const Parameter& parameter = parameter_of(function_, object_.argument);
    const std::string name = source_name(parameter.name);
    Finding finding = study_.finding_at(FindingKind::copied_argument, reason_ ? reason_ : object_.first_write);
    finding.message =
        fmt::format("{} bytes are a by-value argument copied to the stack: {} of `{}`.", bytes,
                    name.empty() ? fmt::format("argument {}", &parameter - function_.signature.parameters.data() + 1)
                                 : '`' + name + '`',
                    function_name(function_));
    if (reason_) finding.message += fmt::format(" The copy stays in memory because {} here.", reason());
    finding.advice =
        function_.signature.is_kernel
            ? "Read the argument in place: never write it or copy it, pass it on by reference, and in CUDA "
              "declare it `const __grid_constant__`. Or pass a pointer to it."
            : "Pass it by reference, or let the function be inlined.";
    return finding;
  }

  [[nodiscard]] Finding print_arguments(uint64_t bytes) const {
    Finding finding = study_.finding_at(FindingKind::call_arguments, object_.escape);
    finding.message = fmt::format("{} bytes are the arguments of `printf`, which are passed on the stack.", bytes);
    finding.advice = "Compile the call out of release builds.";
    return finding;
  }

  [[nodiscard]] Finding unpromoted(uint64_t bytes) const {
    Finding finding = study_.finding_at(FindingKind::unpromoted_object, object_.first_use);
    finding.message = fmt::format("{} bytes are {}, on the stack although every access has a constant offset.", bytes,
                                  name_.empty() ? "variables" : quoted_name());
    finding.advice = "Compile with optimisation, and without `-G`.";
    return finding;
  }

  const Study& study_;
  const Function& function_;
  const StackObject& object_;
  std::string name_;
  Value reason_;  ///< What keeps it in memory.
};

struct Candidate {
  const Study* study = nullptr;
  StackObject object;
  bool is_on_deepest_chain = false;
};

/// The PTX reader copies a kernel's argument to a slot of its name to give it an address. ptxas needs no copy.
bool is_readers_copy(const Function& function, const StackObject& object) {
  const std::string& name = function.slots[object.slot].name;
  return function.signature.is_kernel && name.find("_param_") != std::string::npos &&
         std::ranges::find(function.signature.parameters, name, &Parameter::name) !=
             function.signature.parameters.end();
}

class StackAccount {
 public:
  StackAccount(const Studies& studies, const KernelReport& kernel, Findings& findings)
      : studies_(studies),
        kernel_(kernel),
        findings_(findings),
        remaining_(kernel.resources.local_bytes),
        is_measured_(kernel.resources.measured_by != "estimate"),
        frames_(studies.size()) {}

  void settle(const PressurePeak& peak) {
    gather_candidates();
    mark_deepest_chain();
    std::ranges::sort(candidates_, std::greater(), [](const Candidate& candidate) {
      return std::tuple(candidate.is_on_deepest_chain, candidate.object.escape || candidate.object.volatile_access,
                        candidate.object.size);
    });
    const Resources& resources = kernel_.resources;
    // Where spills are not counted, they are assumed if the values hardly fit.
    constexpr uint32_t reserved_registers = 8;
    const bool is_crowded = peak.registers + reserved_registers > resources.registers;
    most_spilt_ = resources.spill_store_bytes.value_or(is_crowded ? UINT32_MAX : 0);

    for (const Candidate& candidate : candidates_) add_if_certain(candidate);
    for (const Study& study : studies_) add_passed_aggregates(study);
    for (const Candidate& candidate : candidates_) {
      const ObjectDescriber describer(*candidate.study, candidate.object);
      if (!describer.is_certain() && must_hold(candidate.object.size)) add(describer.describe(candidate.object.size));
    }
    add_spills(peak);
    add_rest();
  }

 private:
  void gather_candidates() {
    for (size_t index = 0; index < studies_.size(); ++index) {
      const Study& study = studies_[index];
      for (const StackObject& object : find_stack_objects(study)) {
        if (is_readers_copy(study.function, object)) continue;
        candidates_.push_back({.study = &study, .object = object});
        if (ObjectDescriber(study, object).is_certain()) frames_[index] += object.size;
      }
    }
  }

  /// Goes depth first through the calls, which also finds recursion.
  void mark_deepest_chain() {
    enum class State : uint8_t { unvisited, open, closed };
    std::vector<State> states(studies_.size());
    std::vector<uint64_t> depths = frames_;
    std::vector<size_t> deepest(studies_.size());
    std::vector<std::pair<size_t, size_t>> path = {{0, 0}};
    states[0] = State::open;
    while (!path.empty()) {
      const auto [caller, next] = path.back();
      if (next == studies_[caller].callees.size()) {
        states[caller] = State::closed;
        path.pop_back();
        continue;
      }
      const auto [call, callee] = studies_[caller].callees[next];
      if (states[callee] == State::unvisited) {
        states[callee] = State::open;
        path.emplace_back(callee, 0);
        continue;
      }
      ++path.back().second;
      if (states[callee] == State::open) {
        add_recursion(studies_[caller], call);
      } else if (frames_[caller] + depths[callee] > depths[caller]) {
        depths[caller] = frames_[caller] + depths[callee];
        deepest[caller] = callee;
      }
    }
    for (size_t index = 0;; index = deepest[index]) {
      for (Candidate& candidate : candidates_) candidate.is_on_deepest_chain |= candidate.study == &studies_[index];
      if (deepest[index] == 0) return;
    }
  }

  void add_recursion(const Study& caller, Value call) {
    if (caller.function.op(call) != Op::call) return;
    Finding finding = caller.finding_at(FindingKind::recursion, call);
    finding.object = function_name(caller.module.functions[FunctionId(caller.function[call].immediate())]);
    finding.message = fmt::format(
        "This call of `{}` is recursive. Each level takes another frame, so the stack may outgrow the figure shown.",
        finding.object);
    finding.advice = "Rewrite it as a loop, or raise the launch's limit on the stack.";
    finding.cost = access_cost * access_cost * caller.frequency(call);
    findings_.push_back(std::move(finding));
  }

  /// Whether that many bytes fit, and spills cannot explain them.
  [[nodiscard]] bool must_hold(uint64_t bytes) const {
    return bytes <= remaining_ && remaining_ - std::min(remaining_, most_spilt_) >= std::max(bytes / 2, padding_limit);
  }

  void add(Finding finding) {
    remaining_ -= finding.bytes;
    finding.is_measured = is_measured_;
    findings_.push_back(std::move(finding));
  }

  void add_if_certain(const Candidate& candidate) {
    const ObjectDescriber describer(*candidate.study, candidate.object);
    if (!describer.is_certain()) return;
    const uint64_t size = candidate.object.size;
    const bool is_callees = candidate.study != &studies_.front();
    if (size <= remaining_) {
      add(describer.describe(size));
    } else if (is_callees && (kernel_.resources.is_unlinked ||
                              (!candidate.is_on_deepest_chain && size <= kernel_.resources.local_bytes))) {
      Finding finding = describer.describe(size);
      finding.bytes = 0;
      finding.message += kernel_.resources.is_unlinked
                             ? " The linker will add them to the kernel's figure."
                             : " They overlay those of other calls, and add nothing to the figure.";
      findings_.push_back(std::move(finding));
    } else if (must_hold(remaining_)) {
      add(describer.describe(remaining_));  // ptxas has dropped a part of it.
    } else if (auto finding = describer.describe_in_registers(kernel_.resources.registers);
               finding && !kernel_.target->is_amd()) {
      findings_.push_back(std::move(*finding));
    }
  }

  /// Large aggregates are passed to functions and back in memory.
  void add_passed_aggregates(const Study& study) {
    const Function& function = study.function;
    for (const Block& block : function.blocks) {
      for (const Value call : block.body) {
        if (function.op(call) != Op::call && function.op(call) != Op::call_indirect) continue;
        const Signature& callee = study.module.callee(function[call]);
        uint64_t bytes = callee.returned ? callee.returned->aggregate_size : 0;
        for (const Parameter& parameter : callee.parameters) bytes += parameter.aggregate_size;
        if (bytes < padding_limit || remaining_ < bytes / 2 || !must_hold(std::min(bytes, remaining_))) continue;
        Finding finding = study.finding_at(FindingKind::call_arguments, call);
        finding.bytes = std::min(bytes, remaining_);
        finding.message =
            fmt::format("{} bytes are by-value arguments or results of this call, copied to the stack.", finding.bytes);
        finding.advice = "Pass them by reference, or let the function be inlined.";
        finding.cost = static_cast<double>(finding.bytes) * (1 + study.frequency(call) * access_cost / 4);
        add(std::move(finding));
      }
    }
  }

  void add_spills(const PressurePeak& peak) {
    if (most_spilt_ == 0 || remaining_ == 0) return;
    Finding finding = describe_spills(kernel_, remaining_ < most_spilt_ + padding_limit ? remaining_ : most_spilt_);
    finding.position = peak.instruction ? peak.study->position(peak.instruction) : studies_.front().start();
    const auto& calls = studies_.front().callees;
    if (!calls.empty() && !peak.fills(kernel_.resources.registers)) {
      finding.position = studies_.front().position(calls.front().first);
      finding.message = fmt::format(
          "{} bytes are register spills around calls: functions that are not inlined save registers on the stack.",
          finding.bytes);
      finding.advice = "Let the functions be inlined.";
    } else if (peak.instruction) {
      finding.cost *= std::max(1.0, peak.study->frequency(peak.instruction) / 2);
    }
    remaining_ -= finding.bytes;
    findings_.push_back(std::move(finding));
  }

  void add_rest() {
    if (remaining_ == 0) return;
    const Study& kernel = studies_.front();
    const auto aligns_further = [&](const Slot& slot) { return slot.alignment > remaining_; };
    const bool is_padding = remaining_ < padding_limit || std::ranges::any_of(kernel.function.slots, aligns_further);
    Finding finding = {.kind = FindingKind::other_stack, .position = kernel.start(), .bytes = remaining_};
    if (is_padding) {
      finding.message = fmt::format("{} bytes of the stack are padding, for alignment.", remaining_);
      finding.advice = "Nothing: they go when the rest of the stack does.";
    } else {
      if (!kernel.callees.empty()) finding.position = kernel.position(kernel.callees.front().first);
      finding.message = fmt::format(
          "{} bytes of the stack belong to no variable. They hold padding, or what calls pass and save.", remaining_);
      finding.advice = "Let the functions that the kernel calls be inlined.";
      finding.cost = static_cast<double>(remaining_);
    }
    add(std::move(finding));
  }

  const Studies& studies_;
  const KernelReport& kernel_;
  Findings& findings_;
  uint64_t remaining_;
  uint64_t most_spilt_ = 0;  ///< Each byte of spills is stored at least once.
  bool is_measured_;
  std::vector<uint64_t> frames_;  ///< The bytes that are certain, for each study.
  std::vector<Candidate> candidates_;
};

}  // namespace

Finding describe_spills(const KernelReport& kernel, uint64_t bytes) {
  const Resources& resources = kernel.resources;
  Finding finding = {
      .kind = FindingKind::spills, .bytes = bytes, .is_measured = resources.spill_store_bytes.has_value()};
  finding.message = fmt::format("{} bytes are register spills: the values that are live at once do not fit in {}.",
                                bytes, counted(resources.registers, "register"));
  const uint64_t stored = resources.spill_store_bytes.value_or(bytes);
  const uint64_t loaded = resources.spill_load_bytes.value_or(bytes);
  if (finding.is_measured) finding.message += fmt::format(" The code stores {} bytes and loads {}.", stored, loaded);
  finding.advice = resources.registers < kernel.target->registers_per_thread
                       ? "Keep fewer values alive, or allow more registers: see the launch bounds and `-maxrregcount`."
                       : "Keep fewer values alive: the chip allows no more registers.";
  finding.cost = static_cast<double>(bytes) + access_cost * static_cast<double>(stored + loaded) / 4;
  return finding;
}

void find_stack_use(const Studies& studies, const KernelReport& kernel, const PressurePeak& peak, Findings& findings) {
  StackAccount(studies, kernel, findings).settle(peak);
}

}  // namespace heddle

#include "transform/loans.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "transform/call_graph.h"

namespace heddle {
namespace {

/// How many calls deep an address is followed. This also ends the search in recursive functions.
constexpr int depth_limit = 4;

class Borrowers {
 public:
  explicit Borrowers(const Module& module) : module_(module) {}

  std::vector<Loan> loans(const Function& function, int depth) {
    std::vector<Loan> found;
    for (const Value call : depth != 0 ? calls_in(function) : ValueList()) {
      const Function& callee = module_.functions[FunctionId(function[call].immediate())];
      if (callee.blocks.empty() || callee.signature.is_weak) continue;
      for (uint32_t position = 0; position < function.operands(call).size(); ++position) {
        if (function.type(function.operand(call, position)) == Type::generic_address &&
            only_reads(callee, callee.blocks[entry_block].parameters[position], depth - 1))
          found.push_back({.call = call, .position = position});
      }
    }
    return found;
  }

  bool only_reads(const Function& function, Value parameter, int depth) {
    if (!read_only_.contains(&function)) {
      ValueList parameters = read_only_parameters(function, depth);
      read_only_[&function] = std::move(parameters);
    }
    const ValueList& parameters = read_only_[&function];
    return std::ranges::find(parameters, parameter) != parameters.end();
  }

 private:
  ValueList read_only_parameters(const Function& function, int depth) {
    const Provenance provenance(module_, function, loans(function, depth));
    ValueList parameters = function.blocks[entry_block].parameters;
    std::erase_if(parameters, [&](Value parameter) { return provenance.escapes(parameter); });
    for (const Block& block : function.blocks) {
      for (const Value value : block.body) {
        const Op op = function.op(value);
        const bool writes = (is_simple_access(op) && op != Op::load) || is_bulk_access(op);
        // A cast to another space relies on where the object is.
        if (writes || op == Op::cast_space) std::erase(parameters, provenance.root(function.operand(value, 0)));
      }
    }
    return parameters;
  }

  const Module& module_;
  absl::flat_hash_map<const Function*, ValueList> read_only_;
};

}  // namespace

std::vector<Loan> find_loans(const Module& module, const Function& function) {
  return Borrowers(module).loans(function, depth_limit);
}

bool only_reads(const Module& module, const Function& function, Value parameter) {
  return Borrowers(module).only_reads(function, parameter, depth_limit);
}

}  // namespace heddle

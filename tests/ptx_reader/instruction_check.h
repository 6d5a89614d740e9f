// Runs short pieces of PTX on many operands, by every route, against functions on the host.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/host_numbers.h"

namespace heddle::test {

/// A module's first lines.
inline const std::string preamble = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// PTX that reads the low bits of three operands as `a16`, `a32`, `a64`, `b16` and so on, or the lowest as `ap`, `bp`
/// and `cp`, and writes the `d16`, `d32`, `d64` or `dp` that suits the host function's result.
struct Case {
  template <typename Host>
  Case(std::string code, Host host, double tolerance = 0) : code(std::move(code)), tolerance(tolerance) {
    adopt(std::function(host));
  }

  std::string code;
  double tolerance;  ///< Relative to the result's size or to 1, whichever is more.
  unsigned width = 0;
  bool is_float = false;
  std::function<uint64_t(const uint64_t*)> expected;

 private:
  template <typename Result, typename... Operands>
  void adopt(std::function<Result(Operands...)> host) {
    width = std::is_same_v<Result, bool> ? 1 : 8 * sizeof(Result);
    is_float = !std::is_integral_v<Result>;
    expected = [host = std::move(host)](const uint64_t* operands) {
      return bits_of(std::apply(host, std::tuple<Operands...>{from_bits<Operands>(*operands++)...}));
    };
  }
};

// Operands: the edges of each type, and some random values.
std::vector<uint64_t> integer_operands();
std::vector<uint64_t> float_operands(unsigned width);

/// Runs the cases on every pair of the operands, with a third that varies.
void check_cases(const std::vector<uint64_t>& operands, const std::vector<Case>& cases);

}  // namespace heddle::test

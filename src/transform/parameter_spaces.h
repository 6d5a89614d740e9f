// Gives a generic parameter of an internal function the space that all its calls pass.
#pragma once

#include <span>

#include "ir/module.h"

namespace heddle {

/// It lists the module's calls once, and is told of each function that changes afterwards.
class ParameterSpaces {
 public:
  explicit ParameterSpaces(Module& module);

  /// Changes the function's callers too. Returns whether it changed anything.
  bool infer(FunctionId id);
  void note_change(FunctionId id);

 private:
  struct Call {
    FunctionId caller;
    Value value;
    uint32_t version;  ///< Of the caller. Calls in an earlier one are gone.
  };

  Module& module_;
  IdVector<FunctionId, uint8_t> is_address_taken_;
  IdVector<FunctionId, uint32_t> versions_;
  IdVector<FunctionId, std::vector<Call>> calls_;
};

}  // namespace heddle

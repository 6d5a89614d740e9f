// A kernel as its source declares it.
#pragma once

#include <heddle/heddle.h>

#include "execute/arguments.h"
#include "frontend/clang/declarations.h"

struct heddle_parameter {
  heddle::Parameter declared;
  std::string number_type;
  bool is_bool = false;

  [[nodiscard]] heddle_parameter_kind kind() const;
  /// Of a number or a struct, in bytes. Otherwise 0.
  [[nodiscard]] size_t size() const;
};

struct heddle_kernel {
  heddle_kernel(const heddle_program& owner, heddle::Signature as_read, const heddle::DeclaredKernels& declared,
                bool is_ptx);

  const heddle_program* program;
  heddle::Signature signature;
  std::string readable_name;
  std::vector<heddle_parameter> parameters;
  heddle::execute::Typing typing;
};

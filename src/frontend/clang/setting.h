#pragma once

#include <cstdio>
#include <string>

#include "support/file_log.h"
#include "support/store.h"

namespace heddle {

struct DeclaredKernels;

/// How Clang is run, for every language. None of it changes the code.
struct ClangSetting {
  bool checks_all = false;              ///< Also parse the included functions that no kernel reaches.
  std::string* warnings = nullptr;      ///< Where they are added. If null, they go to standard error.
  FileLog* files = nullptr;             ///< If set, it is told of every file that is looked for.
  DeclaredKernels* declared = nullptr;  ///< If set, it is told of every kernel.
  Store store;                          ///< For precompiled headers.

  void warn(const std::string& text) const {
    if (warnings != nullptr) {
      *warnings += text;
    } else {
      std::fputs(text.c_str(), stderr);
    }
  }
};

}  // namespace heddle

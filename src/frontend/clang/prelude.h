// The headers that come before every source, precompiled once and then kept in the store.
#pragma once

#include <optional>

#include "frontend/clang/generate.h"

namespace heddle {

/// What the `-include` arguments of `base` give, fit for a job that adds the user's `flags` to its arguments. Nothing
/// if the store cannot keep it, or the headers do not compile cleanly: the job then parses them as usual.
std::optional<Prelude> find_prelude(const ClangJob& base, std::span<const std::string> flags,
                                    const ClangSetting& setting);

}  // namespace heddle

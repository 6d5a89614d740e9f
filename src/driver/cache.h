// The cache of compiled code.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "driver/driver.h"

namespace heddle {

/// What `make` returns, or returned in an earlier run with the same source, options, files and build of Heddle. Either
/// way the warnings and the files reach `options.clang`, whose store holds the results.
///
/// `make` must compile `source` with the options that it is given, and `product` must name all else that its result
/// depends on, such as the kind of output. `HEDDLE_CACHE=off`, and a switch that watches the passes, always call it.
std::string compile_cached(const Source& source, const CompileOptions& options, std::string_view product,
                           const std::function<std::string(const CompileOptions&)>& make);

}  // namespace heddle

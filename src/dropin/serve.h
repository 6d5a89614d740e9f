#pragma once

#include <string>

#include "driver/driver.h"

namespace heddle::dropin {

/// `heddle serve FOLDER`: does a stand-in's job (see worker.h). Messages go to standard error. Throws the errors of
/// support/error.h.
void serve(const std::string& folder, const CompileOptions& defaults);

}  // namespace heddle::dropin

// The report as one web page that needs nothing else.
#pragma once

#include <string>

#include "report/report.h"

namespace heddle {

/// Code is shown for the kernels that have `code`. The source files that it names are read, and go into the page.
std::string format_html(const Report& report);

}  // namespace heddle

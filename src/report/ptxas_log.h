#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"

namespace heddle {

/// The name and resources of each kernel in what `ptxas -v` printed. From sm_90 on that leaves out constant memory.
std::vector<KernelReport> read_ptxas_log(std::string_view log, uint64_t constant_bytes, const std::string& measured_by,
                                         bool is_unlinked = false);

}  // namespace heddle

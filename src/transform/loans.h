// Addresses that a function passes to a callee which only reads through them, and keeps no copy.
#pragma once

#include "analysis/provenance.h"

namespace heddle {

/// The loans of generic addresses that a function makes.
std::vector<Loan> find_loans(const Module& module, const Function& function);

/// Whether a function, with all that it calls, only reads through an address that it is given.
bool only_reads(const Module& module, const Function& function, Value parameter);

}  // namespace heddle

// The names that people gave their kernels, from the symbols that compilers made of them.
#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// Such as `blur<3>(float*, int)`. It leaves out what varies between builds: the hash of a file's path, Numba's tags
/// and Julia's counters. So two kernels may have the same one. A symbol of no known form is its own name.
std::string readable_name(std::string_view symbol);

/// A readable name less its list of parameters, such as `blur<3>`.
std::string_view without_parameters(std::string_view name);

/// Whether a glob matches a kernel's symbol or its readable name, which may lack its parameters and anonymous
/// namespaces.
bool name_matches(const std::string& glob, const std::string& symbol, const std::string& readable);

/// The source file that nvcc names in the symbol of a kernel that is private to it, such as `blur_cu`, or nothing.
std::string_view private_source(std::string_view symbol);

}  // namespace heddle

// page/page.html with its styles and scripts inside it. The build writes the definitions; see embed_page.cmake.
#pragma once

#include <string_view>

namespace heddle {

std::string_view page_before_data();
std::string_view page_after_data();

}  // namespace heddle

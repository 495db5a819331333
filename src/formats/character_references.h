#pragma once

#include <string>
#include <string_view>

namespace frameloom::formats {

/// If `text` begins with "&#8217;", "&#x2019;" or a name of HTML 4 such as "&rsquo;", appends that
/// character as UTF-8 and returns the reference's length. Otherwise returns 0.
std::size_t append_reference(std::string_view text, std::string& result);

}  // namespace frameloom::formats

// Moments as microseconds since 1970, and as ISO 8601.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace frameloom::catalog {

std::int64_t microseconds_now();
/// In UTC.
std::string time_text(std::int64_t microseconds);
/// A date, or a date and time, which is local unless it names its zone. Nothing for other text.
std::optional<std::int64_t> parse_time(const std::string& text);

}  // namespace frameloom::catalog

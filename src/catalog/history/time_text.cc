#include "catalog/history/time_text.h"

#include <arrow/util/value_parsing.h>
#include <fmt/chrono.h>

#include <chrono>
#include <ctime>

namespace frameloom::catalog {
namespace {

constexpr std::int64_t kPerSecond = 1'000'000;

}  // namespace

std::int64_t microseconds_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

std::string time_text(std::int64_t microseconds) {
  return fmt::format("{:%FT%T}.{:06}+00:00", fmt::gmtime(microseconds / kPerSecond),
                     microseconds % kPerSecond);
}

std::optional<std::int64_t> parse_time(const std::string& text) {
  std::int64_t microseconds = 0;
  bool has_zone = false;
  if (!arrow::internal::ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::MICRO,
                                              &microseconds, &has_zone)) {
    return std::nullopt;
  }
  if (has_zone) return microseconds;
  std::tm local = fmt::gmtime(microseconds / kPerSecond);
  local.tm_isdst = -1;
  return std::mktime(&local) * kPerSecond + microseconds % kPerSecond;
}

}  // namespace frameloom::catalog

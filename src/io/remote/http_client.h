// Range requests over kept connections, with retries.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"

namespace frameloom {

struct HttpResponse {
  long status = 0;
  /// The size of the whole object, or -1 if the response does not say.
  std::int64_t total_size = -1;
  /// Where the body starts in the object.
  std::int64_t offset = 0;
  /// The ETag, or else the modification time; empty without either.
  std::string version;
  /// S3 names a bucket's region when it was asked in another.
  std::string bucket_region;
  double retry_after = 0;
};

/// What to send for an object, at the moment.
struct HttpTarget {
  std::string url;
  std::vector<std::string> headers;
  /// For AWS Signature Version 4; all empty otherwise.
  std::string region, access_key, secret_key;
};

/// One object behind HTTP. Thread-safe.
class Endpoint {
 public:
  virtual ~Endpoint() = default;
  virtual HttpTarget target() const = 0;
  /// Takes in a refusal, and says whether target() may now do better.
  virtual bool adapt(const HttpResponse& /*refusal*/) const { return false; }
  /// What to add to the message when access is denied.
  virtual std::string credentials_hint() const { return {}; }
};

struct RangeTransfer {
  ByteRange range;
  /// Sees each successful response before its body, and may throw. After a retry it is called
  /// again, and the body starts over.
  std::function<void(const HttpResponse&)> begin;
  /// Takes the next part of the body. False ends the transfer as a success.
  std::function<bool(ByteView)> write;
};

/// How a server has been performing, as moving averages.
struct LinkSpeed {
  double latency = 0.03;
  double bytes_per_second = 50e6;

  /// What arrives in the time that one more request would take.
  std::int64_t bytes_in_flight() const {
    return static_cast<std::int64_t>(std::clamp(latency * bytes_per_second, 0x1p15, 0x1p22));
  }
};

/// Runs the transfers side by side. Statuses 408, 429 and 5xx, resets, stalls and short bodies are
/// retried with backoff. Throws IoError naming `name`, and never quotes the URL. Consults
/// Cancel::check_current().
void fetch(const Endpoint& endpoint, const std::string& name, std::span<RangeTransfer> transfers);

/// For the server of an object with this display name.
LinkSpeed link_speed(const std::string& name);

}  // namespace frameloom

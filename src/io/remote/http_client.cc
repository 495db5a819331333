#include "io/remote/http_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <random>

#include "base/pool.h"
#include "base/process.h"
#include "frameloom/error.h"
#include "io/remote/http_exchange.h"

namespace frameloom {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMostAtOnce = 4;
constexpr int kMostAttempts = 8;
/// A server that was never reached is likelier to be misspelt than busy.
constexpr int kMostAttemptsToConnect = 4;
constexpr double kFirstBackoff = 0.05;
constexpr double kLongestBackoff = 10;

std::string server_of(const std::string& name) {
  return name.substr(0, name.find('/', name.find("://") + 3));
}

/// The kept connections to one server that one thread uses at a time.
struct Connections {
  explicit Connections(std::string to) : server(std::move(to)) {
    if (!multi) throw std::bad_alloc();
    curl_multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, long{kMostAtOnce});
  }

  std::string server;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(),
                                                              curl_multi_cleanup};
};

struct Network {
  static constexpr std::size_t kMostIdle = 64;
  static constexpr std::size_t kMostServers = 1024;
  Network() { curl_global_init(CURL_GLOBAL_DEFAULT); }

  Pool<Connections> idle{kMostIdle};
  std::mutex mutex;
  std::map<std::string, LinkSpeed> speeds;
};

bool transient(CURLcode result) {
  constexpr std::array kCodes{CURLE_PARTIAL_FILE, CURLE_OPERATION_TIMEDOUT, CURLE_SSL_CONNECT_ERROR,
                              CURLE_GOT_NOTHING,  CURLE_SEND_ERROR,         CURLE_RECV_ERROR,
                              CURLE_HTTP2,        CURLE_HTTP2_STREAM};
  return std::ranges::count(kCodes, result) > 0;
}

std::string describe(long status, const Endpoint& endpoint) {
  if (status == 404) return "not found (HTTP 404)";
  if (status == 401 || status == 403)
    return fmt::format("access denied (HTTP {}){}", status, endpoint.credentials_hint());
  return fmt::format("the server answered HTTP {}", status);
}

class Fetch {
 public:
  Fetch(const Endpoint& endpoint, const std::string& name, CURLM* multi,
        std::span<RangeTransfer> transfers)
      : endpoint_(endpoint), name_(name), multi_(multi) {
    for (RangeTransfer& transfer : transfers) pending_.emplace_back().transfer = &transfer;
  }

  void run() {
    while (!pending_.empty()) {
      Cancel::check_current();
      start_those_due();
      int running = 0;
      curl_multi_perform(multi_, &running);
      if (!collect()) curl_multi_poll(multi_, nullptr, 0, Cancel::kPollInterval.count(), nullptr);
    }
  }

 private:
  struct Pending {
    RangeTransfer* transfer = nullptr;
    std::optional<HttpExchange> exchange;
    int attempts = 0;
    Clock::time_point due;
  };

  void start_those_due() {
    for (std::size_t place = 0; Pending & one : pending_) {
      if (place++ == kMostAtOnce) break;
      if (!one.exchange && one.due <= Clock::now())
        one.exchange.emplace(multi_, endpoint_.target(), *one.transfer);
    }
  }

  /// Returns whether any exchange had ended.
  bool collect() {
    int left = 0;
    const CURLMsg* message = curl_multi_info_read(multi_, &left);
    if (message == nullptr) return false;
    const auto done = std::ranges::find_if(pending_, [&](const Pending& one) {
      return one.exchange && one.exchange->handle() == message->easy_handle;
    });
    const CURLcode result = done->exchange->finish(message->data.result);
    const HttpResponse response = done->exchange->response();
    if (result == CURLE_OK && (response.status == 200 || response.status == 206)) {
      record_speed(*done->exchange);
      pending_.erase(done);
    } else {
      done->exchange.reset();
      retry_or_throw(*done, result, response);
    }
    return true;
  }

  void retry_or_throw(Pending& one, CURLcode result, const HttpResponse& response) {
    const long status = response.status;
    // Only an empty object cannot satisfy a range from its first byte.
    if (status == 416 && one.transfer->range.offset == 0)
      throw MediaError(name_, "the file is empty");
    if (status == 416) throw IoError(name_, "the source changed after it was opened");
    int most = 1;
    if (result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_HOST)
      most = kMostAttemptsToConnect;
    if (transient(result) || status == 408 || status == 429 || status >= 500) most = kMostAttempts;
    if (result == CURLE_OK && endpoint_.adapt(response)) most = std::max(most, 3);
    if (++one.attempts >= most) {
      const std::string cause =
          result != CURLE_OK ? curl_easy_strerror(result) : describe(status, endpoint_);
      if (status == 404) throw NotFound(name_, cause);
      throw IoError(name_, one.attempts > 1
                               ? fmt::format("{}, after {} attempts", cause, one.attempts)
                               : cause);
    }
    // Jitter keeps the readers that failed together from returning together.
    std::random_device entropy;
    const double backoff = kFirstBackoff * (1 << (one.attempts - 1)) *
                           std::uniform_real_distribution(0.5, 1.0)(entropy);
    const std::chrono::duration<double> wait(
        std::min(std::max(backoff, response.retry_after), kLongestBackoff));
    one.due = Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
  }

  void record_speed(const HttpExchange& exchange) const {
    Network& network = per_process<Network>();
    const std::lock_guard lock(network.mutex);
    if (network.speeds.size() > Network::kMostServers) network.speeds.clear();
    exchange.measure(network.speeds[server_of(name_)]);
  }

  const Endpoint& endpoint_;
  const std::string& name_;
  CURLM* multi_;
  std::list<Pending> pending_;
};

}  // namespace

void fetch(const Endpoint& endpoint, const std::string& name, std::span<RangeTransfer> transfers) {
  Pool<Connections>& idle = per_process<Network>().idle;
  const std::string server = server_of(name);
  auto connections = idle.take([&](const Connections& kept) { return kept.server == server; });
  if (!connections) connections = std::make_unique<Connections>(server);
  Fetch(endpoint, name, connections->multi.get(), transfers).run();
  idle.put(std::move(connections), 1);
}

LinkSpeed link_speed(const std::string& name) {
  Network& network = per_process<Network>();
  const std::lock_guard lock(network.mutex);
  const auto found = network.speeds.find(server_of(name));
  return found == network.speeds.end() ? LinkSpeed() : found->second;
}

}  // namespace frameloom

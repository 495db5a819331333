#include "io/remote/http_exchange.h"

#include <fmt/core.h>

#include <cinttypes>
#include <cstdio>

#include "io/remote/certificates.h"

namespace frameloom {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kStallSeconds = 20;
constexpr long kMostRedirects = 5;
constexpr long kBufferBytes = 256 << 10;
/// Smaller bodies say little about the bandwidth.
constexpr std::int64_t kBytesWorthTiming = 256 << 10;

bool succeeded(long status) { return status == 200 || status == 206; }

}  // namespace

HttpExchange::HttpExchange(CURLM* multi, const HttpTarget& target, RangeTransfer& transfer)
    : multi_(multi), transfer_(transfer) {
  if (!handle_) throw std::bad_alloc();
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(handle(), option, value);
  };
  for (const std::string& line : target.headers)
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  set(CURLOPT_URL, target.url.c_str());
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_RANGE, fmt::format("{}-{}", transfer.range.offset, transfer.range.end() - 1).c_str());
  set(CURLOPT_USERAGENT, "frameloom");
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_BUFFERSIZE, kBufferBytes);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, this);
  const std::string authorities = certificate_bundle();
  if (!authorities.empty()) set(CURLOPT_CAINFO, authorities.c_str());
  if (target.region.empty()) {
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, kMostRedirects);
  } else {
    // A redirect would carry the session token to another host. An object key may hold "..", and
    // libcurl 8.14 refuses to sign with CURLOPT_PATH_AS_IS, so it gets the URL already parsed.
    url_.reset(curl_url());
    if (!url_) throw std::bad_alloc();
    constexpr unsigned kFlags = CURLU_PATH_AS_IS | CURLU_GUESS_SCHEME;
    if (curl_url_set(url_.get(), CURLUPART_URL, target.url.c_str(), kFlags) == CURLUE_OK)
      set(CURLOPT_CURLU, url_.get());
  }
  if (!target.access_key.empty()) {
    set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", target.region).c_str());
    set(CURLOPT_USERNAME, target.access_key.c_str());
    set(CURLOPT_PASSWORD, target.secret_key.c_str());
  }
  curl_multi_add_handle(multi_, handle());
}

HttpExchange::~HttpExchange() { curl_multi_remove_handle(multi_, handle()); }

std::string HttpExchange::header(const char* name) const {
  curl_header* found = nullptr;
  return curl_easy_header(handle(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                    : "";
}

void HttpExchange::read_headers() {
  begun_ = true;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &response_.status);
  curl_off_t number = 0;
  curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &number);
  response_.retry_after = static_cast<double>(number);
  response_.bucket_region = header("x-amz-bucket-region");
  response_.version = header("ETag");
  if (response_.version.empty()) response_.version = header("Last-Modified");
  if (response_.status == 206) {
    std::int64_t last = -1;
    response_.offset = -1;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): 18 digits cannot overflow.
    std::sscanf(header("Content-Range").c_str(), "bytes %18" SCNd64 "-%18" SCNd64 "/%18" SCNd64,
                &response_.offset, &last, &response_.total_size);
    promised_ = last - response_.offset + 1;
  } else {
    curl_easy_getinfo(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &number);
    response_.total_size = number;
  }
  if (succeeded(response_.status)) transfer_.begin(response_);
}

std::size_t HttpExchange::on_body(char* data, std::size_t /*unit*/, std::size_t size,
                                  void* self) noexcept {
  auto& exchange = *static_cast<HttpExchange*>(self);
  try {
    if (!exchange.begun_) exchange.read_headers();
    exchange.received_ += static_cast<std::int64_t>(size);
    // An error's body is read to keep the connection, but not shown: it may echo credentials.
    const bool more = succeeded(exchange.response_.status)
                          ? exchange.transfer_.write({reinterpret_cast<std::uint8_t*>(data), size})
                          : exchange.received_ < kBufferBytes;
    exchange.satisfied_ = !more;
    return more ? size : 0;
  } catch (...) {
    exchange.failure_ = std::current_exception();
    return 0;
  }
}

CURLcode HttpExchange::finish(CURLcode result) {
  if (failure_) std::rethrow_exception(failure_);
  if (satisfied_) return CURLE_OK;
  if (result != CURLE_OK) return result;
  if (!begun_) read_headers();
  return received_ < promised_ ? CURLE_PARTIAL_FILE : CURLE_OK;
}

void HttpExchange::measure(LinkSpeed& speed) const {
  constexpr double kWeight = 0.1;
  double sent = 0, first_byte = 0, done = 0;
  curl_easy_getinfo(handle(), CURLINFO_PRETRANSFER_TIME, &sent);
  curl_easy_getinfo(handle(), CURLINFO_STARTTRANSFER_TIME, &first_byte);
  curl_easy_getinfo(handle(), CURLINFO_TOTAL_TIME, &done);
  speed.latency += kWeight * (first_byte - sent - speed.latency);
  if (received_ < kBytesWorthTiming || done <= first_byte) return;
  speed.bytes_per_second +=
      kWeight * (static_cast<double>(received_) / (done - first_byte) - speed.bytes_per_second);
}

}  // namespace frameloom

#include "io/remote/http_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "frameloom/error.h"
#include "io/remote/spool.h"

namespace frameloom {
namespace {

constexpr std::int64_t kHeadBytes = 16 << 10;
constexpr std::int64_t kWholeHeadBytes = 2 << 20;

class PlainEndpoint final : public Endpoint {
 public:
  explicit PlainEndpoint(std::string url) {
    // Browsers show spaces in URLs, and people paste them so.
    for (std::size_t space = 0; (space = url.find(' ', space)) != url.npos;)
      url.replace(space, 1, "%20");
    target_.url = std::move(url);
  }
  HttpTarget target() const override { return target_; }

 private:
  HttpTarget target_;
};

class HttpSource final : public Source {
 public:
  HttpSource(std::shared_ptr<const Endpoint> endpoint, std::string name, bool whole)
      : endpoint_(std::move(endpoint)), name_(std::move(name)) {
    const std::int64_t head_bytes = whole ? kWholeHeadBytes : kHeadBytes;
    std::optional<Spool> spool;
    const auto begin = [&](const HttpResponse& response) {
      size_ = response.total_size;
      version_ = response.version;
      head_.clear();
      spool.reset();
      if (response.status == 200 && (size_ < 0 || size_ > head_bytes)) spool.emplace(name_);
      if (!spool && (response.offset != 0 || size_ < 0)) fail_as_misplaced();
    };
    const auto write = [&](ByteView bytes) {
      spool ? spool->append(bytes) : void(head_.insert(head_.end(), bytes.begin(), bytes.end()));
      if (std::ssize(head_) > std::min(head_bytes, size_)) fail_as_misplaced();
      return true;
    };
    RangeTransfer transfer{{0, head_bytes}, begin, write};
    fetch(*endpoint_, name_, {&transfer, 1});
    if (spool) copy_ = spool->finish();
    if (copy_) size_ = copy_->size();
  }

  const std::string& name() const override { return name_; }
  std::int64_t size() const override { return size_; }
  bool remote() const override { return true; }

  std::string identity() const override {
    return version_.empty() ? ""
                            : fmt::format("{}\n{}\n{}", endpoint_->target().url, size_, version_);
  }

  std::string version() const override { return version_; }

  std::size_t held_bytes() const override {
    const std::lock_guard lock(mutex_);
    return copy_ ? size_ : head_.size();
  }

  std::int64_t coalescing_gap() const override { return coalescing_gap_; }

  void read(std::span<const ReadRequest> requests) const override {
    if (copy_) return copy_->read(requests);
    std::vector<Part> parts;
    for (const ReadRequest& request : requests) parts.push_back({after_head(request)});
    // A server may answer with less than the range that was asked for.
    while (std::erase_if(parts, [](const Part& part) { return part.rest.into.empty(); }),
           !parts.empty()) {
      std::vector<RangeTransfer> transfers;
      transfers.reserve(parts.size());
      for (Part& part : parts) transfers.push_back(transfer_for(part));
      fetch(*endpoint_, name_, transfers);
      for (Part& part : parts) {
        if (part.filled == 0) fail_as_misplaced();
        part = {{part.rest.offset + part.filled, part.rest.into.subspan(part.filled)}};
      }
    }
  }

 private:
  struct Part {
    ReadRequest rest;
    std::int64_t filled = 0;
    /// Bytes of the body before the wanted ones, if the server has begun to ignore ranges.
    std::int64_t to_skip = 0;
  };

  [[noreturn]] void fail_as_misplaced() const {
    throw IoError(name_, "the server sent another range than was asked for");
  }

  /// Serves the start of a request from the first response, and returns the rest.
  ReadRequest after_head(const ReadRequest& request) const {
    const std::lock_guard lock(mutex_);
    const auto count =
        std::clamp<std::int64_t>(std::ssize(head_) - request.offset, 0, std::ssize(request.into));
    if (count > 0) std::copy_n(head_.begin() + request.offset, count, request.into.begin());
    // An image has been decoded from it, and the next epoch is far away.
    if (std::ssize(request.into) == size_ && size_ > kHeadBytes) head_ = Bytes();
    return {request.offset + count, request.into.subspan(count)};
  }

  RangeTransfer transfer_for(Part& part) const {
    const auto begin = [this, &part](const HttpResponse& response) {
      if ((response.total_size >= 0 && response.total_size != size_) ||
          response.version != version_) {
        throw IoError(name_, "the source changed after it was opened");
      }
      if (response.offset < 0 || response.offset > part.rest.offset) fail_as_misplaced();
      part.filled = 0;
      part.to_skip = part.rest.offset - response.offset;
    };
    const auto write = [&part](ByteView bytes) {
      const auto skipped = std::min<std::int64_t>(part.to_skip, std::ssize(bytes));
      const auto count = std::min<std::int64_t>(std::ssize(bytes) - skipped,
                                                std::ssize(part.rest.into) - part.filled);
      std::copy_n(bytes.begin() + skipped, count, part.rest.into.begin() + part.filled);
      part.to_skip -= skipped;
      part.filled += count;
      return skipped + count == std::ssize(bytes);
    };
    return {{part.rest.offset, std::ssize(part.rest.into)}, begin, write};
  }

  const std::shared_ptr<const Endpoint> endpoint_;
  const std::string name_;
  /// Fixed, so that planning a read twice gives the same ranges.
  const std::int64_t coalescing_gap_ = link_speed(name_).bytes_in_flight();
  std::int64_t size_ = 0;
  std::string version_;
  /// Everything, from a server that ignores ranges.
  std::shared_ptr<const Source> copy_;
  mutable std::mutex mutex_;
  mutable Bytes head_;
};

}  // namespace

std::shared_ptr<const Endpoint> plain_endpoint(std::string url) {
  return std::make_shared<PlainEndpoint>(std::move(url));
}

std::shared_ptr<const Source> open_http(std::shared_ptr<const Endpoint> endpoint, std::string name,
                                        bool whole) {
  return std::make_shared<HttpSource>(std::move(endpoint), std::move(name), whole);
}

}  // namespace frameloom

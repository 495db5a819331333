#include <algorithm>

#include "base/units.h"
#include "frameloom/source.h"

namespace frameloom {
namespace {

class MemorySource final : public Source {
 public:
  MemorySource(ByteView bytes, std::shared_ptr<const void> owner, std::string name)
      : bytes_(bytes), owner_(std::move(owner)), name_(std::move(name)) {}

  const std::string& name() const override { return name_; }
  std::int64_t size() const override { return std::ssize(bytes_); }

  void read(std::span<const ReadRequest> requests) const override {
    for (const auto& [offset, into] : requests) {
      std::ranges::copy(bytes_.subspan(offset, into.size()), into.begin());
    }
  }

 private:
  ByteView bytes_;
  std::shared_ptr<const void> owner_;
  std::string name_;
};

}  // namespace

std::shared_ptr<const Source> memory_source(ByteView bytes, std::shared_ptr<const void> owner,
                                            std::string name) {
  return std::make_shared<MemorySource>(bytes, std::move(owner), std::move(name));
}

}  // namespace frameloom

#include "io/image_sequence.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/cancel.h"
#include "base/hash.h"
#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom {
namespace {

constexpr const char* kDigits = "0123456789";

struct NumberedName {
  std::string file;
  /// The name less its number and extension.
  std::string around;
  /// With no leading zeros, so that longer means larger.
  std::string number;
};

NumberedName split_name(const std::string& folder, const std::string& location) {
  const std::string name = display_name(location);
  const std::string file = name.substr(name.rfind('/') + 1);
  const std::string stem = file.substr(0, file.rfind('.'));
  const std::size_t end = stem.find_last_of(kDigits) + 1;
  if (end == 0)
    throw IoError(folder, fmt::format("{} has no frame number; a glob can leave it out", file));
  const std::size_t start = stem.find_last_not_of(kDigits, end - 1) + 1;
  const std::size_t significant = std::min(stem.find_first_not_of('0', start), end);
  return {file, stem.substr(0, start) + "#" + stem.substr(end),
          stem.substr(significant, end - significant)};
}

class SequenceSource final : public Source {
 public:
  SequenceSource(std::string name, std::vector<Listed> images, std::vector<ByteRange> places)
      : name_(std::move(name)), images_(std::move(images)), places_(std::move(places)) {}

  const std::string& name() const override { return name_; }
  std::int64_t size() const override { return places_.back().end(); }
  bool remote() const override { return is_url(name_); }
  std::size_t held_bytes() const override { return images_.size() * (512 + 4 * name_.size()); }

  std::string identity() const override { return of_all_images(&Source::identity); }
  std::string version() const override { return of_all_images(&Source::version); }

  void read(std::span<const ReadRequest> requests) const override {
    for (const auto& [offset, into] : requests) {
      const auto place = std::ranges::upper_bound(places_, offset, {}, &ByteRange::offset) - 1;
      const auto image = images_[place - places_.begin()].open();
      if (image->size() != place->size)
        throw IoError(image->name(), "the source changed after it was listed");
      const ReadRequest within{offset - place->offset, into};
      image->read({&within, 1});
    }
  }

 private:
  /// Empty for remote images, whose listing gives only their sizes.
  std::string of_all_images(std::string (Source::*property)() const) const {
    std::string all;
    for (const Listed& image : images_) {
      const std::string own = image.source ? (*image.source.*property)() : "";
      if (own.empty()) return {};
      all.append(own).push_back('\n');
    }
    return hash_text(all);
  }

  std::string name_;
  std::vector<Listed> images_;
  std::vector<ByteRange> places_;
};

}  // namespace

ImageSequence join_images(const std::string& folder, std::vector<Listed> images) {
  std::vector<std::pair<NumberedName, Listed>> frames;
  for (Listed& image : images) {
    NumberedName name = split_name(folder, image.location);
    frames.emplace_back(std::move(name), std::move(image));
  }
  std::ranges::stable_sort(frames, {}, [](const auto& frame) {
    return std::pair<std::size_t, const std::string&>(frame.first.number.size(),
                                                      frame.first.number);
  });
  const auto clash = std::ranges::adjacent_find(frames, [](const auto& a, const auto& b) {
    return a.first.number == b.first.number || a.first.around != b.first.around;
  });
  if (clash != frames.end()) {
    throw IoError(
        folder,
        fmt::format("{} and {} are not two frames of one numbered series; a glob can pick one",
                    clash[0].first.file, clash[1].first.file));
  }

  ImageSequence sequence;
  images.clear();
  for (auto& [name, image] : frames) {
    Cancel::check_current();
    if (image.size < 0) image.source = image.open();
    const std::int64_t size = image.source ? image.source->size() : image.size;
    if (size == 0) throw MediaError(display_name(image.location), "the file is empty");
    sequence.images.push_back({sequence.images.empty() ? 0 : sequence.images.back().end(), size});
    sequence.names.push_back(display_name(image.location));
    images.push_back(std::move(image));
  }
  sequence.source = std::make_shared<SequenceSource>(folder, std::move(images), sequence.images);
  return sequence;
}

}  // namespace frameloom

#include "exec/still_task.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "decode/decoder.h"
#include "decode/still.h"
#include "exec/decoder_choice.h"
#include "io/read.h"
#include "transform/taps.h"

namespace frameloom {
namespace {

constexpr int kLargestJpegShift = 3;
/// A JPEG is decoded smaller only while the filter still has this many pixels for each output.
constexpr double kLeastOversampling = 3;

struct Still {
  const Run* run = nullptr;
  Bytes file;
  ImageHeader header;
  /// For each wanted place; empty if the destination takes planes.
  std::vector<Mapping> mappings;
};

int jpeg_shift(const Mapping& mapping) {
  if (mapping.is_blank()) return kLargestJpegShift;
  const double step = std::min(std::abs(mapping.x.span) / mapping.x.count,
                               std::abs(mapping.y.span) / mapping.y.count);
  int shift = 0;
  while (shift < kLargestJpegShift && step / (2 << shift) >= kLeastOversampling) ++shift;
  return shift;
}

/// Editors may append anything after the end marker, but a cut file has none after its last scan.
bool has_end_marker(ByteView jpeg) {
  const std::string_view text(reinterpret_cast<const char*>(jpeg.data()), jpeg.size());
  return text.find("\xff\xd9", text.size() - std::min<std::size_t>(text.size(), 64)) != text.npos;
}

class StillWriter {
 public:
  StillWriter(const StillContext& context, Cancel& cancel) : context_(context), cancel_(cancel) {}

  void write_all(std::span<const StillRun> runs) {
    std::vector<Still> for_engines;
    for (const StillRun& run : runs) {
      guarded(*run.run, [&] {
        Still still = load(run);
        suits_engines(still) ? for_engines.push_back(std::move(still)) : use_software(still);
      });
    }
    if (for_engines.empty() || try_engines(for_engines)) return;
    for (const Still& still : for_engines) guarded(*still.run, [&] { use_software(still); });
  }

 private:
  static const std::string& name_of(const Run& run) {
    return run.index->image_names[run.first.value];
  }

  template <class Work>
  void guarded(const Run& run, const Work& work) {
    cancel_.check();
    std::exception_ptr failure;
    try {
      return work();
    } catch (const DecodeFailure& error) {
      failure = std::make_exception_ptr(
          MediaError(name_of(run), std::string("cannot decode the image: ") + error.what()));
    } catch (...) {
      if (cancel_.requested()) throw;
      failure = std::current_exception();
    }
    for (const Wanted& place : run.wanted) context_.fail(place.sample, failure);
  }

  Still load(const StillRun& from) {
    const Run& run = *from.run;
    Still still{&run};
    read_range(*from.source, run.index->packet(run.first).bytes(), still.file);
    context_.stats += {.bytes_read = std::ssize(still.file), .requests = 1};
    const auto header = read_image_header(peek_into(still.file), name_of(run));
    if (!header) throw MediaError(name_of(run), "not a still JPEG, PNG or WebP image");
    still.header = *header;
    if (context_.destination.slots() != nullptr) return still;
    for (const Wanted& place : run.wanted) {
      still.mappings.push_back(context_.destination.mapping(context_.requests[place.sample], place,
                                                            header->format, header->orientation));
    }
    return still;
  }

  bool suits_engines(const Still& still) {
    const Device device = context_.destination.device();
    if (device.kind != Device::kCuda) return false;
    std::string reason = context_.hardware ? nvjpeg::refusal(device.index, still.header)
                                           : "software decoding was asked for";
    // The engines would not notice.
    if (reason.empty() && !has_end_marker(still.file))
      reason = "the JPEG file does not end with its end marker";
    const PlaneSlots* slots = context_.destination.slots();
    if (reason.empty() && slots != nullptr && slots->are_rows())
      reason = "a JPEG's planes are libjpeg-turbo's on every device";
    context_.stats += {.fallback = reason};
    return reason.empty();
  }

  void write(const Still& still, const std::vector<std::size_t>& some, const Surface& surface,
             const Region& region) {
    std::vector<Wanted> places;
    std::vector<Mapping> mappings;
    for (const std::size_t i : some) {
      places.push_back(still.run->wanted[i]);
      if (!still.mappings.empty())
        mappings.push_back(
            within(still.mappings[i], region.shift, region.left, region.top, region.size));
    }
    context_.destination.write(context_.lane, context_.requests, places, surface,
                               still.header.orientation, mappings);
  }

  void write_everywhere(const Still& still, const Surface& surface, const Region& region) {
    std::vector<std::size_t> all(still.run->wanted.size());
    std::iota(all.begin(), all.end(), 0);
    write(still, all, surface, region);
  }

  bool try_engines(std::span<const Still> stills) {
    std::vector<nvjpeg::Image> images;
    for (const Still& still : stills) images.push_back({still.file, still.header.format.size});
    const int device = context_.destination.device().index;
    const Turns::Turn turn = nvjpeg_turns(device).take(cancel_);
    try {
      nvjpeg::decode(device, images, context_.lane.sampler().stream(),
                     [&](std::size_t i, const Surface& surface) {
                       write_everywhere(stills[i], surface, {.size = surface.format.size});
                     });
    } catch (const DecodeFailure& failure) {
      context_.stats += {.fallback = std::string("nvJPEG gave up: ") + failure.what()};
      return false;
    }
    context_.stats +=
        {.frames_decoded = std::ssize(stills), .runs = std::ssize(stills), .decoder = "nvjpeg"};
    return true;
  }

  void use_software(const Still& still) {
    const auto everywhere = [&](const Surface& surface, const Region& region) {
      write_everywhere(still, surface, region);
    };
    const bool jpeg = still.header.type == ImageType::kJpeg;
    context_.stats +=
        {.frames_decoded = 1, .runs = 1, .decoder = jpeg ? "libjpeg-turbo" : "libavcodec"};
    if (!jpeg) return decode_whole_image(still.file, still.header, everywhere);
    if (still.mappings.empty())
      return decode_jpeg(still.file, still.header.format.size, {.size = still.header.format.size},
                         everywhere);
    // Each sample gets the scale that it would get alone.
    std::map<int, std::vector<std::size_t>> by_shift;
    for (std::size_t i = 0; i < still.mappings.size(); ++i)
      by_shift[jpeg_shift(still.mappings[i])].push_back(i);
    for (const auto& group : by_shift) {
      decode_jpeg(still.file, still.header.format.size,
                  region_for(still, group.first, group.second),
                  [&](const Surface& surface, const Region& region) {
                    write(still, group.second, surface, region);
                  });
    }
  }

  static Region region_for(const Still& still, int shift, std::span<const std::size_t> places) {
    Extent across{INT32_MAX, 0};
    Extent down{INT32_MAX, 0};
    const auto cover = [&](Extent& all, const AxisMap& axis, Interpolation interpolation) {
      const Extent own = axis.count == 0
                             ? Extent{0, 1}
                             : pixels_read(within(axis, shift, 0, INT32_MAX), interpolation);
      all = {std::min(all.begin, own.begin), std::max(all.end, own.end)};
    };
    for (const std::size_t i : places) {
      cover(across, still.mappings[i].x, still.mappings[i].interpolation);
      cover(down, still.mappings[i].y, still.mappings[i].interpolation);
    }
    return {shift, across.begin, down.begin, {down.end - down.begin, across.end - across.begin}};
  }

  const StillContext& context_;
  Cancel& cancel_;
};

}  // namespace

void write_stills(std::span<const StillRun> stills, const StillContext& context, Cancel& cancel) {
  StillWriter(context, cancel).write_all(stills);
}

}  // namespace frameloom

#include "layout/cost.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "exec/decoder_choice.h"

namespace frameloom::layout {
namespace {

/// `python bench/layouts.py --only calibrate` fits the first three.
struct Rates {
  double picture;
  double picture_byte;
  double coded_byte;
  double run;
  /// The sampling pass.
  double frame, read_byte, output_pixel;
};
constexpr std::array<Rates, 3> kRates{{
    {5e-6, 0.46e-9, 87e-9, 40e-6, 2e-6, 0.10e-9, 1.2e-9},
    {5e-6, 0.46e-9, 87e-9, 40e-6, 80e-6, 0.15e-9, 0},
    {190e-6, 0.72e-9, 8e-9, 300e-6, 80e-6, 0, 0},
}};
constexpr double kLocalByte = 0.12e-9;
constexpr double kRemoteByte = 10e-9;
/// Its latency is mostly hidden behind other requests.
constexpr double kRemoteRequest = 1e-3;
/// JPEG and PNG have no arithmetic coding.
constexpr double kHuffmanEffort = 0.1;
constexpr int kMostPacketsInspected = 4096;

/// Goes by the order of pictures, since what reads have learnt differs from run to run.
bool likely_disposable(const VideoIndex& index, DecodePos pos) {
  if (!uses_nal_units(index.codec) || index.packet(pos).sync) return false;
  const Ticks time = index.packet(pos).time;
  if (pos + 1 < index.end_pos() && index.packet(pos + 1).time < time) return false;
  constexpr int kMostReordered = 16;
  for (DecodePos before = std::max(pos - kMostReordered, {}); before < pos; ++before) {
    if (index.packet(before).time > time) return true;
  }
  return false;
}

double picture_cost(const StreamTraits& stream, double coded_bytes, const Rates& rates) {
  return rates.picture + stream.picture_bytes * rates.picture_byte +
         coded_bytes *
             (rates.coded_byte * stream.effort + (stream.remote ? kRemoteByte : kLocalByte));
}

/// The packets and keyframes that a decoder passes to get on by some pictures.
struct Passed {
  Passed() = default;
  Passed(double pictures, double gop)
      : packets(pictures >= gop ? (gop + 1) / 2 : pictures - pictures * (pictures - 1) / (2 * gop)),
        keys(std::min(1.0, pictures / gop)) {}

  double packets = 0;
  double keys = 0;
};

}  // namespace

StreamTraits traits_of(const VideoIndex& source) {
  StreamTraits traits{.gop = 0, .remote = source.source->remote()};
  if (!source.is_shard()) traits.picture_bytes = static_cast<double>(source.format.bytes());
  if (source.first_image && source.first_image->type != ImageType::kWebp)
    traits.effort = kHuffmanEffort;
  const double count = source.end_pos().value;
  for (std::size_t i = 0; i < source.syncs.size(); ++i) {
    const double length =
        (i + 1 < source.syncs.size() ? source.syncs[i + 1] : source.end_pos()) - source.syncs[i];
    traits.gop += length * length / count;
  }
  std::array<double, 3> packets{}, bytes{};
  for (DecodePos pos; pos < source.end_pos() && pos.value < kMostPacketsInspected; ++pos) {
    const int sort = source.packet(pos).sync ? 0 : (likely_disposable(source, pos) ? 2 : 1);
    ++packets[sort];
    bytes[sort] += source.packet(pos).size;
  }
  const auto mean = [&](int sort) { return bytes[sort] / std::max(1.0, packets[sort]); };
  traits.gop = std::max(1.0, traits.gop);
  traits.references = 1 - packets[2] / (packets[0] + packets[1] + packets[2]);
  traits.key_bytes = mean(0);
  traits.reference_bytes = mean(1);
  traits.disposable_bytes = mean(2);
  return traits;
}

StreamTraits traits_of(const Strip& strip) {
  StreamTraits traits = traits_of(*strip.index);
  if (strip.frames.size() > 1) {
    traits.density =
        static_cast<double>(strip.frames.size() - 1) / (strip.frames.back() - strip.frames.front());
  }
  return traits;
}

Engine engine_for(const VideoIndex& index, const Output& output) {
  if (output.device.kind != Device::kCuda) return Engine::kCpu;
  return choose_decoder(index, output.device, output.decoder).hardware ? Engine::kNvdec
                                                                       : Engine::kUpload;
}

double expected_cost(const StreamTraits& stream, const Demand& demand, Engine engine) {
  const Rates& rates = kRates[static_cast<int>(engine)];
  const auto wanted = static_cast<double>(demand.frames.size());
  const double request = stream.remote ? kRemoteRequest : 0;
  if (stream.picture_bytes == 0)
    return request + wanted * stream.key_bytes * (stream.remote ? kRemoteByte : kLocalByte);

  const auto picture = [&](double coded_bytes) { return picture_cost(stream, coded_bytes, rates); };
  const double reference = picture(stream.reference_bytes);
  const double key = picture(stream.key_bytes) - reference + rates.run + request;
  Passed inner;
  for (std::size_t i = 1; i < demand.frames.size(); ++i) {
    const Passed step(std::max(1.0, (demand.frames[i] - demand.frames[i - 1]) * stream.density),
                      stream.gop);
    inner.packets += step.packets;
    inner.keys += step.keys;
  }
  const double span = (demand.frames.back() - demand.frames.front()) * stream.density;
  // When the sample before it started this many of the source's frames earlier.
  const auto after = [&](double distance) {
    const double gap = distance * stream.density - span;
    const Passed lead(std::max(1.0, gap), stream.gop);
    const double own = gap >= 1 ? 1 : (gap + span) / (span + 1);
    const double packets = own * (lead.packets + inner.packets);
    // A wanted B-frame needs the reference that follows it too.
    const double disposable = 1 - stream.references;
    return own * (lead.keys + inner.keys) * key +
           (packets * stream.references + (gap > 1 ? lead.keys * disposable : 0)) * reference +
           std::min(wanted, packets) * disposable * picture(stream.disposable_bytes);
  };
  const Sharing& sharing = demand.sharing;
  double decoding = after(INFINITY);
  if (sharing.spacing > 0 && sharing.in_order) {
    decoding = std::lerp(after(sharing.spacing), decoding, sharing.restarts);
  } else if (sharing.spacing > 0) {
    // The means of the four quarters of an exponential distribution.
    constexpr std::array kDistances{0.137, 0.477, 1.0, 2.386};
    decoding = 0;
    for (const double distance : kDistances)
      decoding += after(distance * sharing.spacing) / kDistances.size();
  }
  return decoding + sampling_cost(stream.picture_bytes, demand, engine);
}

double sampling_cost(double picture_bytes, const Demand& demand, Engine engine) {
  const Rates& rates = kRates[static_cast<int>(engine)];
  return static_cast<double>(demand.frames.size()) *
         (rates.frame + picture_bytes * demand.read_share * rates.read_byte +
          demand.output_pixels * rates.output_pixel);
}

double closure_cost(const VideoIndex& source, FrameNumber frame, Engine engine) {
  const Rates& rates = kRates[static_cast<int>(engine)];
  const DecodePos last = source.pos(frame);
  const StreamTraits stream = traits_of(source);
  double cost = rates.run;
  for (DecodePos pos = source.entry_for(last); pos <= last; ++pos) {
    if (pos != last && likely_disposable(source, pos)) continue;
    cost += picture_cost(stream, source.packet(pos).size, rates);
  }
  return cost;
}

}  // namespace frameloom::layout

#include "media/mp4/sample_entry.h"

#include <algorithm>

#include "media/libav/codec_context.h"
#include "media/track_draft.h"

namespace frameloom::mp4 {
namespace {

struct KnownEntry {
  std::string_view type;
  AVCodecID codec;
  /// The box that holds the decoder's extra data, if it needs any.
  std::string_view config;
};

/// Only codecs with one shown picture in every sample.
constexpr auto kKnownEntries = std::to_array<KnownEntry>({
    {"avc1", AV_CODEC_ID_H264, "avcC"},
    {"avc3", AV_CODEC_ID_H264, "avcC"},
    {"hvc1", AV_CODEC_ID_HEVC, "hvcC"},
    {"hev1", AV_CODEC_ID_HEVC, "hvcC"},
    {"av01", AV_CODEC_ID_AV1, "av1C"},
    {"vp09", AV_CODEC_ID_VP9},
    {"apco", AV_CODEC_ID_PRORES},
    {"apcs", AV_CODEC_ID_PRORES},
    {"apcn", AV_CODEC_ID_PRORES},
    {"apch", AV_CODEC_ID_PRORES},
    {"ap4h", AV_CODEC_ID_PRORES},
    {"ap4x", AV_CODEC_ID_PRORES},
});

void read_color(const Box& box, AVCodecParameters& parameters) {
  ByteReader reader(box.body);
  const ByteView kind = reader.take(4);
  const bool has_range = std::ranges::equal(kind, std::string_view("nclx"));
  if (!has_range && !std::ranges::equal(kind, std::string_view("nclc"))) return;
  const int primaries = reader.u16(), transfer = reader.u16(), matrix = reader.u16();
  expect(reader.ok() && primaries < AVCOL_PRI_NB && transfer < AVCOL_TRC_NB &&
         matrix < AVCOL_SPC_NB);
  parameters.color_primaries = static_cast<AVColorPrimaries>(primaries);
  parameters.color_trc = static_cast<AVColorTransferCharacteristic>(transfer);
  parameters.color_space = static_cast<AVColorSpace>(matrix);
  if (has_range && reader.remaining() > 0) {
    parameters.color_range = reader.u8() >= 0x80 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  }
}

/// VP9's bitstream has no transfer or primaries, so HDR shows only here.
void read_vp9_color(const Box& box, AVCodecParameters& parameters) {
  ByteReader fields = box.fields();
  fields.take(3);
  const int primaries = fields.u8(), transfer = fields.u8();
  expect(box.version() == 1 && fields.ok() && primaries < AVCOL_PRI_NB && transfer < AVCOL_TRC_NB);
  parameters.color_primaries = static_cast<AVColorPrimaries>(primaries);
  parameters.color_trc = static_cast<AVColorTransferCharacteristic>(transfer);
}

double read_pixel_aspect(const Box& box) {
  ByteReader reader(box.body);
  const double width = reader.u32();
  const double height = reader.u32();
  return height > 0 ? width / height : 0;
}

}  // namespace

void read_sample_entry(const Box& descriptions, VideoIndex& index) {
  ByteReader list = descriptions.fields();
  expect(list.u32() == 1);
  const std::vector<Box> entries = Box{{}, list.rest()}.children();
  expect(entries.size() == 1);
  const std::string_view type = entries[0].type;
  const auto* known = std::ranges::find(kKnownEntries, type, &KnownEntry::type);
  expect(known != kKnownEntries.end());

  auto parameters = libav::own(avcodec_parameters_alloc());
  parameters->codec_type = AVMEDIA_TYPE_VIDEO;
  parameters->codec_id = known->codec;
  parameters->codec_tag = MKTAG(type[0], type[1], type[2], type[3]);
  ByteReader fields(entries[0].body);
  fields.take(24);
  parameters->width = fields.u16();
  parameters->height = fields.u16();
  fields.take(50);
  expect(fields.ok());

  const Box extensions{{}, fields.rest()};
  if (!known->config.empty())
    libav::set_extradata(*parameters, extensions.child(known->config).body);
  for (const Box& box : extensions.children()) {
    if (box.type == "colr") read_color(box, *parameters);
    if (box.type == "vpcC") read_vp9_color(box, *parameters);
    if (box.type == "pasp") index.pixel_aspect = read_pixel_aspect(box);
  }
  set_codec(index, std::move(parameters));
}

}  // namespace frameloom::mp4

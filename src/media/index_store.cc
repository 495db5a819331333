#include "media/index_store.h"

#include <fmt/core.h>

#include <cstring>
#include <type_traits>

#include "io/disk_cache.h"
#include "media/libav/codec_context.h"

namespace frameloom {
namespace {

/// Raise it when a stored field, or the way that a scan fills one, changes. Entries hold structs as
/// they lie in memory, and are not meant to move between machines.
constexpr int kFormatVersion = 1;

std::string key_for(const std::string& identity, std::optional<int> stream) {
  return fmt::format("video index {} {} {} {}\n{}", kFormatVersion, av_version_info(),
                     sizeof(Packet), stream.value_or(-1), identity);
}

struct Writer {
  void raw(const void* data, std::size_t size) {
    const auto* start = static_cast<const std::uint8_t*>(data);
    bytes.insert(bytes.end(), start, start + size);
  }
  Bytes bytes;
};

struct Reader {
  void raw(void* data, std::size_t size) {
    if (size > rest.size()) throw std::length_error("the entry ends early");
    std::copy_n(rest.begin(), size, static_cast<std::uint8_t*>(data));
    rest = rest.subspan(size);
  }
  ByteView rest;
};

template <class Archive, class T>
void transfer(Archive& archive, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    archive.raw(&value, sizeof value);
  } else {
    std::size_t count = value.size();
    transfer(archive, count);
    if constexpr (std::is_same_v<Archive, Reader>) {
      if (count > archive.rest.size()) throw std::length_error("the entry ends early");
      value.resize(count);
    }
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      archive.raw(value.data(), count * sizeof(typename T::value_type));
    } else {
      for (auto& element : value) transfer(archive, element);
    }
  }
}

/// The one list of stored fields, for both directions.
template <class Archive, class Index, class Parameters>
void transfer_index(Archive& archive, Index& index, Parameters& codec, Bytes& extradata) {
  const auto each = [&](auto&... fields) { (transfer(archive, fields), ...); };
  each(index.container, index.indexed_by, index.stream, index.codec, index.nal_length_size,
       index.parameter_sets, index.format, index.container_color, index.orientation,
       index.pixel_aspect, index.time_base, index.end, index.packets, index.frames, index.syncs,
       index.reorder_depth, index.demux_keys);
  each(codec.codec_type, codec.codec_id, codec.codec_tag, codec.format, codec.width, codec.height,
       codec.bits_per_coded_sample, codec.bits_per_raw_sample, codec.profile, codec.level,
       codec.field_order, codec.video_delay, extradata);
}

}  // namespace

std::shared_ptr<const VideoIndex> load_index(const std::shared_ptr<const Source>& source,
                                             std::optional<int> stream) {
  const std::string identity = source->identity();
  const auto entry = identity.empty() ? std::nullopt : disk_cache::get(key_for(identity, stream));
  if (!entry) return nullptr;
  auto index = std::make_shared<VideoIndex>();
  auto parameters = libav::own(avcodec_parameters_alloc());
  Bytes extradata;
  try {
    Reader reader{*entry};
    transfer_index(reader, *index, *parameters, extradata);
  } catch (const std::length_error&) {
    return nullptr;
  }
  libav::set_extradata(*parameters, extradata);
  index->source = source;
  index->parameters = std::move(parameters);
  index->learnt = std::vector<std::atomic<Learnt>>(index->packets.size());
  if (index->demux_keys.empty()) return index;
  index->demuxer = av_find_input_format(index->container.c_str());
  return index->demuxer != nullptr ? index : nullptr;
}

void store_index(const VideoIndex& index, std::optional<int> stream) {
  const std::string identity = index.source->identity();
  if (identity.empty()) return;
  const AVCodecParameters& parameters = *index.parameters;
  Bytes extradata(parameters.extradata, parameters.extradata + parameters.extradata_size);
  Writer writer;
  transfer_index(writer, index, parameters, extradata);
  disk_cache::put(key_for(identity, stream), std::move(writer.bytes));
}

}  // namespace frameloom

// Damages sample files at random and gives them to everything of ours that parses: sample tables,
// bitstream headers, image headers and tar headers. Each must give a sound index or an Error.
//
//   fuzz_readers SEED ROUNDS FILE...
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>

#include "base/random.h"
#include "io/location.h"
#include "io/read.h"
#include "io/tar.h"
#include "media/bitstream/inspector.h"
#include "media/open_index.h"
#include "media/packet_reader.h"

namespace frameloom {
namespace {

/// Where the headers are: the file's start, its movie box, and the start of each packet.
std::vector<ByteRange> header_ranges(const std::string& path, const Bytes& file) {
  const std::int64_t size = std::ssize(file);
  std::vector<ByteRange> ranges(4, {0, std::min<std::int64_t>(size, 1024)});
  const std::size_t movie =
      std::string_view(reinterpret_cast<const char*>(file.data()), size).rfind("moov");
  if (movie != std::string::npos)
    ranges.insert(ranges.end(), 24,
                  {static_cast<std::int64_t>(movie), size - static_cast<std::int64_t>(movie)});
  if (kind_of(path) != FileKind::kVideo) return ranges;
  Cancel cancel;
  const auto index = open_index(memory_source(file, nullptr), {}, cancel);
  for (const Packet& packet : index->packets)
    ranges.push_back({packet.offset, std::min(packet.size, 48)});
  return ranges;
}

Bytes damage(Bytes file, const std::vector<ByteRange>& ranges, Random& random) {
  constexpr std::array<std::uint32_t, 7> kExtremes{0,          1,          8,         0xffff,
                                                   0x7fffffff, 0x80000000, 0xffffffff};
  for (std::uint64_t edits = 1 + random.below(6); edits > 0; --edits) {
    const ByteRange range = ranges[random.below(ranges.size())];
    const std::size_t at = range.offset + random.below(range.size);
    const std::uint32_t extreme = kExtremes[random.below(kExtremes.size())];
    const std::uint64_t kind = random.below(3);
    if (kind == 0) file[at] ^= 1 << random.below(8);
    if (kind == 1) file[at] = random.next();
    for (std::size_t i = 0; kind == 2 && i < 4 && at + i < file.size(); ++i)
      file[at + i] = extreme >> (24 - 8 * i);
  }
  if (random.below(10) == 0) file.resize(random.below(file.size()));
  return {file.begin(), file.end()};  // With no spare capacity, so that any overrun is seen.
}

/// Lets damage to a tar header get past its checksum.
void mend_tar_checksum(Bytes& file, std::size_t header) {
  if (header + 512 > file.size()) return;
  std::fill_n(&file[header + 148], 8, ' ');
  int sum = 0;
  for (std::size_t i = 0; i < 512; ++i) sum += file[header + i];
  fmt::format_to(&file[header + 148], "{:06o}", sum);
}

void expect(bool holds, const char* claim) {
  if (holds) return;
  std::cerr << "false: " << claim << "\n";
  std::abort();
}

void read_video(const std::shared_ptr<const Source>& source) {
  Cancel cancel;
  const auto index = open_index(source, {}, cancel);
  expect(index->info().frames > 0 && index->seconds({0}) == 0, "the first frame is at 0");
  for (FrameNumber frame; frame.value < index->frame_count(); ++frame) {
    expect(frame.value == 0 ||
               index->packet(index->pos(frame)).time > index->packet(index->pos(frame - 1)).time,
           "times ascend");
    expect(index->entry_for(index->pos(frame)) <= index->pos(frame),
           "an entry comes before its frame");
  }
  const auto reader = PacketReader::open(*index);
  Inspector inspector(index->codec, index->nal_length_size);
  for (DecodePos pos; pos < std::min(index->end_pos(), DecodePos{100}); ++pos) {
    if (index->packet(pos).size == 0) continue;
    inspector.learn(index->parameter_sets_due(pos, {}));
    inspector.inspect(reader->get(pos, cancel));
    inspector.elementary_unit({});
  }
}

void fuzz(const std::string& path, std::uint64_t seed, std::uint64_t rounds) {
  const auto original = open_source(path);
  Bytes file;
  read_range(*original, {0, original->size()}, file);
  const std::vector<ByteRange> ranges = header_ranges(path, file);
  std::uint64_t refused = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    Random random({seed, round});
    Bytes damaged = damage(file, ranges, random);
    const auto source = memory_source(damaged, nullptr);
    try {
      if (kind_of(path) != FileKind::kTar) {
        read_video(source);
        continue;
      }
      mend_tar_checksum(damaged, 0);
      for (const TarMember& member : list_tar(*source)) {
        expect(ByteRange{0, source->size()}.contains(member.bytes), "a member lies in its archive");
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  fmt::print("{} {} {}\n", rounds - refused, refused, path);
  std::fflush(stdout);
}

}  // namespace
}  // namespace frameloom

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: fuzz_readers SEED ROUNDS FILE...");
  for (int i = 3; i < argc; ++i)
    frameloom::fuzz(argv[i], std::stoull(argv[1]), std::stoull(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

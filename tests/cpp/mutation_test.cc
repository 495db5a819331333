// Seeded damage to everything that our own parsers read. Meant to run under sanitizers too.
#include <fstream>
#include <iterator>

#include "base/random.h"
#include "frameloom/frameloom.h"
#include "media/bitstream/inspector.h"
#include "street_video.h"

namespace frameloom {
namespace {

using Mutation = StreetVideo;

TEST_F(Mutation, OfTheSampleTablesGivesFramesOrAnError) {
  std::ifstream file(path, std::ios::binary);
  const std::string original(std::istreambuf_iterator<char>(file), {});
  const std::size_t movie = original.rfind("moov") - 4;
  int opened = 0;
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Random random({seed});
    Bytes bytes(original.begin(), original.end());
    for (std::uint64_t edits = 1 + random.below(4); edits > 0; --edits) {
      bytes[movie + random.below(bytes.size() - movie)] =
          std::array<std::uint64_t, 3>{0, 255, random.next()}[random.below(3)];
    }
    try {
      const Video video(memory_source(bytes, nullptr));
      const Frames frames = video.read(std::array<std::int64_t, 1>{0}, {.steps = {Resize{{4, 4}}}});
      ASSERT_EQ(frames.times.at(0), 0) << seed;
      ++opened;
    } catch (const Error& error) {
      ASSERT_TRUE(std::string_view(error.what()).starts_with("<bytes>: ")) << seed;
      ++refused;
    }
  }
  EXPECT_GT(opened, 100);
  EXPECT_GT(refused, 100);
}

TEST(Inspector, NeverCallsNoiseAnEntryThatIsAlsoDisposable) {
  for (const Codec codec : {Codec::kHevc, Codec::kVp8, Codec::kVp9, Codec::kAv1, Codec::kH264}) {
    Random random({static_cast<std::uint64_t>(codec)});
    Inspector inspector(codec, 1);
    int entries = 0;
    for (int round = 0; round < 100'000; ++round) {
      Bytes packet(1 + random.below(60));
      for (std::uint8_t& byte : packet)
        byte = random.below(3) == 0 ? random.below(4) : random.next();
      if (uses_nal_units(codec)) packet[0] = packet.size() - 1;
      const PacketInfo info = inspector.inspect(packet);
      entries += info.entry ? 1 : 0;
      // H.264 has a field for it, which noise can set wrongly.
      ASSERT_TRUE(!info.entry || info.reference || codec == Codec::kH264) << round;
    }
    // VP9's keyframes have a sync code that noise does not hit.
    EXPECT_EQ(entries > 0, codec != Codec::kVp9);
  }
}

}  // namespace
}  // namespace frameloom

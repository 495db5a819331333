#include "layout/build/make_piece.h"

#include "base/hash.h"
#include "exec/job.h"
#include "layout/recipe.h"

namespace frameloom::layout {
namespace {

class BorrowedBuffer final : public Buffer {
 public:
  explicit BorrowedBuffer(Bytes& bytes) : bytes_(bytes) {}
  void* data() override { return bytes_.data(); }

 private:
  Bytes& bytes_;
};

/// By the same job that a loader would run, so the values are the ones that it would give.
MadePiece make_shard(const PieceWork& work) {
  const Layout& recipe = work.recipe;
  const Request request{work.source, work.plan.frames};
  const Output output{.dtype = recipe.dtype, .layout = recipe.order};
  const Size size = frame_size(request, work.source->format, recipe.transform);
  const TensorSpec spec = pixel_spec({std::ssize(request.frames)}, size, recipe.transform, output);
  MadePiece made{.file = Bytes(spec.bytes()), .extension = ".shard"};
  const Tensor tensor{spec, std::make_shared<BorrowedBuffer>(made.file)};
  Job job({request}, {tensor, size, recipe.transform, recipe.order}, output.decoder);
  Turns decoding(1);
  for (Task& task : make_tasks(plan_runs({&request, 1}), output)) {
    task.threads =
        threads_per_run(work.source->format, task.run.packets(), task.run.packets(), work.threads);
    job.execute(task, 0, decoding, Cancel::current());
    if (const std::exception_ptr failure = job.failure(0)) std::rethrow_exception(failure);
    work.advance(std::ssize(task.run.wanted));
  }
  StripMap& map = made.map.strips.emplace_back(
      StripMap{{.frames = request.frames, .region = size, .content = size, .software_only = true},
               {.size = size,
                .chroma_shift_x = 0,
                .chroma_shift_y = 0,
                .color = {Matrix::kRgb, Range::kFull}}});
  const auto frame_bytes = static_cast<std::int64_t>(made.file.size() / request.frames.size());
  for (FrameNumber picture; picture.value < std::ssize(request.frames); ++picture) {
    const ByteRange bytes{picture.value * frame_bytes, frame_bytes};
    map.packets.push_back(
        {bytes, hash64(ByteView(made.file).subspan(bytes.offset, bytes.size)), picture, true});
  }
  return made;
}

/// Applies the cursor's own rules to every packet.
MadePiece make_index(const PieceWork& work) {
  const VideoIndex& index = *work.source;
  MadePiece made{{.learnt = std::vector<Learnt>(index.packets.size()),
                  .packet_sizes = hash_of_packet_sizes(index)}};
  const auto reader = PacketReader::open(index);
  Inspector inspector(index.codec, index.nal_length_size);
  const Run all{work.source, index.syncs.front(), index.end_pos() - 1};
  for (DecodePos pos = all.first; pos <= all.last; ++pos) {
    Cancel::check_current();
    if (index.packet(pos).size == 0) continue;
    if (!reader->holds(pos)) reader->preload(plan_read(all, pos, all.last).range);
    inspector.learn(index.parameter_sets_due(pos, all.first));
    const PacketInfo info = inspector.inspect(reader->get(pos, Cancel::current()));
    if (index.packet(pos).sync && !info.entry && pos != all.first) {
      made.map.learnt[pos.value] = Learnt::kFalseSync;
    } else if (unneeded_below(info, inspector.top_layer())) {
      made.map.learnt[pos.value] = Learnt::kDisposable;
    }
  }
  work.advance(std::ssize(work.plan.frames));
  return made;
}

}  // namespace

MadePiece make_piece(const PieceWork& work) {
  if (is_coded(work.recipe)) return code_piece(work);
  return work.recipe.kind == LayoutKind::kShards ? make_shard(work) : make_index(work);
}

}  // namespace frameloom::layout

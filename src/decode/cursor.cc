#include "decode/cursor.h"

#include <algorithm>
#include <utility>
#include "base/tracing.h"

namespace frameloom {
namespace {

/// A cursor that is going from run to run reads this far past the present one.
constexpr int kPacketsReadAhead = 64;

}  // namespace

bool unneeded_below(const PacketInfo& info, int layer) {
  return !info.essential && (info.layer > layer || (info.layer == layer && !info.reference));
}

Cursor::Cursor(std::shared_ptr<const VideoIndex> index, std::shared_ptr<const Source> source,
               DecodeMode mode)
    : index_(std::move(index)),
      source_(std::move(source)),
      mode_(mode),
      reader_(PacketReader::open(*index_, *source_)),
      inspector_(index_->codec, index_->nal_length_size) {}

bool Cursor::can_continue(const Run& run) const {
  return run.index == index_ && run.earliest >= passed_ && run.first >= entry_ &&
         run.first <= next_;
}

ByteView Cursor::fetch(DecodePos pos) {
  if (!reader_->holds(pos)) {
    const DecodePos horizon = read_horizon(*run_, stay_open_);
    const bool moving_on = stay_open_ && (passed_ || pos > horizon);
    const DecodePos last = moving_on ? std::max(pos, horizon) + kPacketsReadAhead : horizon;
    reader_->preload(plan_read(*run_, pos, std::min(last, index_->end_pos() - 1)).range);
  }
  return reader_->get(pos, *cancel_);
}

void Cursor::start() {
  // Containers mark keyframes that are none, and a decoder started at one makes up its references.
  entry_ = run_->first;
  bool true_entry = false;
  while (!(true_entry = inspector_.inspect(fetch(entry_)).entry) &&
         entry_ != index_->syncs.front()) {
    index_->learnt[entry_.value] = Learnt::kFalseSync;
    entry_ = index_->entry_for(entry_);
  }
  if (!true_entry && mode_.nvdec_device)
    throw DecodeFailure("the track does not start with a true keyframe");
  next_ = entry_;
  inspector_.learn(index_->parameter_sets_due(entry_, entry_));
  decoder_ = mode_.nvdec_device ? nvdec::open_decoder(*mode_.nvdec_device, *index_, mode_.offering)
                                : open_software_decoder(*index_, mode_.threads, true_entry);
  ++stats_->runs;
}

int Cursor::highest_wanted_layer() {
  const int top = inspector_.top_layer();
  if (top == 0 || stay_open_ || !reader_->random_access()) return top;
  int highest = 0;
  for (const Wanted& wanted : run_->wanted) {
    if (!reader_->holds(wanted.pos)) return top;
    highest = std::max(highest, inspector_.inspect(fetch(wanted.pos)).layer);
  }
  return highest < top ? highest : top;
}

void Cursor::feed(DecodePos pos) {
  const Packet& packet = index_->packet(pos);
  if (packet.size == 0) return;
  if (packet.follows_loss && !packet.sync) throw DecodeFailure("packets are missing");
  const ByteView sets = index_->parameter_sets_due(pos, entry_);
  const bool wanted = !run_->wanted_at(pos).empty();
  const bool useless = !wanted && sets.empty() && (!stay_open_ || packet.time < run_->latest);
  const bool droppable =
      useless && !mode_.keep_all && (!packet.completes_previous || dropped_previous_);
  dropped_previous_ = droppable && known_unneeded(*run_, pos);
  if (dropped_previous_) {
    ++stats_->frames_dropped;
    return;
  }

  const int top_before = inspector_.top_layer();
  if (!sets.empty()) inspector_.learn(sets);
  const PacketInfo info = inspector_.inspect(fetch(pos));
  if (inspector_.top_layer() != top_before) needed_layer_ = inspector_.top_layer();
  if (unneeded_below(info, inspector_.top_layer())) index_->learnt[pos.value] = Learnt::kDisposable;
  const bool unneeded = unneeded_below(info, needed_layer_);
  // Pictures shown before the entry may lack their references; nothing after it uses their pixels.
  const bool leading = !wanted && packet.time < index_->packet(entry_).time;
  dropped_previous_ = (droppable && unneeded) || (leading && info.needs_earlier && !info.essential);
  if (dropped_previous_) {
    ++stats_->frames_dropped;
    return;
  }

  const auto unit = inspector_.elementary_unit(sets);
  if (!unit) throw DecodeFailure("a packet's framing is broken");
  ++stats_->frames_decoded;
  if (mode_.nvdec_device) ++stats_->nvdec_frames;
  const bool expendable = leading || (useless && unneeded && !packet.completes_previous) ||
                          (packet.hidden && !info.shown && uses_nal_units(index_->codec));
  // Only libavcodec's H.264 decoder can tell a slice that was cut short from a padded one.
  if (info.zeroed && !expendable && (mode_.nvdec_device || index_->codec == Codec::kHevc)) {
    throw DecodeFailure("a slice ends in zeros");
  }
  const tracing::Span span(tracing::Kind::kDecode, packet.size, &index_->name(), pos.value);
  decoder_->send({*unit, pos, info.shown, expendable, packet.sync, index_->palette(pos)}, *this);
}

PictureSink::Answer Cursor::offer(DecodePos pos) {
  const Packet& packet = index_->packet(pos);
  if (packet.hidden || packet.time < std::min(index_->packet(entry_).time, run_->earliest)) {
    return Answer::kDiscard;
  }
  if (stay_open_ && undelivered_ == 0) return Answer::kLater;
  if (std::exchange(kept_, std::nullopt) != pos && packet.time <= last_offered_) {
    throw DecodeFailure("its pictures come out in another order than its timestamps give");
  }
  last_offered_ = packet.time;
  const std::size_t places = run_->wanted_at(pos).size();
  if (places == 0) return Answer::kDiscard;
  if (!stay_open_ || places < undelivered_) return Answer::kTake;
  // The next batch may begin with more objects of this frame.
  kept_ = pos;
  return Answer::kTakeAndKeep;
}

void Cursor::take(DecodePos pos, const Surface& surface) {
  cancel_->check();
  const std::span<const Wanted> places = run_->wanted_at(pos);
  delivery_->write(places, surface);
  undelivered_ -= places.size();
}

void Cursor::decode(const Run& run, bool stay_open, const Delivery& delivery, Cancel& cancel,
                    Stats& stats) {
  run_ = &run;
  delivery_ = &delivery;
  cancel_ = &cancel;
  stats_ = &stats;
  stay_open_ = stay_open;
  undelivered_ = run.wanted.size();

  decoder_ ? decoder_->resume(*this) : start();
  needed_layer_ = highest_wanted_layer();
  const DecodePos end = stay_open ? index_->end_pos() : run.last + 1;
  // Pictures come out in order, so one past the last wanted means that a wanted one never will.
  for (; next_ < end && undelivered_ > 0 && last_offered_ <= run.latest; ++next_) {
    cancel.check();
    feed(next_);
  }
  if (!drained_ && (!stay_open || undelivered_ > 0)) {
    drained_ = true;
    decoder_->drain(*this);
  }
  decoder_->verify(stats);
  if (undelivered_ > 0) throw DecodeFailure("the decoder gave no picture");
  passed_ = run.latest;
  stats += reader_->take_stats();
  stats += Stats{.decoder = mode_.nvdec_device ? "nvdec" : "libavcodec"};
}

}  // namespace frameloom

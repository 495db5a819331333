#include "media/parameter_set_history.h"

#include <algorithm>

#include "frameloom/error.h"
#include "media/bitstream/nal.h"

namespace frameloom {
namespace {

constexpr std::size_t kMostUnits = 64;
constexpr std::size_t kLongestUnit = 16 << 10;
constexpr std::size_t kMostStates = 4096;

}  // namespace

ParameterSetHistory::ParameterSetHistory(VideoIndex& index) : index_(index) {
  entries_.emplace(index.parameter_sets.front(), 0);
  update(index.parameter_sets.front());
}

void ParameterSetHistory::update(ByteView with_start_codes) {
  std::vector<ByteView> units;
  split_nal_units(with_start_codes, 0, units);
  update(units);
}

void ParameterSetHistory::update(std::span<const ByteView> units) {
  const Codec codec = index_.codec;
  const auto is_new_sequence = [&](ByteView unit) {
    return is_sequence_parameter_set(codec, unit) &&
           std::ranges::count(units_, Bytes(unit.begin(), unit.end())) == 0;
  };
  // Picture parameter sets are read against their SPS, so the old ones go with it.
  if (std::ranges::any_of(units, is_new_sequence)) {
    std::erase_if(units_, [&](const Bytes& unit) { return nal_type(codec, unit) != 32; });
  }
  for (const ByteView unit : units) {
    if (!is_parameter_set(codec, unit) || unit.size() > kLongestUnit) continue;
    // The later of two sets with one id wins, so a repeated set moves to the end of its type.
    Bytes copy(unit.begin(), unit.end());
    std::erase(units_, copy);
    const auto type_of = [&](const Bytes& known) { return nal_type(codec, known); };
    const int type = type_of(copy);
    units_.insert(std::ranges::upper_bound(units_, type, {}, type_of), std::move(copy));
    if (units_.size() > kMostUnits)
      units_.erase(std::ranges::lower_bound(units_, type, {}, type_of));
  }
}

std::uint16_t ParameterSetHistory::current() {
  Bytes joined;
  for (const Bytes& unit : units_) append_with_start_code(unit, joined);
  return entry_for(std::move(joined));
}

std::uint16_t ParameterSetHistory::entry_for(Bytes state) {
  if (const auto known = entries_.find(state); known != entries_.end()) return known->second;
  if (entries_.size() == kMostStates) {
    throw MediaError(index_.name(), "the track is over the limit of 4096 codec configurations");
  }
  const auto entry = static_cast<std::uint16_t>(index_.parameter_sets.size());
  index_.parameter_sets.push_back(state);
  entries_.emplace(std::move(state), entry);
  return entry;
}

}  // namespace frameloom

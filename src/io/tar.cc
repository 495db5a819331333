#include "io/tar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "base/cancel.h"
#include "frameloom/error.h"
#include "io/block_reader.h"
#include "io/disk_cache.h"
#include "io/read.h"

namespace frameloom {
namespace {

constexpr std::int64_t kBlock = 512;
constexpr std::int64_t kLongestExtension = 1 << 20;
/// A remote archive is read through while its members are smaller than this.
constexpr std::int64_t kWorthASeek = 1 << 20;

class Header {
 public:
  std::array<std::uint8_t, kBlock> bytes{};

  bool blank() const { return std::ranges::count(bytes, 0) == kBlock; }
  char type() const { return static_cast<char>(bytes[156]); }
  std::int64_t size() const { return number(124, 12); }

  bool valid() const {
    const int field = std::accumulate(&bytes[148], &bytes[156], 0);
    return std::accumulate(bytes.begin(), bytes.end(), 0) - field + 8 * ' ' == number(148, 8) &&
           size() >= 0;
  }

  std::string link() const { return std::string(text(157, 100)); }

  std::string name() const {
    const std::string prefix(text(257, 6) == "ustar" ? text(345, 155) : "");
    return (prefix.empty() ? "" : prefix + "/").append(text(0, 100));
  }

 private:
  std::string_view text(std::size_t at, std::size_t length) const {
    const auto* start = reinterpret_cast<const char*>(&bytes[at]);
    return {start, strnlen(start, length)};
  }

  /// Octal, or GNU's base 256 for large values; -1 if it is neither.
  std::int64_t number(std::size_t at, std::size_t length) const {
    std::int64_t value = 0;
    if (bytes[at] == 0x80) {
      for (std::size_t i = 1; i < length; ++i) {
        if (value >> 52 != 0) return -1;
        value = value << 8 | bytes[at + i];
      }
      return value;
    }
    std::string_view digits = text(at, length);
    digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
    return std::from_chars(digits.begin(), digits.end(), value, 8).ec == std::errc() ? value : -1;
  }
};

/// What extension headers say about the member after them.
struct Overrides {
  std::optional<std::string> name;
  std::optional<std::string> link;
  std::optional<std::int64_t> size;
  bool sparse = false;

  /// Records are "length key=value\n".
  void read_pax(std::string_view records) {
    for (std::size_t length = 0;
         std::from_chars(records.begin(), records.end(), length).ec == std::errc() && length > 0 &&
         length <= records.size();
         records.remove_prefix(length)) {
      std::string_view record = records.substr(0, length - 1);
      record.remove_prefix(record.find(' ') + 1);
      if (record.starts_with("path=")) name = record.substr(5);
      if (record.starts_with("linkpath=")) link = record.substr(9);
      if (record.starts_with("size="))
        std::from_chars(record.begin() + 5, record.end(), size.emplace(-1));
      sparse |= record.starts_with("GNU.sparse.");
    }
  }
};

class TarScan {
 public:
  explicit TarScan(const Source& archive) : archive_(archive), blocks_(archive) {}

  std::vector<TarMember> run() {
    for (Header header; read_header(header);) {
      const char type = header.type();
      const bool extension = type == 'L' || type == 'K' || type == 'x' || type == 'g';
      const ByteRange body{offset_ + kBlock,
                           extension ? header.size() : overrides_.size.value_or(header.size())};
      if (body.size < 0 || body.size > archive_.size() - body.offset)
        fail("the archive is cut off");
      if (type == 'S' || (overrides_.sparse && !extension))
        fail("sparse members cannot be read in place");
      if (type == 'L') overrides_.name = text_of(body).c_str();
      if (type == 'K') overrides_.link = text_of(body).c_str();
      if (type == 'x') overrides_.read_pax(text_of(body));
      if (!extension) add(header, body);
      last_size_ = std::max(extension ? last_size_ : 0, body.size);
      offset_ = body.offset + (body.size + kBlock - 1) / kBlock * kBlock;
    }
    // A link to nothing in the archive stays empty, so that reading it is an error.
    for (const auto& [place, target] : links_) {
      if (const auto found = places_.find(target); found != places_.end())
        members_[place].bytes = members_[found->second].bytes;
    }
    return std::move(members_);
  }

 private:
  [[noreturn]] void fail(const char* cause) const { throw MediaError(archive_.name(), cause); }

  bool read_header(Header& header) {
    Cancel::check_current();
    if (offset_ + kBlock > archive_.size())
      fail(offset_ == 0 ? "not an uncompressed tar file" : "the archive is cut off");
    if (archive_.remote() && last_size_ < kWorthASeek) {
      blocks_.read(offset_, header.bytes);
    } else {
      std::ranges::copy(read_range(archive_, {offset_, kBlock}, buffer_), header.bytes.begin());
    }
    if (header.blank()) return false;
    if (!header.valid())
      fail(offset_ == 0 ? "not an uncompressed tar file" : "a header of the archive is damaged");
    return true;
  }

  std::string text_of(ByteRange body) {
    if (body.size > kLongestExtension) fail("a header of the archive is over the limit of 1 MiB");
    Bytes text(body.size);
    archive_.remote() ? void(blocks_.read(body.offset, text))
                      : void(read_range(archive_, body, text));
    return {text.begin(), text.end()};
  }

  static std::string plain(std::string name) {
    while (name.starts_with("./") || name.starts_with('/')) name.erase(0, name.find('/') + 1);
    return name;
  }

  void add(const Header& header, ByteRange body) {
    const Overrides stated = std::exchange(overrides_, {});
    const std::string name = plain(stated.name.value_or(header.name()));
    const char type = header.type();
    if (type != '\0' && std::string_view("0127").find(type) == name.npos) return;
    const auto [place, fresh] = places_.try_emplace(name, members_.size());
    if (fresh) members_.push_back({name, {}});
    members_[place->second].bytes = body;
    if (type != '1' && type != '2') return;
    const std::filesystem::path base = type == '2' ? std::filesystem::path(name).parent_path() : "";
    links_.emplace_back(place->second,
                        plain((base / stated.link.value_or(header.link())).lexically_normal()));
  }

  const Source& archive_;
  BlockReader blocks_;
  Bytes buffer_;
  std::int64_t offset_ = 0;
  std::int64_t last_size_ = 0;
  Overrides overrides_;
  std::vector<TarMember> members_;
  std::vector<std::pair<std::size_t, std::string>> links_;
  std::unordered_map<std::string, std::size_t> places_;
};

class MemberSource final : public Source {
 public:
  MemberSource(std::shared_ptr<const Source> archive, const TarMember& member)
      : archive_(std::move(archive)),
        name_(archive_->name() + "/" + member.name),
        bytes_(member.bytes) {}

  const std::string& name() const override { return name_; }
  std::int64_t size() const override { return bytes_.size; }
  std::int64_t coalescing_gap() const override { return archive_->coalescing_gap(); }
  bool remote() const override { return archive_->remote(); }
  std::string version() const override { return archive_->version(); }

  std::string identity() const override {
    const std::string outer = archive_->identity();
    return outer.empty() ? "" : fmt::format("{}\n{}", outer, bytes_.offset);
  }

  void read(std::span<const ReadRequest> requests) const override {
    std::vector<ReadRequest> shifted(requests.begin(), requests.end());
    for (ReadRequest& request : shifted) request.offset += bytes_.offset;
    archive_->read(shifted);
  }

 private:
  std::shared_ptr<const Source> archive_;
  std::string name_;
  ByteRange bytes_;
};

/// Each member is its range, then its name and a zero.
Bytes pack(const std::vector<TarMember>& members) {
  Bytes packed;
  for (const auto& [name, bytes] : members) {
    const auto* range = reinterpret_cast<const std::uint8_t*>(&bytes);
    packed.insert(packed.end(), range, range + sizeof bytes);
    packed.insert(packed.end(), name.c_str(), name.c_str() + std::strlen(name.c_str()) + 1);
  }
  return packed;
}

std::vector<TarMember> unpack(ByteView packed) {
  std::vector<TarMember> members;
  while (packed.size() > sizeof(ByteRange)) {
    TarMember& member = members.emplace_back();
    std::memcpy(&member.bytes, packed.data(), sizeof(ByteRange));
    packed = packed.subspan(sizeof(ByteRange));
    member.name.assign(packed.begin(), std::ranges::find(packed, 0));
    packed = packed.subspan(std::min(member.name.size() + 1, packed.size()));
  }
  return members;
}

}  // namespace

std::vector<TarMember> list_tar(const Source& archive) {
  const std::string identity = archive.identity();
  if (identity.empty()) return TarScan(archive).run();
  const std::string key = "tar members 1\n" + identity;
  if (const auto cached = disk_cache::get(key)) return unpack(*cached);
  std::vector<TarMember> members = TarScan(archive).run();
  disk_cache::put(key, pack(members));
  return members;
}

std::shared_ptr<const Source> open_member(std::shared_ptr<const Source> archive,
                                          const TarMember& member) {
  return std::make_shared<MemberSource>(std::move(archive), member);
}

}  // namespace frameloom

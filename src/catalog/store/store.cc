#include "catalog/store/store.h"

#include "base/require.h"
#include "io/location.h"
#include "io/read.h"

namespace frameloom::catalog {
namespace {

[[noreturn]] void refuse_removal(const std::string& location) {
  throw IoError(location, "files are removed only from local projects, whose writers can be seen");
}

}  // namespace

std::shared_ptr<const Source> Store::open(const std::string& key, bool whole) const {
  return open_object(path(key), whole);
}

std::optional<std::string> Store::get(const std::string& key) const {
  try {
    return read_all(*open(key, true));
  } catch (const NotFound&) {
    return std::nullopt;
  }
}

Mapped Store::map(const std::string& key) const {
  const auto content = std::make_shared<const std::string>(read_all(*open(key, true)));
  return {bytes_of(*content), content};
}

Lock Store::exclude_writers() { refuse_removal(location_); }
std::int64_t Store::remove(const std::string&) { refuse_removal(location_); }

std::shared_ptr<Store> open_store(const std::string& location) {
  require(!location.empty() && location.find('\0') == location.npos,
          "a project needs a path or URL");
  return is_url(location) ? open_remote_store(location) : open_local_store(location);
}

}  // namespace frameloom::catalog

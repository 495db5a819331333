// The object stores of a build without Arrow.
#include "io/remote/cloud.h"
#include "frameloom/error.h"
#include "io/location.h"

namespace frameloom {
namespace {

[[noreturn]] void refuse_url(const std::string& url) {
  throw IoError(display_name(url),
                "Frameloom was built without Arrow, so it reads no URLs but http and https");
}

}  // namespace

std::shared_ptr<const Source> open_cloud_object(const std::string& url, bool) { refuse_url(url); }
std::vector<Listed> list_cloud_folder(const std::string& url, bool) { refuse_url(url); }

}  // namespace frameloom

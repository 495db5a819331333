// Object stores, with the credentials that their own tools use. Implemented on Arrow in src/cloud,
// or by the stub in src/no_arrow.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/listing.h"

namespace frameloom {

/// `whole` is as for open_http.
std::shared_ptr<const Source> open_cloud_object(const std::string& url, bool whole);

/// The objects under a folder's URL; none if there is no such folder.
std::vector<Listed> list_cloud_folder(const std::string& url, bool recursive);

}  // namespace frameloom

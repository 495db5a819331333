#pragma once

#include <memory>
#include <string>

#include "frameloom/source.h"
#include "io/remote/http_client.h"

namespace frameloom {

std::shared_ptr<const Endpoint> plain_endpoint(std::string url);

/// One request learns the size and version and brings the first bytes: 16 KiB, or with `whole` up
/// to 2 MiB. If the server ignores ranges, that request downloads everything.
std::shared_ptr<const Source> open_http(std::shared_ptr<const Endpoint> endpoint, std::string name,
                                        bool whole);

}  // namespace frameloom

#pragma once

#include "catalog/ingest/input.h"
#include "catalog/tables/collections.h"
#include "catalog/tables/media.h"

namespace frameloom::catalog {

/// Checks the boxes, masks and keypoints among located, typed rows, and moves them from `space`, or
/// from that of their own column, into the pixels of their sources as shown.
void conform_geometry(Rows& rows, const Collection& collection, const Origin& origin,
                      const Media& media, const std::string& space);

}  // namespace frameloom::catalog

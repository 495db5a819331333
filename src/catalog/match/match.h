// Which rows of a collection meet a condition on any collections. docs/selecting.md has the rules.
#pragma once

#include "catalog/match/frame_set.h"
#include "frameloom/expression.h"

namespace frameloom::catalog {

enum class Detail : std::uint8_t {
  kFrames,    ///< Each subject has the frames in which the condition holds.
  kSubjects,  ///< Only which subjects there are is right, which may take less work.
};

/// The subjects are media ids for "media" and "frames", and else positions in the collection.
/// Every column must name its collection.
FrameSet match(const Media& media, const std::string& collection,
               const std::optional<Expression>& condition, Detail detail = Detail::kFrames);

/// The same as ascending positions in the collection's View.
Positions matching_rows(const Media& media, const std::string& collection,
                        const std::optional<Expression>& condition);

}  // namespace frameloom::catalog

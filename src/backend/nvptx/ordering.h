// Spells an access's ordering and scope: as qualifiers from sm_70 on, and as `membar` around the access before that.
#pragma once

#include "backend/nvptx/code.h"

namespace heddle::nvptx {

/// Other threads can reach only these spaces, so only in them do volatility and ordering mean anything.
constexpr bool is_shared_between_threads(Space space) {
  return space == Space::generic || space == Space::global || space == Space::shared;
}

/// `.cta`, `.cluster`, `.gpu` or `.sys`: the narrowest that the chip has and that covers `scope`.
std::string_view scope_suffix(const Code& code, Scope scope);

/// `.relaxed`, `.acquire`, `.release` or `.acq_rel`, for a chip with the memory model and an access that reads,
/// writes or does both.
std::string_view ordering_suffix(Ordering ordering, bool reads, bool writes);

void write_fence(Code& code, Ordering ordering, Scope scope);

/// The fences that an access needs besides its qualifiers.
void write_fence_before(Code& code, const Access& access);
void write_fence_after(Code& code, const Access& access);

}  // namespace heddle::nvptx

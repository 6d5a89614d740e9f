#include "backend/nvptx/ordering.h"

namespace heddle::nvptx {
namespace {

bool acquires(Ordering ordering) { return ordering == Ordering::acquire || ordering >= Ordering::acquire_release; }
bool releases(Ordering ordering) { return ordering >= Ordering::release; }

}  // namespace

std::string_view scope_suffix(const Code& code, Scope scope) {
  if (scope == Scope::block) return ".cta";
  if (scope == Scope::cluster && code.has(Feature::clusters)) return ".cluster";
  return scope == Scope::system ? ".sys" : ".gpu";
}

std::string_view ordering_suffix(Ordering ordering, bool reads, bool writes) {
  const bool is_release = writes && releases(ordering);
  if (reads && acquires(ordering)) return is_release ? ".acq_rel" : ".acquire";
  return is_release ? ".release" : ".relaxed";
}

void write_fence(Code& code, Ordering ordering, Scope scope) {
  if (code.has(Feature::memory_model)) {
    code.emit({ordering == Ordering::sequential ? "fence.sc" : "fence.acq_rel", scope_suffix(code, scope)}, {});
  } else {
    code.emit({"membar", scope == Scope::block ? ".cta" : scope == Scope::system ? ".sys" : ".gl"}, {});
  }
}

void write_fence_before(Code& code, const Access& access) {
  const bool is_needed =
      code.has(Feature::memory_model) ? access.ordering == Ordering::sequential : releases(access.ordering);
  if (is_needed) write_fence(code, access.ordering, access.scope);
}

void write_fence_after(Code& code, const Access& access) {
  if (!code.has(Feature::memory_model) && acquires(access.ordering)) write_fence(code, access.ordering, access.scope);
}

}  // namespace heddle::nvptx

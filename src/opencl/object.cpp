#include "opencl/object.h"

#include <mutex>
#include <unordered_map>

namespace heddle::opencl {
namespace {

struct Registry {
  std::mutex mutex;  ///< Guards every object's references too.
  std::unordered_map<const void*, std::weak_ptr<Object>> objects;
};

/// Never destroyed, as applications release objects from their own static destructors.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

Object::~Object() {
  const std::scoped_lock lock(registry().mutex);
  registry().objects.erase(this);
}

cl_uint Object::references() const {
  const std::scoped_lock lock(registry().mutex);
  return references_;
}

void Object::enrol(const std::shared_ptr<Object>& object) {
  const std::scoped_lock lock(registry().mutex);
  registry().objects.emplace(object.get(), object);
}

std::shared_ptr<Object> Object::find(const void* handle, cl_int invalid) {
  std::shared_ptr<Object> object;
  {
    const std::scoped_lock lock(registry().mutex);
    if (const auto found = registry().objects.find(handle); found != registry().objects.end()) {
      object = found->second.lock();
    }
  }
  require(object && object->invalid_ == invalid, invalid);
  return object;
}

void Object::retain(const std::shared_ptr<Object>& object) {
  const std::scoped_lock lock(registry().mutex);
  if (object->references_++ == 0) object->self_ = object;
}

/// The caller's pointer keeps the object alive until the lock is gone.
void Object::release(const std::shared_ptr<Object>& object) {
  const std::scoped_lock lock(registry().mutex);
  require(object->references_ != 0, object->invalid_);
  if (--object->references_ == 0) object->self_.reset();
}

}  // namespace heddle::opencl

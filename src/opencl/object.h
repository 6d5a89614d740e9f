// Handles and their lifetimes.
//
// Objects own each other through `shared_ptr`, and the application's references together count as one more owner. A
// handle is looked up before it is used, so a stale one, or one of the wrong kind, is an error and not a crash.
#pragma once

#include <memory>

#include "opencl/api.h"

namespace heddle::opencl {

/// The loader reads the dispatch table from a handle's first word, so no object may have a virtual function.
class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  /// Those that the application holds.
  [[nodiscard]] cl_uint references() const;

  static void enrol(const std::shared_ptr<Object>& object);
  /// Throws `Failure{invalid}` unless the handle is that of a live object of the kind which has that error code.
  static std::shared_ptr<Object> find(const void* handle, cl_int invalid);
  static void retain(const std::shared_ptr<Object>& object);
  static void release(const std::shared_ptr<Object>& object);

 protected:
  explicit Object(cl_int invalid) : invalid_(invalid) {}
  ~Object();

 private:
  [[maybe_unused]] const cl_icd_dispatch* dispatch_ = &dispatch_table();
  cl_int invalid_;
  cl_uint references_ = 0;
  std::shared_ptr<Object> self_;  ///< Set while there are references.
};

template <typename HandleType, cl_int Invalid>
class ObjectOf : public Object {
 public:
  using Handle = HandleType;
  static constexpr cl_int invalid = Invalid;

  ObjectOf() : Object(Invalid) {}
  Handle handle() { return reinterpret_cast<Handle>(static_cast<Object*>(this)); }
};

template <typename Kind, typename... Arguments>
std::shared_ptr<Kind> make(Arguments&&... arguments) {
  static_assert(!std::is_polymorphic_v<Kind>);
  auto object = std::make_shared<Kind>(std::forward<Arguments>(arguments)...);
  Object::enrol(object);
  return object;
}

/// Gives the application a reference.
template <typename Kind>
Kind::Handle hand_over(const std::shared_ptr<Kind>& object) {
  Object::retain(object);
  return object->handle();
}

template <typename Kind>
std::shared_ptr<Kind> find(typename Kind::Handle handle) {
  return std::static_pointer_cast<Kind>(Object::find(handle, Kind::invalid));
}

template <typename Kind>
void retain(typename Kind::Handle handle) {
  Object::retain(find<Kind>(handle));
}

template <typename Kind>
void release(typename Kind::Handle handle) {
  Object::release(find<Kind>(handle));
}

}  // namespace heddle::opencl

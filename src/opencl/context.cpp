#include "opencl/context.h"

#include <set>

#include "opencl/device.h"

namespace heddle::opencl {
namespace {

/// With their final zero, unless there is no list at all.
std::vector<cl_context_properties> read_properties(const cl_context_properties* properties) {
  if (properties == nullptr) return {};
  std::set<cl_context_properties> seen;
  const cl_context_properties* pair = properties;
  for (; pair[0] != 0; pair += 2) {
    require(seen.insert(pair[0]).second, CL_INVALID_PROPERTY);
    if (pair[0] == CL_CONTEXT_PLATFORM) {
      require(pair[1] == reinterpret_cast<cl_context_properties>(the_platform()), CL_INVALID_PLATFORM);
    } else {
      require(pair[0] == CL_CONTEXT_INTEROP_USER_SYNC && (pair[1] == CL_TRUE || pair[1] == CL_FALSE),
              CL_INVALID_PROPERTY);
    }
  }
  return {properties, pair + 1};
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type types,
                                    Context::Listener listener, void* user_data) {
  const auto context = make<Context>();
  context->properties = read_properties(properties);
  require(listener != nullptr || user_data == nullptr);
  check_device_type(types);
  context->listener = listener;
  context->listener_data = user_data;
  return hand_over(context);
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          Context::Listener listener, void* user_data) {
  require(count != 0);
  check_devices(count, devices);
  return create_context_from_type(properties, CL_DEVICE_TYPE_ALL, listener, user_data);
}

Answer describe_context(cl_context handle, cl_context_info question) {
  const auto context = find<Context>(handle);
  switch (question) {
    case CL_CONTEXT_REFERENCE_COUNT: return Answer::value<cl_uint>(context->references());
    case CL_CONTEXT_NUM_DEVICES: return Answer::value<cl_uint>(1);
    case CL_CONTEXT_DEVICES: return Answer::value<cl_device_id>(the_device());
    case CL_CONTEXT_PROPERTIES: return Answer::list<cl_context_properties>(context->properties);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

void add_context_entries(cl_icd_dispatch& table) {
  table.clCreateContext = creator<create_context>;
  table.clCreateContextFromType = creator<create_context_from_type>;
  table.clRetainContext = entry<retain<Context>>;
  table.clReleaseContext = entry<release<Context>>;
  table.clGetContextInfo = entry<query<describe_context, cl_context>>;
}

}  // namespace heddle::opencl

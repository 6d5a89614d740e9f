// Entry points for what the platform does not offer. The loader calls through the table without looking, so each of
// them must exist and return an error.

#include <tuple>

#include "opencl/context.h"

namespace heddle::opencl {
namespace {

template <cl_int Code, typename Result, typename... Parameters>
Result refusal([[maybe_unused]] Parameters... arguments) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return Code;
  } else {
    const auto last = std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last != nullptr) *last = Code;
    }
    return Result();
  }
}

template <cl_int Code, typename... Entries>
void refuse(Entries&... entries) {
  ((entries = refusal<Code>), ...);
}

void get_image_formats(cl_context context, cl_mem_flags /*flags*/, cl_mem_object_type /*type*/, cl_uint room,
                       cl_image_format* formats, cl_uint* count) {
  find<Context>(context);
  require(formats == nullptr || room != 0);
  if (count != nullptr) *count = 0;
}

void refuse_images(cl_icd_dispatch& table) {
  table.clGetSupportedImageFormats = entry<get_image_formats>;
  refuse<CL_INVALID_OPERATION>(table.clCreateImage, table.clCreateImage2D, table.clCreateImage3D, table.clCreateSampler,
                               table.clEnqueueReadImage, table.clEnqueueWriteImage, table.clEnqueueCopyImage,
                               table.clEnqueueCopyImageToBuffer, table.clEnqueueCopyBufferToImage,
                               table.clEnqueueMapImage, table.clEnqueueFillImage);
  refuse<CL_INVALID_MEM_OBJECT>(table.clGetImageInfo);
  refuse<CL_INVALID_SAMPLER>(table.clRetainSampler, table.clReleaseSampler, table.clGetSamplerInfo);
}

void refuse_graphics(cl_icd_dispatch& table) {
  refuse<CL_INVALID_OPERATION>(
      table.clCreateFromGLBuffer, table.clCreateFromGLTexture, table.clCreateFromGLTexture2D,
      table.clCreateFromGLTexture3D, table.clCreateFromGLRenderbuffer, table.clGetGLObjectInfo,
      table.clGetGLTextureInfo, table.clEnqueueAcquireGLObjects, table.clEnqueueReleaseGLObjects,
      table.clGetGLContextInfoKHR, table.clCreateEventFromGLsyncKHR, table.clCreateFromEGLImageKHR,
      table.clEnqueueAcquireEGLObjectsKHR, table.clEnqueueReleaseEGLObjectsKHR, table.clCreateEventFromEGLSyncKHR);
}

void refuse_later_versions(cl_icd_dispatch& table) {
  refuse<CL_INVALID_OPERATION>(
      table.clCreatePipe, table.clGetPipeInfo, table.clSVMAlloc, table.clSVMFree, table.clEnqueueSVMFree,
      table.clEnqueueSVMMemcpy, table.clEnqueueSVMMemFill, table.clEnqueueSVMMap, table.clEnqueueSVMUnmap,
      table.clEnqueueSVMMigrateMem, table.clCreateSamplerWithProperties, table.clSetKernelArgSVMPointer,
      table.clSetKernelExecInfo, table.clGetKernelSubGroupInfoKHR, table.clGetKernelSubGroupInfo, table.clCloneKernel,
      table.clCreateProgramWithIL, table.clGetDeviceAndHostTimer, table.clGetHostTimer,
      table.clSetDefaultDeviceCommandQueue, table.clSetProgramReleaseCallback, table.clSetProgramSpecializationConstant,
      table.clCreateBufferWithProperties, table.clCreateImageWithProperties, table.clSetContextDestructorCallback);
}

}  // namespace

void add_unsupported_entries(cl_icd_dispatch& table) {
  refuse<CL_INVALID_VALUE>(table.clCreateSubDevices, table.clCreateSubDevicesEXT,
                           table.clCreateProgramWithBuiltInKernels);
  refuse<CL_INVALID_OPERATION>(table.clEnqueueNativeKernel, table.clSetCommandQueueProperty);
  refuse_images(table);
  refuse_graphics(table);
  refuse_later_versions(table);
}

}  // namespace heddle::opencl

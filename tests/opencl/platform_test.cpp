// The platform, contexts, queues, events and threads.

#include <dlfcn.h>

#include <array>
#include <numeric>
#include <thread>
#include <utility>

#include "opencl/fixture.h"

namespace heddle::test {
namespace {

using Platform = OpenclTest;
using Events = OpenclTest;
using Threads = OpenclTest;

constexpr const char* increment = "kernel void k(global int *a) { atomic_inc(a + get_global_id(0)); }";

void record_status(cl_event /*event*/, cl_int status, void* statuses) {
  static_cast<Ints*>(statuses)->push_back(status);
}

TEST_F(Platform, NamesItselfAndItsCodePath) {
  EXPECT_EQ(ask_text(clGetPlatformInfo, heddle_platform(), CL_PLATFORM_NAME), "Heddle");
  EXPECT_TRUE(ask_text(clGetDeviceInfo, device, CL_DEVICE_VERSION).starts_with("OpenCL 1.2 "));
  const char* target = std::getenv("HEDDLE_TARGET");
  const std::string path = target != nullptr && *target != '\0' ? target : "IR";
  EXPECT_EQ(ask_text(clGetDeviceInfo, device, CL_DEVICE_NAME), "Heddle " + path + " on the CPU");
}

TEST_F(Platform, ExportsOnlyWhatALoaderNeeds) {
  void* driver = dlopen(HEDDLE_DRIVER, RTLD_NOW);
  ASSERT_NE(driver, nullptr);
  EXPECT_NE(dlsym(driver, "clIcdGetPlatformIDsKHR"), nullptr);
  for (const char* name : {"clCreateBuffer", "LLVMContextCreate", "_ZN4llvm11LLVMContextC1Ev"}) {
    EXPECT_EQ(dlsym(driver, name), nullptr) << name;
  }
  dlclose(driver);
}

TEST_F(Platform, AnswersEveryDeviceQuestionOfItsVersion) {
  for (cl_device_info question = CL_DEVICE_TYPE; question <= CL_DEVICE_PRINTF_BUFFER_SIZE; ++question) {
    size_t size = 0;
    EXPECT_OK(clGetDeviceInfo(device, question, 0, nullptr, &size)) << std::hex << question;
  }
  std::array<char, 4> small = {};
  EXPECT_EQ(clGetDeviceInfo(device, CL_DEVICE_NAME, small.size(), small.data(), nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clGetDeviceInfo(device, 0, 0, nullptr, nullptr), CL_INVALID_VALUE);
}

TEST_F(Platform, FindsTheDeviceByType) {
  cl_uint count = 0;
  EXPECT_OK(clGetDeviceIDs(heddle_platform(), CL_DEVICE_TYPE_GPU, 0, nullptr, &count));
  EXPECT_EQ(count, 1);
  EXPECT_EQ(clGetDeviceIDs(heddle_platform(), CL_DEVICE_TYPE_ACCELERATOR, 0, nullptr, &count), CL_DEVICE_NOT_FOUND);
  EXPECT_EQ(clGetDeviceIDs(heddle_platform(), 1 << 20, 0, nullptr, &count), CL_INVALID_DEVICE_TYPE);
  EXPECT_EQ(clGetDeviceIDs(heddle_platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, nullptr), CL_INVALID_VALUE);
}

TEST_F(Platform, ChecksAndKeepsContextProperties) {
  using Properties = std::array<cl_context_properties, 3>;
  const auto platform = reinterpret_cast<cl_context_properties>(heddle_platform());
  const Properties given = {CL_CONTEXT_PLATFORM, platform, 0};
  cl_context other =
      create(clReleaseContext, clCreateContextFromType, given.data(), CL_DEVICE_TYPE_ALL, nullptr, nullptr);
  EXPECT_EQ(ask<Properties>(clGetContextInfo, other, CL_CONTEXT_PROPERTIES), given);
  const std::array<cl_context_properties, 5> twice = {CL_CONTEXT_PLATFORM, platform, CL_CONTEXT_PLATFORM, platform, 0};
  EXPECT_EQ(refusal(clCreateContext, twice.data(), 1, &device, nullptr, nullptr), CL_INVALID_PROPERTY);
  EXPECT_EQ(refusal(clCreateContext, nullptr, 1, &device, nullptr, this), CL_INVALID_VALUE);
}

TEST_F(Platform, RefusesWhatItDoesNotOffer) {
  EXPECT_EQ(refusal(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
            CL_INVALID_QUEUE_PROPERTIES);
  EXPECT_EQ(refusal(clCreateSampler, context, CL_TRUE, CL_ADDRESS_NONE, CL_FILTER_NEAREST), CL_INVALID_OPERATION);
  EXPECT_EQ(refusal(clCreateImage, context, 0, nullptr, nullptr, nullptr), CL_INVALID_OPERATION);
}

TEST_F(Platform, RefusesHandlesOfTheWrongKindOrContext) {
  EXPECT_EQ(clFinish(reinterpret_cast<cl_command_queue>(context)), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(clRetainMemObject(reinterpret_cast<cl_mem>(queue)), CL_INVALID_MEM_OBJECT);
  Session other;
  cl_event foreign = other.user_event();
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, &foreign, nullptr), CL_INVALID_CONTEXT);
  EXPECT_EQ(launch(other.kernel(increment), 1), CL_INVALID_CONTEXT);
}

TEST_F(Platform, KeepsAContextAliveForItsQueue) {
  cl_context released = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue survivor = create(clReleaseCommandQueue, clCreateCommandQueue, released, device, 0);
  EXPECT_OK(clReleaseContext(released));
  EXPECT_EQ(clReleaseContext(released), CL_INVALID_CONTEXT);
  EXPECT_OK(clRetainContext(ask<cl_context>(clGetCommandQueueInfo, survivor, CL_QUEUE_CONTEXT)));
  EXPECT_EQ(ask<cl_uint>(clGetContextInfo, own(clReleaseContext, released), CL_CONTEXT_REFERENCE_COUNT), 1);
}

TEST_F(Events, AUserEventHoldsBackItsQueueAndWhatAwaitsThat) {
  cl_event gate = user_event();
  cl_mem values = buffer({1, 2});
  cl_kernel add_one = kernel(increment);
  set(add_one, values);
  cl_event launched = nullptr;
  EXPECT_OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr));
  EXPECT_OK(launch(add_one, 2, &launched));
  set(add_one, buffer({0, 0}));  // The launch keeps the arguments that it was given.
  Ints result(2);
  cl_event copied = nullptr;
  EXPECT_OK(clEnqueueReadBuffer(new_queue(), values, CL_FALSE, 0, 8, result.data(), 1, &launched, &copied));
  EXPECT_EQ(status_of(own(clReleaseEvent, launched)), CL_QUEUED);
  EXPECT_EQ(result, Ints({0, 0}));

  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(status_of(own(clReleaseEvent, copied)), CL_COMPLETE);
  EXPECT_EQ(result, Ints({2, 3}));
  EXPECT_EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
  EXPECT_EQ(clSetUserEventStatus(copied, CL_COMPLETE), CL_INVALID_EVENT);
}

TEST_F(Events, AFailureCancelsOnlyTheCommandsThatAwaitIt) {
  cl_event gate = user_event();
  cl_mem values = buffer({1});
  const int seven = 7;
  cl_event written = nullptr;
  EXPECT_OK(clEnqueueWriteBuffer(queue, values, CL_FALSE, 0, 4, &seven, 1, &gate, &written));
  Ints statuses;
  EXPECT_OK(clSetEventCallback(own(clReleaseEvent, written), CL_COMPLETE, record_status, &statuses));
  EXPECT_OK(clSetUserEventStatus(gate, -1));
  EXPECT_EQ(statuses, Ints({CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST}));
  EXPECT_EQ(clWaitForEvents(1, &written), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(clEnqueueWriteBuffer(queue, values, CL_TRUE, 0, 4, &seven, 1, &gate, nullptr),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(read(values), Ints({1}));
}

TEST_F(Events, CallbacksComeOnceEachAndInOrder) {
  cl_event gate = user_event();
  cl_event marker = nullptr;
  EXPECT_OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marker));
  own(clReleaseEvent, marker);
  Ints statuses;
  for (const cl_int status : {CL_COMPLETE, CL_SUBMITTED, CL_RUNNING}) {
    EXPECT_OK(clSetEventCallback(marker, status, record_status, &statuses));
  }
  EXPECT_EQ(statuses, Ints());
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_OK(clSetEventCallback(marker, CL_COMPLETE, record_status, &statuses));
  EXPECT_EQ(statuses, Ints({CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, CL_COMPLETE}));
  EXPECT_EQ(clSetEventCallback(marker, CL_QUEUED, record_status, nullptr), CL_INVALID_VALUE);
}

TEST_F(Events, ACallbackMayCallThePlatform) {
  cl_event first = user_event();
  cl_event second = user_event();
  const auto complete = [](cl_event, cl_int, void* next) {
    EXPECT_OK(clSetUserEventStatus(static_cast<cl_event>(next), CL_COMPLETE));
  };
  cl_event marker = nullptr;
  EXPECT_OK(clEnqueueMarkerWithWaitList(queue, 1, &first, &marker));
  EXPECT_OK(clSetEventCallback(marker, CL_COMPLETE, complete, second));
  EXPECT_OK(clReleaseEvent(marker));
  EXPECT_OK(clEnqueueBarrierWithWaitList(queue, 1, &second, nullptr));
  EXPECT_OK(clSetUserEventStatus(first, CL_COMPLETE));
  EXPECT_EQ(status_of(second), CL_COMPLETE);
  EXPECT_OK(clFinish(queue));
}

TEST_F(Events, WaitListsAreChecked) {
  cl_event stale = clCreateUserEvent(context, nullptr);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 0, &stale, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, nullptr, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_OK(clReleaseEvent(stale));
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, &stale, nullptr), CL_INVALID_EVENT_WAIT_LIST);
}

TEST_F(Events, OnlyAProfilingQueueHasTimes) {
  cl_event plain = nullptr;
  cl_event timed = nullptr;
  EXPECT_OK(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &plain));
  EXPECT_OK(clEnqueueMarkerWithWaitList(new_queue(CL_QUEUE_PROFILING_ENABLE), 0, nullptr, &timed));
  EXPECT_EQ(clGetEventProfilingInfo(own(clReleaseEvent, plain), CL_PROFILING_COMMAND_END, 0, nullptr, nullptr),
            CL_PROFILING_INFO_NOT_AVAILABLE);
  own(clReleaseEvent, timed);
  cl_ulong earlier = 1;
  for (cl_profiling_info stage = CL_PROFILING_COMMAND_QUEUED; stage <= CL_PROFILING_COMMAND_END; ++stage) {
    const auto time = ask<cl_ulong>(clGetEventProfilingInfo, timed, stage);
    EXPECT_LE(std::exchange(earlier, time), time);
  }
}

TEST_F(Threads, OneWakesAnotherThatIsBlocked) {
  cl_event gate = user_event();
  cl_mem values = buffer({0});
  const int seven = 7;
  EXPECT_OK(clEnqueueWriteBuffer(queue, values, CL_FALSE, 0, 4, &seven, 1, &gate, nullptr));
  const std::jthread reader([&] { EXPECT_EQ(read(values), Ints({7})); });
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

TEST_F(Threads, BuildAndRunInTheirOwnContextsAndInASharedOne) {
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int number = 0; number < 6; ++number) {
    threads.emplace_back([this, number] {
      Session session(number % 2 == 0 ? context : nullptr);
      const std::string option = "-DN=" + std::to_string(number);
      cl_kernel kernel =
          session.kernel("kernel void k(global int *out) { int i = get_global_id(0); out[i] = ldexp(i / 2.f, 1) + N; }",
                         option.c_str());
      Ints expected(100);
      std::iota(expected.begin(), expected.end(), number);
      for (int round = 0; round < 20; ++round) EXPECT_EQ(session.output_of(kernel, 100), expected);
    });
  }
}

TEST_F(Threads, ShareOneQueue) {
  cl_mem counts = buffer(Ints(64));
  cl_kernel add_one = kernel(increment);
  set(add_one, counts);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 200; ++round) EXPECT_OK(launch(add_one, 64));
      EXPECT_OK(clFinish(queue));
    });
  }
  threads.clear();
  EXPECT_EQ(read(counts), Ints(64, 800));
}

}  // namespace
}  // namespace heddle::test

// NVRTC's interface. It is declared here, so that the library builds without the toolkit.
//
// If there is a real library, every program is also created there, and its handle is the real one. So any call can be
// passed on as it is, and so can one that a later NVRTC adds, which under `LD_PRELOAD` never comes here at all.

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "dropin/environment.h"
#include "dropin/nvrtc/real_library.h"
#include "dropin/worker.h"

namespace heddle::dropin {
namespace {

// NOLINTNEXTLINE(performance-enum-size): the C interface returns an int.
enum class Result : int {
  success = 0,
  out_of_memory = 1,
  invalid_input = 3,
  invalid_program = 4,
  invalid_option = 5,
  compilation = 6,
  no_name_expressions_after_compilation = 8,
  no_lowered_names_before_compilation = 9,
  name_expression_not_valid = 10,
  internal_error = 11,
  no_pch_create_attempted = 13,
};

constexpr auto result_names = std::to_array<const char*>({
    "NVRTC_SUCCESS",
    "NVRTC_ERROR_OUT_OF_MEMORY",
    "NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
    "NVRTC_ERROR_INVALID_INPUT",
    "NVRTC_ERROR_INVALID_PROGRAM",
    "NVRTC_ERROR_INVALID_OPTION",
    "NVRTC_ERROR_COMPILATION",
    "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
    "NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
    "NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
    "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
    "NVRTC_ERROR_INTERNAL_ERROR",
    "NVRTC_ERROR_TIME_FILE_WRITE_FAILED",
    "NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED",
});

/// Those of NVRTC 13, for when there is no real library to ask.
constexpr auto architectures = std::to_array<int>({75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121});

constexpr std::string_view tool_name = "heddle-nvrtc";

using Handle = void*;

struct Program {
  Request request;
  bool has_callback = false;
  /// Whether the results are Heddle's. Otherwise they are the real library's, or there are none yet.
  bool is_answered = false;
  Reply reply;
  std::string log;
};

class Programs {
 public:
  void add(Handle handle, std::unique_ptr<Program> program) {
    const std::scoped_lock lock(mutex_);
    programs_[handle] = std::move(program);
  }
  /// Null for a handle that is not one.
  Program* find(Handle handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = programs_.find(handle);
    return found != programs_.end() ? found->second.get() : nullptr;
  }
  bool remove(Handle handle) {
    const std::scoped_lock lock(mutex_);
    return programs_.erase(handle) != 0;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Handle, std::unique_ptr<Program>> programs_;
};

/// Never destroyed, since the host's own destructors may still call.
Programs& programs() {
  static auto* const all = new Programs;
  return *all;
}

/// Calls the real function, and gives `otherwise` if there is none.
template <typename... Arguments>
Result pass_on(const char* name, Result otherwise, Arguments... arguments) {
  void* const function = real_function(name);
  return function != nullptr ? reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...) : otherwise;
}

/// No exception may reach C.
template <typename Action>
Result guarded(const Action& action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    return Result::out_of_memory;
  } catch (const std::exception&) {
    return Result::internal_error;
  }
}

template <typename Value>
Result give(Value* destination, Value value) {
  if (destination == nullptr) return Result::invalid_input;
  *destination = value;
  return Result::success;
}

bool is_list(int count, const char* const* list) {
  return count == 0 || (count > 0 && list != nullptr && std::find(list, list + count, nullptr) == list + count);
}

Result get_version(int* major, int* minor) {
  if (has_real_library()) return pass_on("nvrtcVersion", Result::internal_error, major, minor);
  const std::string number = own_library().extension();
  if (minor == nullptr || number.empty()) return Result::invalid_input;
  *minor = 0;
  return give(major, static_cast<int>(std::strtol(number.c_str() + 1, nullptr, 10)));
}

Result create(Handle* handle, const char* source, const char* name, int count, const char* const* headers,
              const char* const* names) {
  if (handle == nullptr) return Result::invalid_program;
  if (source == nullptr || !is_list(count, headers) || !is_list(count, names)) return Result::invalid_input;
  auto program = std::make_unique<Program>();
  program->request = {.tool = "nvrtc",
                      .name = name != nullptr && *name != 0 ? name : "default_program",
                      .source = source,
                      .header_names = {names, names + count},
                      .headers = {headers, headers + count}};
  *handle = program.get();
  const Result result = pass_on("nvrtcCreateProgram", Result::success, handle, source, name, count, headers, names);
  if (result == Result::success) programs().add(*handle, std::move(program));
  return result;
}

Answer ask_heddle(const Program& program, Strings options) {
  if (program.has_callback) return {.messages = "the caller has set a flow callback\n"};
  Request request = program.request;
  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  request.major_version = std::to_string(major);
  request.minor_version = std::to_string(minor);
  request.options = std::move(options);
  request.ptxas = environment(ptxas_variable);
  return ask_worker(own_library().parent_path() / "../../bin/heddle", std::move(request));
}

/// Empty if the real library gave none.
std::string real_ptx(Handle handle) {
  size_t size = 0;
  if (pass_on("nvrtcGetPTXSize", Result::internal_error, handle, &size) != Result::success) return {};
  std::string ptx(size, '\0');
  pass_on("nvrtcGetPTX", Result::internal_error, handle, ptx.data());
  return ptx;
}

Result compile(Handle handle, int count, const char* const* options) {
  Program* const program = programs().find(handle);
  if (program == nullptr) return Result::invalid_program;
  if (!is_list(count, options)) return Result::invalid_input;
  const std::string& name = program->request.name;
  Answer answer = ask_heddle(*program, {options, options + count});
  program->is_answered = answer.reply || !has_real_library();
  program->log = answer.messages;
  program->reply = {};
  if (answer.reply) {
    program->reply = std::move(*answer.reply);
    log_outcomes(tool_name, name, program->reply.outcomes);
    return Result::success;
  }
  if (has_real_library()) {
    const Result result = pass_on("nvrtcCompileProgram", Result::internal_error, handle, count, options);
    log_outcomes(tool_name, name, outcome_for_all(real_ptx(handle), "passed on: " + answer.reason()));
    return result;
  }
  program->log += "heddle: note: NVIDIA's NVRTC was not found to take over; HEDDLE_NVRTC can name it\n";
  log_outcomes(tool_name, name, outcome_for_all("", "failed: " + answer.reason()));
  return answer.blames_usage ? Result::invalid_option : Result::compilation;
}

/// The kinds of output. Heddle never makes the last.
enum class Output : uint8_t { ptx, log, cubin, other_ir };

/// Text has its terminator.
std::string_view bytes_of(const Program& program, Output output) {
  if (output == Output::other_ir) return {};
  if (output == Output::cubin) return program.reply.cubin;
  const std::string& text = output == Output::ptx ? program.reply.ptx : program.log;
  return {text.c_str(), text.size() + 1};
}

/// The program, unless the real library has to answer for it.
const Program* answered_here(Handle handle) {
  const Program* const program = programs().find(handle);
  return program != nullptr && (program->is_answered || !has_real_library()) ? program : nullptr;
}

Result get_size(const char* function, Output output, Handle handle, size_t* size) {
  const Program* const program = answered_here(handle);
  if (program == nullptr) return pass_on(function, Result::invalid_program, handle, size);
  return give(size, bytes_of(*program, output).size());
}

Result get_bytes(const char* function, Output output, Handle handle, char* destination) {
  const Program* const program = answered_here(handle);
  if (program == nullptr) return pass_on(function, Result::invalid_program, handle, destination);
  if (destination == nullptr) return Result::invalid_input;
  std::ranges::copy(bytes_of(*program, output), destination);
  return Result::success;
}

Result add_name_expression(Handle handle, const char* expression) {
  Program* const program = programs().find(handle);
  if (program == nullptr) return Result::invalid_program;
  if (expression == nullptr) return Result::invalid_input;
  if (program->is_answered) return Result::no_name_expressions_after_compilation;
  const Result result = pass_on("nvrtcAddNameExpression", Result::success, handle, expression);
  if (result == Result::success) program->request.name_expressions.emplace_back(expression);
  return result;
}

Result get_lowered_name(Handle handle, const char* expression, const char** name) {
  const Program* const program = answered_here(handle);
  if (program == nullptr) return pass_on("nvrtcGetLoweredName", Result::invalid_program, handle, expression, name);
  if (expression == nullptr) return Result::invalid_input;
  if (program->reply.ptx.empty()) return Result::no_lowered_names_before_compilation;
  const Strings& expressions = program->request.name_expressions;
  const size_t index = std::ranges::find(expressions, expression) - expressions.begin();
  if (index >= program->reply.lowered_names.size()) return Result::name_expression_not_valid;
  return give(name, program->reply.lowered_names[index].c_str());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): these are NVIDIA's names.
#pragma GCC visibility push(default)
extern "C" {

const char* nvrtcGetErrorString(int result) {
  if (void* const real = real_function(__func__)) return reinterpret_cast<const char* (*)(int)>(real)(result);
  return static_cast<size_t>(result) < result_names.size() ? result_names[result] : "NVRTC_ERROR unknown";
}

Result nvrtcVersion(int* major, int* minor) { return get_version(major, minor); }

Result nvrtcGetNumSupportedArchs(int* count) {
  if (has_real_library()) return pass_on(__func__, Result::internal_error, count);
  return give(count, static_cast<int>(architectures.size()));
}

Result nvrtcGetSupportedArchs(int* numbers) {
  if (has_real_library()) return pass_on(__func__, Result::internal_error, numbers);
  if (numbers == nullptr) return Result::invalid_input;
  std::ranges::copy(architectures, numbers);
  return Result::success;
}

Result nvrtcCreateProgram(Handle* handle, const char* source, const char* name, int count, const char* const* headers,
                          const char* const* names) {
  return guarded([&] { return create(handle, source, name, count, headers, names); });
}

Result nvrtcDestroyProgram(Handle* handle) {
  if (handle == nullptr || !programs().remove(*handle)) return Result::invalid_program;
  const Result result = pass_on(__func__, Result::success, handle);
  *handle = nullptr;
  return result;
}

Result nvrtcCompileProgram(Handle handle, int count, const char* const* options) {
  return guarded([&] { return compile(handle, count, options); });
}

Result nvrtcAddNameExpression(Handle handle, const char* expression) {
  return guarded([&] { return add_name_expression(handle, expression); });
}

Result nvrtcGetLoweredName(Handle handle, const char* expression, const char** name) {
  return get_lowered_name(handle, expression, name);
}

Result nvrtcGetPTXSize(Handle handle, size_t* size) { return get_size(__func__, Output::ptx, handle, size); }
Result nvrtcGetPTX(Handle handle, char* bytes) { return get_bytes(__func__, Output::ptx, handle, bytes); }
Result nvrtcGetCUBINSize(Handle handle, size_t* size) { return get_size(__func__, Output::cubin, handle, size); }
Result nvrtcGetCUBIN(Handle handle, char* bytes) { return get_bytes(__func__, Output::cubin, handle, bytes); }
Result nvrtcGetProgramLogSize(Handle handle, size_t* size) { return get_size(__func__, Output::log, handle, size); }
Result nvrtcGetProgramLog(Handle handle, char* bytes) { return get_bytes(__func__, Output::log, handle, bytes); }
Result nvrtcGetLTOIRSize(Handle handle, size_t* size) { return get_size(__func__, Output::other_ir, handle, size); }
Result nvrtcGetLTOIR(Handle handle, char* bytes) { return get_bytes(__func__, Output::other_ir, handle, bytes); }
Result nvrtcGetOptiXIRSize(Handle handle, size_t* size) { return get_size(__func__, Output::other_ir, handle, size); }
Result nvrtcGetOptiXIR(Handle handle, char* bytes) { return get_bytes(__func__, Output::other_ir, handle, bytes); }
// Only version 12 exports these two.
Result nvrtcGetNVVMSize(Handle handle, size_t* size) { return get_size(__func__, Output::other_ir, handle, size); }
Result nvrtcGetNVVM(Handle handle, char* bytes) { return get_bytes(__func__, Output::other_ir, handle, bytes); }

/// Only the real library can call back as it compiles, so it gets the program.
Result nvrtcSetFlowCallback(Handle handle, int (*callback)(void*, void*), void* payload) {
  Program* const program = programs().find(handle);
  if (program == nullptr) return Result::invalid_program;
  const Result result = pass_on(__func__, Result::internal_error, handle, callback, payload);
  if (result == Result::success) program->has_callback = true;
  return result;
}

/// NVIDIA's own libraries look for this function, which no header declares. Its arguments are passed on as words: those
/// beyond its real ones are never read.
Result __nvrtcCPEx(void* a, void* b, void* c, void* d, void* e, void* f, void* g, void* h, void* i, void* j) {
  if (Program* const program = programs().find(a)) program->is_answered = false;
  return pass_on(__func__, Result::internal_error, a, b, c, d, e, f, g, h, i, j);
}

Result nvrtcGetPCHCreateStatus(Handle handle) { return pass_on(__func__, Result::no_pch_create_attempted, handle); }
Result nvrtcSetPCHHeapSize(size_t size) { return pass_on(__func__, Result::success, size); }
Result nvrtcGetPCHHeapSize(size_t* size) { return pass_on(__func__, give(size, size_t{0}), size); }
Result nvrtcGetPCHHeapSizeRequired(Handle handle, size_t* size) {
  return pass_on(__func__, give(size, size_t{0}), handle, size);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace heddle::dropin

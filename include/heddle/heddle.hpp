// Heddle for C++17 and later: heddle.h with ownership, strings and exceptions. That header describes each operation.
//
//   const heddle::Program program = heddle::compile("add.cl", source, heddle::Options().target("sm_90"));
//   program.kernel("add").run(heddle::Launch({4}, {64}).buffer(numbers).value(1.5F));
#pragma once

#include <heddle/heddle.h>

#include <cstdint>
#include <iterator>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace heddle {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot do that with an inline one.
inline namespace api {

enum class Severity : uint8_t {
  note = HEDDLE_SEVERITY_NOTE,
  warning = HEDDLE_SEVERITY_WARNING,
  error = HEDDLE_SEVERITY_ERROR,
};

struct Diagnostic {
  Severity severity = Severity::error;
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;
};

/// What one call had to say.
struct Log {
  std::string text;  ///< The diagnostics, as the command prints them.
  std::vector<Diagnostic> diagnostics;
  std::string printed;  ///< By a kernel's `printf`.
};

/// Any failure but a lack of memory, which is `std::bad_alloc`.
class Error : public std::runtime_error {
 public:
  Error(heddle_status status, Log log)
      : runtime_error(log.text), status_(status), log_(std::make_shared<Log>(std::move(log))) {}

  [[nodiscard]] heddle_status status() const { return status_; }
  [[nodiscard]] const Log& log() const { return *log_; }

 private:
  heddle_status status_;
  std::shared_ptr<const Log> log_;
};

namespace detail {

template <typename Handle>
using Owner = std::unique_ptr<Handle, void (*)(Handle*)>;

template <typename Handle>
Owner<Handle> own(Handle* handle, void (*destroy)(Handle*)) {
  if (handle == nullptr) throw std::bad_alloc();
  return {handle, destroy};
}

inline void check(heddle_status status, const Log& log = {"heddle: error: a pointer is null\n", {}, {}}) {
  if (status == HEDDLE_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != HEDDLE_OK) throw Error(status, log);
}

/// Gives `function` a place for its log, and throws if it fails.
template <typename Function>
Log call(const Function& function) {
  heddle_log* handle = nullptr;
  const heddle_status status = function(&handle);
  const Owner<heddle_log> owner(handle, heddle_log_destroy);
  size_t size = 0;
  const char* const printed = heddle_log_printed(handle, &size);
  Log log = {heddle_log_text(handle), {}, {printed, size}};
  while (const heddle_diagnostic* each = heddle_log_diagnostic(handle, log.diagnostics.size())) {
    log.diagnostics.push_back({static_cast<Severity>(heddle_diagnostic_severity(each)), heddle_diagnostic_file(each),
                               heddle_diagnostic_line(each), heddle_diagnostic_column(each),
                               heddle_diagnostic_message(each)});
  }
  check(status, log);
  return log;
}

/// C would read only as far as a zero.
inline const char* c_string(const std::string& text) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  const std::string message = "a name or a flag has a zero byte in it";
  throw Error(HEDDLE_USAGE_ERROR, {"heddle: error: " + message + '\n', {{Severity::error, "", 0, 0, message}}, {}});
}

}  // namespace detail

inline std::string_view version() { return heddle_version(); }

inline std::vector<std::string> targets() {
  std::vector<std::string> names;
  while (const char* name = heddle_target_name(names.size())) names.emplace_back(name);
  return names;
}

class Options {
 public:
  Options& target(const std::string& name) { return done(heddle_options_set_target(get(), detail::c_string(name))); }
  Options& flag(const std::string& word) { return done(heddle_options_add_flag(get(), detail::c_string(word))); }
  Options& header(const std::string& name, std::string_view contents) {
    return done(heddle_options_add_header(get(), detail::c_string(name), contents.data(), contents.size()));
  }

  [[nodiscard]] heddle_options* get() const { return handle_.get(); }

 private:
  Options& done(heddle_status status) {
    detail::check(status);
    return *this;
  }

  detail::Owner<heddle_options> handle_ = detail::own(heddle_options_create(), heddle_options_destroy);
};

struct Extent {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;
};

class Launch {
 public:
  /// The grid counts blocks.
  Launch(Extent grid, Extent block) {
    done(heddle_launch_set_grid(get(), grid.x, grid.y, grid.z));
    done(heddle_launch_set_block(get(), block.x, block.y, block.z));
  }

  Launch& dynamic_shared(size_t size) { return done(heddle_launch_set_dynamic_shared(get(), size)); }
  Launch& timeout(double seconds) { return done(heddle_launch_set_timeout(get(), seconds)); }
  /// Another thread may call this while the launch runs.
  void cancel() const { heddle_launch_cancel(get()); }

  /// A number, which takes its parameter's width, or a struct.
  template <typename Value>
  Launch& value(const Value& argument) {
    static_assert(std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value>, "memory is passed by `buffer`");
    if constexpr (std::is_floating_point_v<Value>) {
      return done(heddle_launch_add_float(get(), static_cast<double>(argument)));
    } else if constexpr (std::is_unsigned_v<Value>) {
      return done(heddle_launch_add_unsigned(get(), argument));
    } else if constexpr (std::is_integral_v<Value>) {
      return done(heddle_launch_add_signed(get(), argument));
    } else {
      return bytes(&argument, sizeof argument);
    }
  }
  Launch& bytes(const void* data, size_t size) { return done(heddle_launch_add_bytes(get(), data, size)); }

  /// Memory that lasts until the launch has run. If it is const, a store to it is a fault.
  Launch& buffer(void* memory, size_t size) { return done(heddle_launch_add_buffer(get(), memory, size)); }
  Launch& buffer(const void* memory, size_t size) {
    return done(heddle_launch_add_read_only_buffer(get(), memory, size));
  }
  /// The elements of a vector, an array or a span.
  template <typename Range>
  Launch& buffer(Range& elements) {
    return buffer(std::data(elements), std::size(elements) * sizeof *std::data(elements));
  }
  Launch& shared(size_t size) { return done(heddle_launch_add_shared(get(), size)); }

  [[nodiscard]] heddle_launch* get() const { return handle_.get(); }

 private:
  Launch& done(heddle_status status) {
    detail::check(status);
    return *this;
  }

  detail::Owner<heddle_launch> handle_ = detail::own(heddle_launch_create(), heddle_launch_destroy);
};

struct KernelParameter {
  std::string name;
  heddle_parameter_kind kind = HEDDLE_PARAMETER_INTEGER;
  size_t size = 0;
  std::string number_type;
};

/// It keeps its program alive.
class Kernel {
 public:
  explicit Kernel(std::shared_ptr<const heddle_kernel> handle) : handle_(std::move(handle)) {}

  [[nodiscard]] std::string symbol() const { return heddle_kernel_symbol(get()); }
  [[nodiscard]] std::string readable_name() const { return heddle_kernel_readable_name(get()); }

  [[nodiscard]] std::vector<KernelParameter> parameters() const {
    std::vector<KernelParameter> all;
    while (const heddle_parameter* each = heddle_kernel_parameter(get(), all.size())) {
      all.push_back({heddle_parameter_name(each), heddle_parameter_kind_of(each), heddle_parameter_size(each),
                     heddle_parameter_number_type(each)});
    }
    return all;
  }

  [[nodiscard]] uint64_t figure(const std::string& key) const {
    uint64_t number = 0;
    detail::call([&](heddle_log** log) { return heddle_kernel_figure(get(), detail::c_string(key), &number, log); });
    return number;
  }
  [[nodiscard]] uint64_t registers() const { return figure("registers"); }
  [[nodiscard]] uint64_t max_threads() const { return figure("max_threads"); }

  /// Gives what the kernel printed.
  std::string run(const Launch& launch) const {
    return detail::call([&](heddle_log** log) { return heddle_run(get(), launch.get(), log); }).printed;
  }

  [[nodiscard]] const heddle_kernel* get() const { return handle_.get(); }

 private:
  std::shared_ptr<const heddle_kernel> handle_;
};

/// Copies share one program.
class Program {
 public:
  Program(std::shared_ptr<const heddle_program> handle, Log log) : handle_(std::move(handle)), log_(std::move(log)) {}

  /// The warnings of its compilation.
  [[nodiscard]] const Log& log() const { return log_; }

  /// With no kind, what the target's driver loads.
  [[nodiscard]] std::string code(const std::string& kind = {}) const {
    const char* const name = kind.empty() ? nullptr : detail::c_string(kind);
    const char* bytes = nullptr;
    size_t size = 0;
    detail::call([&](heddle_log** log) { return heddle_program_code(get(), name, &bytes, &size, log); });
    return {bytes, size};
  }

  [[nodiscard]] std::string report(const std::string& format = "text") const {
    const char* text = nullptr;
    detail::call([&](heddle_log** log) { return heddle_program_report(get(), detail::c_string(format), &text, log); });
    return text;
  }

  [[nodiscard]] std::vector<Kernel> kernels() const {
    std::vector<Kernel> all;
    while (const heddle_kernel* each = heddle_program_kernel(get(), all.size())) all.push_back(Kernel({handle_, each}));
    return all;
  }

  [[nodiscard]] Kernel kernel(const std::string& name) const {
    const heddle_kernel* found = nullptr;
    detail::call([&](auto log) { return heddle_program_find_kernel(get(), detail::c_string(name), &found, log); });
    return Kernel({handle_, found});
  }

  void read_variable(const std::string& symbol, void* bytes, size_t size, size_t offset = 0) const {
    const char* const name = detail::c_string(symbol);
    detail::call([&](heddle_log** log) { return heddle_program_read_variable(get(), name, offset, bytes, size, log); });
  }
  void write_variable(const std::string& symbol, const void* bytes, size_t size, size_t offset = 0) const {
    const char* const name = detail::c_string(symbol);
    detail::call([&](auto log) { return heddle_program_write_variable(get(), name, offset, bytes, size, log); });
  }

  [[nodiscard]] const heddle_program* get() const { return handle_.get(); }

 private:
  std::shared_ptr<const heddle_program> handle_;
  Log log_;
};

inline Program compile(const std::string& name, std::string_view source, const Options& options = {}) {
  detail::Owner<heddle_program> owner(nullptr, heddle_program_destroy);
  Log warnings = detail::call([&](heddle_log** log) {
    heddle_program* handle = nullptr;
    const heddle_status status =
        heddle_compile(detail::c_string(name), source.data(), source.size(), options.get(), &handle, log);
    owner.reset(handle);
    return status;
  });
  return {std::move(owner), std::move(warnings)};
}

}  // namespace api
}  // namespace heddle

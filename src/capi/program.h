// One compiled source. What a caller may never ask for, such as the report, is made when it first does.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <mutex>

#include "capi/kernel.h"
#include "capi/log.h"
#include "capi/options.h"
#include "driver/runnable.h"
#include "report/report.h"

struct heddle_program {
 public:
  /// The program on the CPU, with its variables.
  struct Device {
    explicit Device(heddle::Runnable code) : runnable(std::move(code)), executor(heddle::load(runnable, memory)) {}

    heddle::Runnable runnable;
    heddle::execute::Memory memory;
    std::unique_ptr<heddle::execute::Executor> executor;
  };

  /// Compiles as far as the target's own kind of code.
  heddle_program(const std::string& name, std::string_view contents, const heddle_options& options, heddle_log& log);

  [[nodiscard]] const std::string& name() const { return source_.path; }
  [[nodiscard]] const std::vector<heddle_kernel>& kernels() const { return kernels_; }
  [[nodiscard]] const heddle_kernel& find_kernel(const std::string& name) const;
  [[nodiscard]] const heddle::Module& module() const { return module_; }
  [[nodiscard]] std::optional<heddle::execute::Sanitizing> sanitizing() const;

  /// An empty kind is the target's own.
  [[nodiscard]] const std::string& code(std::string kind, heddle_log& log) const;
  [[nodiscard]] const heddle::Report& measured() const;
  [[nodiscard]] const std::string& report(const std::string& format) const;

  /// Waits until no other call has the device. Meanwhile `check` is called now and then, and may throw.
  void with_device(absl::FunctionRef<void()> check, absl::FunctionRef<void(Device&)> work) const;

 private:
  void read_and_optimise(heddle_log& log);
  [[nodiscard]] const heddle::Chip& chip_for(std::string_view purpose) const;
  [[nodiscard]] std::string emit(const std::string& kind, heddle_log& log) const;
  [[nodiscard]] heddle::Report measure(bool keeps_code) const;

  heddle::capi::Settings settings_;
  heddle::Source source_;
  heddle::Module module_;
  std::vector<heddle_kernel> kernels_;

  // Each is made once and then never changes, so references to it outlive the lock.
  mutable std::mutex making_code_;
  mutable std::map<std::string, std::string> code_;
  mutable std::mutex measuring_;
  mutable std::optional<heddle::Report> measured_;
  mutable std::mutex reporting_;
  mutable std::map<std::string, std::string> reports_;

  mutable std::timed_mutex running_;
  mutable std::optional<Device> device_;
};

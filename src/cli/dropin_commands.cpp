// `heddle launch`, and `heddle serve`, which the stand-ins call.

#include <cstdio>
#include <cstdlib>

#include "cli/commands.h"
#include "dropin/launch.h"
#include "dropin/serve.h"

namespace heddle {
namespace {

class LaunchCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "launch"; }
  [[nodiscard]] std::string_view summary() const override {
    return "Run nvcc so that Heddle optimises its PTX, and no kernel gets worse";
  }
  [[nodiscard]] std::string_view details() const override {
    return "The words after `launch` are nvcc and its arguments. Examples:\n  heddle launch nvcc -arch=sm_90 -c "
           "kernel.cu\n"
           "  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=\"heddle;launch\"";
  }
  std::vector<Option> options() override { return {}; }

  bool take_verbatim(std::span<const std::string> words) override {
    if (words.empty() || words.front().starts_with('-')) return false;
    command_.assign(words.begin(), words.end());
    return true;
  }

  /// The exit status is the compiler's.
  void execute(const CommonOptions& /*common*/) override {
    const int status = dropin::launch(command_);
    std::fflush(nullptr);
    std::_Exit(status);
  }

 private:
  std::vector<std::string> command_;
};

class ServeCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "serve"; }
  [[nodiscard]] std::string_view summary() const override {
    return "Do one job for heddle-ptxas or libnvrtc.so; only they call this";
  }
  std::vector<Option> options() override { return {{"FOLDER", &folder_, "", "Holds the request", true}}; }
  void execute(const CommonOptions& common) override { dropin::serve(folder_, common.compile); }

 private:
  std::string folder_;
};

}  // namespace

std::unique_ptr<Command> make_launch_command() { return std::make_unique<LaunchCommand>(); }
std::unique_ptr<Command> make_serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace heddle

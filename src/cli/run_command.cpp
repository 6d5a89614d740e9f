// `heddle run`: compiles a kernel and executes it on the CPU or an NVIDIA GPU.

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/run_arguments.h"
#include "driver/files.h"
#include "driver/runnable.h"
#include "execute/cuda_device.h"
#include "execute/host.h"
#include "execute/program.h"
#include "support/error.h"

namespace heddle {
namespace {

execute::Extent parse_extent(std::string_view option, std::string_view text) {
  const auto [x, y, z] = parse_extents(option, text);
  return {x, y, z};
}

execute::Typing typing_of(Language language) {
  if (language == Language::opencl) return execute::Typing::exact;
  return language == Language::ptx ? execute::Typing::widths_only : execute::Typing::integer_addresses;
}

/// The newest chip whose PTX a GPU takes.
const Chip& chip_for(const execute::CudaDevice& gpu) {
  const uint32_t generation = gpu.generation();
  const Chip* best = nullptr;
  for (const Chip& chip : chips()) {
    if (chip.is_amd() || chip.generation > generation) continue;
    if (best == nullptr || chip.generation > best->generation) best = &chip;
  }
  if (best == nullptr) throw UsageError(fmt::format("the GPU is an sm_{}, which is too old", generation));
  return *best;
}

void print_statistics(const execute::Statistics& statistics) {
  const auto lanes =
      static_cast<double>(statistics.thread_instructions) / static_cast<double>(statistics.warp_instructions);
  fmt::print(stderr,
             "blocks: {}\nthreads: {}\nwarp instructions: {}\nthread instructions: {}\nactive lanes: {:.1f} of {}\n",
             statistics.blocks, statistics.threads, statistics.warp_instructions, statistics.thread_instructions, lanes,
             statistics.lanes);
  for (const auto& [name, count] : statistics.details) fmt::print(stderr, "{}: {}\n", name, count);
}

/// They would take time, and the target may refuse one. The optimiser removes what is internal and not called.
void drop_other_kernels(Module& module, const std::string& kept) {
  for (Function& function : module.functions) {
    Signature& signature = function.signature;
    if (!signature.is_kernel || signature.name == kept) continue;
    signature.is_kernel = false;
    signature.linkage = Linkage::internal;
  }
}

class RunCommand : public Command {
 public:
  [[nodiscard]] std::string_view name() const override { return "run"; }
  [[nodiscard]] std::string_view summary() const override { return "Run a kernel on the CPU or on a GPU"; }
  [[nodiscard]] std::string_view details() const override {
    return "Arguments, one for each of the kernel's parameters:\n"
           "  i32=-3, u64=0x10, f32=1.5   a scalar: i8 to i64, u8 to u64, f16, f32 or f64\n"
           "  in=FILE                     a buffer read from FILE\n"
           "  out=FILE:TYPE:SHAPE         a zeroed buffer written to FILE; out=-:i32:4x8 prints it\n"
           "  inout=FROM:TO               a buffer read from one file and written to another\n"
           "  shared=BYTES                an OpenCL local pointer\n"
           "  struct=FILE                 a by-value aggregate\n"
           "A .npy file is a NumPy array; any other file is raw little-endian bytes.";
  }

  std::vector<Option> options() override {
    return {
        {"input", &input_, "INPUT", "The source or AMD code object that has the kernel, or - for standard input", true},
        {"arguments", &arguments_, "ARGUMENT", "The kernel's arguments"},
        {"--kernel", &kernel_, "NAME", "The kernel to run", true},
        {"--grid", &grid_, "X[,Y[,Z]]", "Blocks in the grid", true},
        {"--block", &block_, "X[,Y[,Z]]", "Threads in each block", true},
        {"--target", &target_, "T", "Run what `compile` would write for this target, not the optimised IR"},
        {"--dynamic-shared", &dynamic_shared_, "BYTES", "Dynamic shared memory for each block"},
        {"--timeout", &timeout_, "SECONDS", "Fail, and say where the kernel was, if it runs for longer"},
        {"--stats", &wants_statistics_, "", "Count the instructions executed, on standard error"},
        {"--device", &device_, "cpu|cuda", "Where to run: the CPU (the default) or the first NVIDIA GPU"},
        {"--sanitize", &sanitizes_, "", "Also find data races, uninitialised values and divergent barriers"}};
  }

  void execute(const CommonOptions& common) override {
    open_device();
    execute::host_settings().threads = common.compile.jobs;
    const Chip* chip = target_.empty() ? nullptr : &find_chip(target_);
    execute::Launch launch{parse_extent("--grid", grid_), parse_extent("--block", block_),
                           parse_number("--dynamic-shared", dynamic_shared_)};
    if (!timeout_.empty()) launch.timeout_seconds = parse_seconds("--timeout", timeout_);
    std::string contents = read_file(input_);
    Progress progress("compiling " + input_, {});
    if (emulator::is_code_object(contents)) {
      if (gpu_) throw UsageError(fmt::format("'{}' is AMD's code, which --device cuda cannot run", input_));
      run_code_object(emulator::read_code_object(contents, input_), chip, launch, progress);
    } else {
      run_source(source_of(input_, std::move(contents), common.language), chip, launch, common.compile, progress);
    }
  }

 private:
  void run_code_object(emulator::CodeObject object, const Chip* chip, const execute::Launch& launch,
                       Progress& progress) const {
    if (chip != nullptr && chip != object.chip) {
      throw UsageError(fmt::format("'{}' is for {}, not for {}", input_, object.chip->name, chip->name));
    }
    refuse_sanitizing(object.chip);
    execute::Memory memory;
    const RunArguments arguments(arguments_, object.kernel(kernel_).signature(), memory);
    run(std::move(object), launch, memory, arguments, progress);
  }

  void run_source(const Source& source, const Chip* chip, execute::Launch launch, CompileOptions options,
                  Progress& progress) const {
    refuse_sanitizing(chip);
    options.target = target_;
    Module module = read_module(source, options);

    // The source's own signature says most about the parameters.
    const Signature& signature = module.functions[execute::find_kernel(module, kernel_)].signature;
    execute::Memory memory;
    const RunArguments arguments(arguments_, signature, memory);
    execute::check_arguments(signature, arguments.values(), typing_of(source.language));
    execute::check_launch(signature, launch, arguments.values());

    if (sanitizes_) {
      const bool is_opencl = source.language == Language::opencl;
      launch.sanitizing = {.has_uniform_barriers = is_opencl, .is_as_written = is_opencl && chip == nullptr};
      if (chip == nullptr) options.level = 0;  // Optimisation may remove the very access that is at fault.
    }
    drop_other_kernels(module, signature.name);
    optimise(module, options);
    if (gpu_) {
      run_on_gpu(module, compile_to_ptx(module, *chip, options), launch, memory, arguments, progress);
    } else {
      run(make_runnable(std::move(module), chip, options), launch, memory, arguments, progress);
    }
  }

  void run_on_gpu(const Module& module, const std::string& ptx, const execute::Launch& launch,
                  const execute::Memory& memory, const RunArguments& arguments, Progress& progress) const {
    const Signature& signature = module.functions[execute::find_kernel(module, kernel_)].signature;
    progress.begin("running " + kernel_);
    const float milliseconds = gpu_->run(ptx, signature, launch, arguments.values(), memory);
    progress.end();
    arguments.write_outputs();
    if (wants_statistics_) fmt::print(stderr, "milliseconds: {:.3f}\n", milliseconds);
  }

  void run(const Runnable& runnable, execute::Launch launch, execute::Memory& memory, const RunArguments& arguments,
           Progress& progress) const {
    progress.begin("running the blocks of " + kernel_);
    launch.on_progress = [&](uint64_t block) { progress.reach(block, launch.grid.count()); };
    const execute::Statistics statistics = load(runnable, memory)->launch(kernel_, launch, arguments.values());
    progress.end();
    if (std::ferror(stdout) != 0) throw UsageError("cannot write what the kernel printed to standard output");
    arguments.write_outputs();
    if (wants_statistics_) print_statistics(statistics);
  }

  void refuse_sanitizing(const Chip* chip) const {
    if (!sanitizes_ || chip == nullptr || !chip->is_amd()) return;
    throw UsageError(
        fmt::format("--sanitize does not work on code for {}; run the source without --target", chip->name));
  }

  void open_device() {
    if (device_ == "cpu") return;
    if (device_ != "cuda") throw UsageError(fmt::format("--device needs cpu or cuda, not '{}'", device_));
    if (sanitizes_) throw UsageError("--sanitize works only with --device cpu");
    if (!timeout_.empty()) throw UsageError("--timeout works only with --device cpu");
    gpu_.emplace();
    if (target_.empty()) target_ = chip_for(*gpu_).name;
  }

  std::string input_;
  std::vector<std::string> arguments_;
  std::string kernel_;
  std::string grid_;
  std::string block_;
  std::string target_;
  std::string dynamic_shared_ = "0";
  std::string timeout_;
  std::string device_ = "cpu";
  std::optional<execute::CudaDevice> gpu_;
  bool wants_statistics_ = false;
  bool sanitizes_ = false;
};

}  // namespace

std::unique_ptr<Command> make_run_command() { return std::make_unique<RunCommand>(); }

}  // namespace heddle

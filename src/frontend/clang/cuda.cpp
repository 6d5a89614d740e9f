// CUDA C++: the arguments that Clang is given, and where its IR has to be brought into line with what nvcc means.
#include "frontend/clang/cuda.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/TargetParser/Host.h>

#include "frontend/clang/generate.h"
#include "frontend/clang/header_folders.h"
#include "frontend/clang/nvrtc_program.h"
#include "frontend/clang/prelude.h"
#include "frontend/llvm/import.h"
#include "support/error.h"

namespace heddle {
namespace {

using Words = std::vector<std::string>;

/// The flags that are NVIDIA's own, and the rest in Clang's spelling.
struct CudaFlags {
  explicit CudaFlags(const Words& flags) {
    for (const llvm::StringRef flag : flags) {
      if (flag == "--restrict") {
        restricts = true;
      } else if (flag == "--device-as-default-execution-space") {
        defaults_to_device = true;
      } else if (flag == "--use_fast_math") {
        is_fast = true;
      } else {
        for_clang.push_back(flag.starts_with("-cl-std=") ? "-" + flag.substr(4).str() : flag.str());
      }
    }
  }

  Words for_clang;
  bool restricts = false;
  bool defaults_to_device = false;
  bool is_fast = false;
};

void add_architecture(Words& words, const std::string& chip) {
  const int number = 10 * std::stoi(chip.substr(chip.find('_') + 1));
  // Clang knows no family targets.
  const bool is_family = chip.ends_with('f');
  words.insert(words.end(), {"-target-cpu", chip.substr(0, chip.size() - (is_family ? 1 : 0)), "-target-feature",
                             "+ptx90", fmt::format("-D__CUDA_ARCH_LIST__={}", number)});
  const bool is_specific = chip.ends_with('a');
  if (is_specific) words.push_back(fmt::format("-D__CUDA_ARCH_SPECIFIC__={}", number));
  if (is_specific || is_family) words.push_back(fmt::format("-D__CUDA_ARCH_FAMILY_SPECIFIC__={}", number));
}

void add_search_path(Words& words, const CudaOptions& options) {
  Words folders = {header_folder};
  if (!options.is_nvrtc) {
    folders.push_back(clang_header_folder() + "/cuda_wrappers");
    llvm::append_range(folders, host_header_folders());
  }
  if (!options.toolkit.empty()) {
    // Before the host's folders, which may hold another toolkit.
    folders.insert(folders.begin() + 1, {options.toolkit + "/include", options.toolkit + "/include/cccl"});
  }
  if (options.is_nvrtc) folders.push_back(clang_header_folder());
  for (const std::string& folder : folders) words.insert(words.end(), {"-internal-isystem", folder});
}

/// Those that come before the user's, and that the prelude is made with.
Words own_arguments(const CudaOptions& options, const CudaFlags& flags) {
  Words words = {
      "-triple", "nvptx64-nvidia-cuda", "-aux-triple", llvm::sys::getProcessTriple(), "-x", "cuda", "-std=c++17",
      "-fcuda-is-device", "-fcuda-allow-variadic-functions", "-fno-threadsafe-statics",
      // The newest that Clang knows. It decides how a launch in host code is parsed.
      "-target-sdk-version=12.9", "-nostdsysteminc", "-nobuiltininc", "-ferror-limit", "19",
      // No pass runs. The level only makes Clang emit inline functions and lifetimes, and leave out `optnone`.
      "-O2", "-relaxed-aliasing", "-ffp-contract=fast", "-fdebug-compilation-dir=.",
      // nvcc takes these, and much code relies on that.
      "-Wno-c++11-narrowing", "-Wno-register", "-Wno-missing-template-arg-list-after-template-kw", "-include",
      options.is_nvrtc ? "heddle_nvrtc.cuh" : "heddle_cuda.cuh"};
  if (!options.is_nvrtc) words.insert(words.end(), {"-fgnuc-version=4.2.1", "-fcxx-exceptions", "-fexceptions"});
  if (flags.is_fast) {
    words.insert(words.end(),
                 {"-fgpu-approx-transcendentals", "-fapprox-func", "-fdenormal-fp-math-f32=preserve-sign"});
  }
  add_architecture(words, options.architecture);
  add_search_path(words, options);
  return words;
}

std::vector<OpenclHeader> headers_for(const CudaOptions& options) {
  std::vector<OpenclHeader> headers = {
#include <cuda_headers.inc>
  };
  headers.push_back({"heddle_default_device.cuh", "#pragma clang force_cuda_host_device begin\n"});
  // One of Clang's headers includes this one of the toolkit's, whose functions Heddle's header has.
  if (options.is_nvrtc) headers.push_back({"crt/sm_70_rt.hpp", ""});
  return headers;
}

/// `atomicAdd` and its kin are relaxed, and device-wide unless their names say otherwise. Clang's headers build them on
/// functions such as `__iAtomicAdd_block`, which come out sequentially consistent and system-wide.
void relax_atomics(llvm::Module& module) {
  constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
  for (llvm::Function& function : module) {
    llvm::StringRef name = function.getName();
    if (!name.consume_front("_ZL")) continue;
    name = name.drop_while(llvm::isDigit);
    if (!name.consume_front("__") || !name.drop_while(llvm::isLower).starts_with("Atomic")) continue;
    const char* const scope_name = name.contains("_block") ? "block" : name.contains("_system") ? "" : "device";
    const llvm::SyncScope::ID scope = module.getContext().getOrInsertSyncScopeID(scope_name);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
        update->setOrdering(relaxed);
        update->setSyncScopeID(scope);
      } else if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
        exchange->setSuccessOrdering(relaxed);
        exchange->setFailureOrdering(relaxed);
        exchange->setSyncScopeID(scope);
      }
    }
  }
}

/// Acts on the annotations of heddle_after.cuh. Each is {symbol, text, file, line, arguments}.
void apply_annotations(llvm::Module& module) {
  const llvm::GlobalVariable* annotations = module.getNamedGlobal("llvm.global.annotations");
  if (annotations == nullptr) return;
  for (const llvm::Use& entry : annotations->getInitializer()->operands()) {
    auto field = [&](unsigned index) { return llvm::cast<llvm::User>(entry)->getOperand(index)->stripPointerCasts(); };
    auto contents = [&](unsigned index) { return llvm::cast<llvm::GlobalVariable>(field(index))->getInitializer(); };
    const auto* characters = llvm::dyn_cast<llvm::ConstantDataArray>(contents(1));
    const llvm::StringRef text = characters != nullptr ? characters->getAsCString() : "";
    if (auto* global = llvm::dyn_cast<llvm::GlobalVariable>(field(0)); global != nullptr && text == "heddle.managed") {
      global->addAttribute("managed");
    }
    if (auto* kernel = llvm::dyn_cast<llvm::Function>(field(0)); kernel != nullptr && text == "heddle.maxnreg") {
      const llvm::APInt& count = contents(4)->getAggregateElement(0U)->getUniqueInteger();
      kernel->addFnAttr("nvvm.maxnreg", std::to_string(count.getZExtValue()));
    }
  }
}

/// `threadIdx` and its kin are empty objects that Clang's header only declares. Converting one to `dim3` takes its
/// address.
void define_index_objects(llvm::Module& module) {
  for (const char* const name : {"threadIdx", "blockIdx", "blockDim", "gridDim"}) {
    llvm::GlobalVariable* object = module.getNamedGlobal(name);
    if (object == nullptr || !object->isDeclaration()) continue;
    object->setInitializer(llvm::Constant::getNullValue(object->getValueType()));
    object->setLinkage(llvm::GlobalValue::InternalLinkage);
    object->setConstant(true);
  }
}

void restrict_parameters(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.hasKernelCallingConv()) continue;
    for (llvm::Argument& argument : function.args()) {
      if (argument.getType()->isPointerTy() && !argument.hasByValAttr()) argument.addAttr(llvm::Attribute::NoAlias);
    }
  }
}

/// Name expressions are compiled as the elements of an array after the source, which has this name.
constexpr std::string_view named_addresses = "__heddle_named_addresses";

std::string with_name_expressions(std::string_view source, const Words& expressions) {
  if (expressions.empty()) return std::string(source);
  return fmt::format("{}\n\n#line 1 \"<name expressions>\"\n__device__ const volatile void* {}[] = {{{}({})}};\n",
                     source, named_addresses, "(const volatile void*)",
                     fmt::join(expressions, "),\n(const volatile void*)("));
}

/// Gives the symbols in that array, and removes it.
Words take_lowered_names(llvm::Module& module, const Words& expressions) {
  Words names;
  llvm::GlobalVariable* const addresses = module.getNamedGlobal(named_addresses);
  for (const std::string& expression : expressions) {
    llvm::Constant* const address =
        addresses != nullptr ? addresses->getInitializer()->getAggregateElement(names.size()) : nullptr;
    auto* const symbol =
        address != nullptr ? llvm::dyn_cast<llvm::GlobalObject>(address->stripPointerCasts()) : nullptr;
    const auto* const function = llvm::dyn_cast_or_null<llvm::Function>(symbol);
    if (symbol == nullptr || symbol->isDeclaration() || (function != nullptr && !function->hasKernelCallingConv())) {
      throw InputError("<name expressions>",
                       fmt::format("'{}' is not the address of a kernel or a variable", expression));
    }
    if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(symbol)) {
      variable->setLinkage(llvm::GlobalValue::ExternalLinkage);
      variable->setExternallyInitialized(true);
    }
    names.push_back(symbol->getName().str());
  }
  if (addresses != nullptr) {
    addresses->replaceAllUsesWith(llvm::PoisonValue::get(addresses->getType()));
    addresses->eraseFromParent();
  }
  return names;
}

}  // namespace

Module read_cuda(std::string_view source, const std::string& path, const CudaOptions& options) {
  if (options.toolkit.empty() && !options.is_nvrtc) {
    throw UsageError(fmt::format("'{}' is CUDA, which needs the toolkit's headers and libdevice; {}, or try -x nvrtc",
                                 path, toolkit_advice));
  }
  const CudaFlags flags(options.flags);
  NvrtcProgram no_program;
  NvrtcProgram& program = options.program != nullptr ? *options.program : no_program;
  const std::string text = with_name_expressions(source, program.name_expressions);
  const std::vector<OpenclHeader> headers = headers_for(options);
  const ClangSetting& setting = options.setting;
  ClangJob job{.source = text,
               .name = path,
               .arguments = own_arguments(options, flags),
               .headers = headers,
               .named_headers = options.headers,
               .defaults_to_device = flags.defaults_to_device,
               .files = setting.files,
               .declared = setting.declared};
  job.prelude = find_prelude(job, flags.for_clang, setting);
  if (flags.defaults_to_device) job.arguments.insert(job.arguments.end(), {"-include", "heddle_default_device.cuh"});
  llvm::append_range(job.arguments, flags.for_clang);
  // With the host's headers, most of the time goes on what cannot be skipped.
  job.skips_bodies = options.is_nvrtc && !setting.checks_all && (!job.prelude || includes_files(source));
  llvm::LLVMContext context;
  std::string warnings;
  const std::unique_ptr<llvm::Module> module = generate_ir(job, context, warnings);
  setting.warn(warnings);

  program.lowered_names = take_lowered_names(*module, program.name_expressions);
  relax_atomics(*module);
  define_index_objects(*module);
  apply_annotations(*module);
  if (flags.is_fast) module->addModuleFlag(llvm::Module::Override, "nvvm-reflect-prec-sqrt", 0U);
  if (flags.restricts) restrict_parameters(*module);
  return import_llvm(
      *module,
      {.path = path, .libdevice = options.libdevice, .architecture = options.architecture, .files = setting.files});
}

}  // namespace heddle

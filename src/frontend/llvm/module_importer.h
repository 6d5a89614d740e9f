// The module's side of an import: which functions and variables are reached, and what they are called.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Module.h>

#include <deque>
#include <memory>

#include "frontend/llvm/builtins.h"
#include "frontend/llvm/import.h"
#include "frontend/llvm/libclc.h"
#include "frontend/llvm/signature.h"

namespace llvm {
class CallInst;
class DIFile;
}  // namespace llvm

namespace heddle {
struct InlinePtx;
}

namespace heddle::importer {

/// What a call to a function that is not an intrinsic becomes.
struct Callee {
  Builtin builtin;
  const llvm::Function* definition = nullptr;  ///< In the input or in libclc. Null if there is none, or for a built-in.
  FunctionId id;
  Convention convention = Convention::internal;
  PrototypeId prototype;  ///< Valid instead of `id` for an indirect call.
};

class ModuleImporter {
 public:
  ModuleImporter(llvm::Module& source, const ImportOptions& options) : source_(&source), options_(&options) {}

  Module run() &&;

  // A function or variable joins the module when it is first asked for. Its contents follow later.
  Callee callee(llvm::Function& function);
  /// libclc's function of that name, or its correction.
  Callee library_function(llvm::StringRef mangled_name);
  VariableId variable(const llvm::GlobalVariable& named);
  /// The function that a pointer to this one points at.
  FunctionId pointed_function(const llvm::Function& function);
  /// What an indirect call is taken to call.
  Callee prototype(const llvm::CallInst& call);
  /// The declaration of `print_function`.
  FunctionId printer();
  /// The stand-in of launch_packets.h.
  VariableId packet_variable();
  /// A variable in global memory that holds the text and a zero.
  VariableId text_variable(llvm::StringRef text);
  /// The string in a constant of the input. Nothing for any other variable.
  [[nodiscard]] std::optional<llvm::StringRef> text_in(VariableId variable) const;

  void check_intrinsic(llvm::Function& intrinsic);
  ValueList translate(Builder& builder, const InlinePtx& statement);

  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const llvm::Module& source() const { return *source_; }
  [[nodiscard]] const ImportOptions& options() const { return *options_; }
  PartTypes& part_types() { return part_types_; }
  uint16_t file_index(const llvm::DIFile* file);

 private:
  struct PendingFunction {
    llvm::Function* source;
    FunctionId id;
    Convention convention;
  };

  void add_roots();
  void import_pending_variables();
  Callee libclc_function(llvm::StringRef mangled_name);
  Callee libdevice_function(llvm::StringRef name);
  Callee runtime_function(const llvm::Function& function);
  llvm::Function& declare(llvm::FunctionType* type, const llvm::AttributeList& attributes);
  FunctionId add_function(llvm::Function& function, Convention convention);
  void import_body(const PendingFunction& pending);
  Location location_of(const llvm::Function& function);
  std::string internal_name(const llvm::GlobalValue& symbol);
  std::string free_name(const std::string& base, const llvm::GlobalValue* symbol);

  void import_initial_value(const llvm::GlobalVariable& global, VariableId id);
  void write_constant(Variable& variable, uint64_t position, const llvm::Constant* constant);
  void write_address(Variable& variable, uint64_t position, const llvm::Constant* pointer);

  llvm::Module* source_;
  const ImportOptions* options_;
  Libclc libclc_;
  std::unique_ptr<llvm::Module> corrections_;
  std::unique_ptr<llvm::Module> libdevice_;
  Module module_;
  PartTypes part_types_;
  llvm::DenseMap<const llvm::Function*, Callee> callees_;
  llvm::DenseMap<const llvm::Function*, FunctionId> wrappers_;
  llvm::DenseMap<const llvm::GlobalVariable*, VariableId> variables_;
  llvm::DenseMap<const llvm::DIFile*, uint16_t> files_;
  llvm::SmallPtrSet<const llvm::Function*, 4> checked_intrinsics_;
  llvm::StringSet<> names_;
  llvm::StringMap<VariableId> texts_;
  FunctionId printer_;
  VariableId packets_;
  std::deque<PendingFunction> pending_functions_;
  std::deque<const llvm::GlobalVariable*> pending_variables_;
};

}  // namespace heddle::importer

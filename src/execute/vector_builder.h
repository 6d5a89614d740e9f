// Makes the vector steps of a kernel while its ordinary steps are emitted.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "execute/code.h"

namespace heddle::execute {

struct CodeBuilder;

/// Does nothing if the code has no vector handlers.
class VectorBuilder {
 public:
  explicit VectorBuilder(CodeBuilder& builder);

  /// Translates the ordinary step that was emitted last.
  void add_step();
  /// The same for a plain load or store. `survey` and `base` are the parts of its address that are not constant.
  void add_access(Register survey, Register base);
  /// Says how often the last step's result is used. If only later steps that take it as it is passed along use it, it
  /// is never written.
  void note_uses(uint32_t count);
  /// Gives all the lanes of a register their value, if it is uniform. Whatever an ordinary step reads needs this.
  void spread(Register place, Bank bank);

  /// A survey of a register that lasts until this step is reached again.
  Register add_lasting_survey(Register place);
  /// A survey for the next step, of a register or of `no_register`.
  Register survey(Register place);
  /// Resolves jumps, once the ordinary steps have their targets.
  void finish();

 private:
  /// The result that is being passed along.
  struct Previous {
    Register place = no_register;
    uint32_t step = 0;
    std::optional<VectorForm> form;  ///< That of its step, unless it is a load.
    uint32_t uses_left = UINT32_MAX;
  };
  /// A pure op, with the operands that its vector step takes.
  struct Lanewise {
    VectorForm form;
    VectorStep step;
  };
  struct RecentSurvey {
    Register place = no_register;
    Register surveyed = no_register;
  };

  void emit(VectorStep step);
  void end_step();
  void note_written(Register place);
  void forget();
  [[nodiscard]] Sink sink_for(Register place) const;
  [[nodiscard]] std::optional<uint64_t> constant_in(Register place) const;
  bool add_pure(const Step& step);
  bool simplify(const Form& form, Lanewise& lanewise);
  bool take_constant(Lanewise& lanewise) const;
  [[nodiscard]] Lanewise best_variant(const Lanewise& plain) const;
  void add_lanewise(const Lanewise& plain);
  void take_previous();

  CodeBuilder& builder_;
  VectorCode& code_;
  Previous previous_;
  absl::flat_hash_set<Register> spread_;
  std::array<RecentSurvey, 4> recent_surveys_;
  size_t survey_count_ = 0;
  Register zero_survey_ = no_register;
  std::vector<uint32_t> jumps_;
};

}  // namespace heddle::execute

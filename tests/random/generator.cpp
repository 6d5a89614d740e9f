// Every function keeps a hash `h` of values along its way, so that most of what it computes reaches the output.
//
// A thread writes only its own rows of global and local memory, but for atomics whose order cannot matter and for
// exchanges between two barriers, which occur only where control is uniform.

#include "random/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "random/idioms.h"
#include "random/optimiser_idioms.h"
#include "random/source_writer.h"

namespace heddle::test {
namespace {

constexpr unsigned row_size = 8;
constexpr unsigned input_size = 64;
/// Roughly the most statements that one call of a function executes.
constexpr unsigned largest_cost = 1000;
/// In bytes. From here on, a kernel that is not to be large opens no more blocks.
constexpr size_t modest_size = 4000;

struct Helper {
  std::string name;
  std::vector<Integer> scalars;
  std::vector<std::string_view> pointers;  ///< Their address spaces.
  bool takes_struct = false;
  bool takes_struct_pointer = false;
  bool returns_struct = false;
  unsigned cost = 0;
  bool is_called = false;
};

class Generator : public SourceWriter {
 public:
  using SourceWriter::SourceWriter;

  std::string module() {
    line("#pragma OPENCL FP_CONTRACT OFF");
    define_struct();
    for (unsigned count = dice_.below(is_large_ ? 3 : 2); count > 0; --count) declare_array("constant");
    for (const ArrayName& table : names_.arrays) global_names_.push_back(table.text);
    for (unsigned count = dice_.below(is_large_ ? 4 : 2); count > 0; --count) define_helper();
    define_kernel();
    return text_;
  }

  [[nodiscard]] const std::vector<std::string>& global_names() const { return global_names_; }

 private:
  /// Writes what `fill` does one level in, and forgets what it declares.
  template <typename Filler>
  void nested(const Filler& fill) {
    const Names names = names_;
    const Surroundings outside = here_;
    ++here_.indent;
    fill();
    names_ = names;
    here_ = outside;
  }

  void block(unsigned most, bool is_uniform = false) {
    nested([&] {
      here_.is_uniform = is_uniform;
      statements(dice_.between(1, most));
    });
  }

  /// Each kernel favours a few kinds of statement, which then meet each other more often than they would by chance.
  void statements(unsigned count) {
    using Writer = void (Generator::*)();
    static constexpr auto simple = std::to_array<Writer>(
        {&Generator::assign, &Generator::assign, &Generator::assign_element, &Generator::assign_element,
         &Generator::hash, &Generator::declare, &Generator::assign_vector, &Generator::copy_struct, &Generator::call,
         &Generator::leave, &Generator::communicate, &Generator::walk_pointer, &Generator::swap, &Generator::idiom,
         &Generator::idiom, &Generator::optimiser_idiom, &Generator::optimiser_idiom, &Generator::assign_real});
    static constexpr auto compound =
        std::to_array<Writer>({&Generator::choose, &Generator::choose, &Generator::loop, &Generator::loop,
                               &Generator::select_case, &Generator::tangle});
    for (; count > 0; --count) {
      cost_ += here_.repeats;
      const bool has_room = here_.indent < 5 && cost_ < largest_cost && (is_large_ || text_.size() < modest_size);
      const bool nests = has_room && dice_.percent(50 - 7 * here_.indent);
      const uint64_t kind = dice_.percent(50) ? dice_.pick(favourites_) : dice_.bits();
      (this->*(nests ? compound[kind % compound.size()] : simple[kind % simple.size()]))();
    }
  }

  // Simple statements.

  const ScalarName& writable_scalar() {
    for (;;) {
      if (const ScalarName& scalar = dice_.pick(names_.scalars); scalar.is_writable) return scalar;
    }
  }

  void assign_to(const std::string& place, Integer type) {
    const bool wraps = !type.is_signed && type.width >= 32;
    const std::string_view op = dice_.pick(std::to_array<std::string_view>({"=", "=", "^=", wraps ? "+=" : "="}));
    line("{} {} {};", place, op, value(type));
  }

  void assign() {
    const ScalarName& scalar = writable_scalar();
    assign_to(scalar.text, scalar.type);
  }

  void assign_real() {
    if (names_.reals.empty()) declare_real();
    const RealName& name = dice_.pick(names_.reals);
    const std::string_view op = dice_.pick(std::array{"=", "+=", "*="});
    line("{} {} {};", name.text, op, real(name.width));
  }

  /// Sometimes to neighbouring elements, which may be merged.
  void assign_element() {
    if (names_.arrays.empty()) return;
    const ArrayName& array = dice_.pick(names_.arrays);
    if (!array.is_writable) return;
    if (dice_.percent(80)) {
      assign_to(expressions_.element(array, 2), array.type);
      return;
    }
    for (unsigned index = 0; index < std::min(array.size, 4U); ++index)
      assign_to(fmt::format("{}[{}]", array.text, index), array.type);
  }

  void swap() {
    const ScalarName& first = writable_scalar();
    const ScalarName& second = writable_scalar();
    line("{{ {0} t = {1}; ulong r = {2}; {1} = r; {2} = t; }}", first.type.name(), first.text, second.text);
  }

  void hash_in(const std::string& number) { line("h = (h ^ h >> 29) * 0x100000001b3ul + {};", number); }
  void hash() { hash_in(any_value()); }

  void assign_vector() {
    if (names_.vectors.empty()) return;
    const VectorName& vector = dice_.pick(names_.vectors);
    line("{} = {};", vector.text, expressions_.vector(vector.type, vector.size, 2));
    const std::string place = pointer_into(any_space());
    if (!place.empty() && vector.size <= pointer_reach)
      line("vstore{0}(convert_uint{0}({1}), 0, {2});", vector.size, vector.text, place);
  }

  void copy_struct() {
    if (names_.structs.empty()) return;
    const std::array parts = {dice_.pick(names_.structs), condition(), dice_.pick(names_.structs),
                              dice_.pick(names_.structs)};
    line("{} = {} ? {} : {};", parts[0], dice_.percent(50) ? "1" : parts[1], parts[2], parts[3]);
  }

  void walk_pointer() {
    const std::string_view space = any_space();
    const std::string start = pointer_into(space);
    if (start.empty()) return;
    const std::string count = expressions_.index(pointer_reach + 1, 1);
    line("for ({} uint *q = {}, *end = q + ({}); q {} end; q++) {{ uint t = {}; h += *q; *q = t; }}", space, start,
         count, dice_.pick(std::array{"<", "!="}), value(uint_type));
  }

  void idiom() { write_pattern(is_in_kernel_ && dice_.percent(30) ? dice_.pick(kernel_idioms) : dice_.pick(idioms)); }

  void optimiser_idiom() {
    const bool uses_kernel = is_in_kernel_ && dice_.percent(12);
    write_pattern(uses_kernel ? dice_.pick(optimiser_kernel_idioms) : dice_.pick(optimiser_idioms));
  }

  void write_pattern(std::string_view pattern) {
    const std::string_view space = any_space();
    if (pointer_into(space).empty() && pattern.find('#') != std::string_view::npos) return;
    std::string text;
    const Integer type = expressions_.any_type();
    for (const char letter : expressions_.expand(pattern, type, dice_.below(2))) {
      text += letter == '@'   ? std::string(space)
              : letter == '#' ? "(" + pointer_into(space) + ")"
                              : std::string(1, letter);
    }
    line("{{ {} }}", text);
  }

  void call() {
    if (!helpers_.empty()) call_helper(helpers_[dice_.below(helpers_.size())]);
  }

  void call_helper(Helper& helper) {
    const bool needs_struct = helper.takes_struct || helper.takes_struct_pointer || helper.returns_struct;
    if (cost_ + here_.repeats * helper.cost > 2 * largest_cost) return;
    cost_ += here_.repeats * helper.cost;
    if (needs_struct && names_.structs.empty()) declare_struct();
    std::vector<std::string> arguments;
    arguments.reserve(helper.scalars.size());
    for (const Integer type : helper.scalars)
      arguments.push_back(dice_.percent(25) ? expressions_.constant(type) : value(type));
    for (const std::string_view space : helper.pointers) {
      if (space == "private" && pointer_into(space).empty()) declare_struct();
      if (arguments.emplace_back(pointer_into(space)).empty()) return;
    }
    if (helper.takes_struct) arguments.push_back(dice_.pick(names_.structs));
    if (helper.takes_struct_pointer) arguments.push_back("&" + dice_.pick(names_.structs));
    const std::string text = fmt::format("{}({})", helper.name, fmt::join(arguments, ", "));
    helper.is_called = true;
    if (helper.returns_struct) {
      line("{} = {};", dice_.pick(names_.structs), text);
    } else {
      hash_in(text);
    }
  }

  void leave() {
    if (here_.may_break && dice_.percent(75)) {
      const std::string when = condition();
      line("if {} {};", when, dice_.percent(50) ? "break" : "continue");
    } else if (!here_.early_exit.empty() && here_.indent > 1) {
      line("if {} {}", condition(), here_.early_exit);
    }
  }

  void communicate() {
    if (is_in_kernel_) write_pattern(has_barriers_ && here_.is_uniform ? dice_.pick(exchanges) : dice_.pick(tallies));
  }

  // Compound statements.

  void choose() {
    const bool is_uniform = here_.is_uniform && dice_.percent(25);
    line("if {} {{", is_uniform ? fmt::format("((n ^ get_group_id(0)) >> {} & 1)", dice_.below(3)) : condition());
    block(3, is_uniform);
    if (dice_.percent(50)) {
      line("}} else {{");
      block(3, is_uniform);
    }
    line("}}");
  }

  void loop() {
    const unsigned most = here_.repeats > 40 ? 2 : dice_.pick(std::array{1U, 2U, 3U, 4U, 4U, 5U, 8U, 16U});
    const bool is_uniform = here_.is_uniform && dice_.percent(40);
    std::string bound = std::to_string(most);
    if (dice_.percent(45)) bound = fmt::format("(int)({} % {})", is_uniform ? "(uint)n" : value(uint_type), most + 1);
    const std::string counter = fresh("i");
    const auto hint = dice_.pick(
        std::array{"", "", "", "", "", "_Pragma(\"unroll\") ", "_Pragma(\"unroll 2\") ", "_Pragma(\"nounroll\") "});
    const unsigned shape = dice_.below(6);
    const std::array<std::string, 6> heads = {
        "for (int {0} = 0; {0} < {1}; {0}++) {{", "for (int {0} = 0, e{0} = {1}; {0} != e{0}; ++{0}) {{",
        "for (int {0} = {1}; {0} > 0; {0}--) {{", "for (int {0} = 1; {0} <= {1}; {0} += 2) {{",
        "for (int {0} = {1}; {0}-- > 0;) {{",     "for (int {0} = 0, g{0} = 1; g{0}; g{0} = ++{0} < {1}) {{"};
    line("{}{}", hint, fmt::format(fmt::runtime(heads[shape]), counter, bound));
    nested([&] {
      here_.repeats *= most;
      here_.may_break = !is_uniform;
      here_.is_uniform = is_uniform;
      names_.counters.push_back(counter);
      names_.scalars.push_back({counter, {32, true}, false});
      statements(dice_.between(1, 4));
    });
    line("}}");
  }

  void select_case() {
    const unsigned spacing = dice_.pick(std::array{1U, 1U, 3U});
    const unsigned cases = dice_.between(2, 5);
    line("switch ({}) {{", expressions_.index(spacing * cases + 1, 2));
    for (unsigned number = 0; number < cases; ++number) {
      line("{}: {{", number == 1 && dice_.percent(50) ? "default" : fmt::format("case {}", number * spacing));
      block(2);
      line("}}{}", dice_.percent(70) ? " break;" : "");
    }
    line("}}");
  }

  /// Labelled blocks that jump among themselves while their fuel lasts. Entering at several makes loops irreducible.
  void tangle() {
    // PoCL 3.1 crashes on such jumps in a function with a barrier. The kernel's helpers may still have them.
    if (is_in_kernel_ && has_barriers_) {
      loop();
      return;
    }
    const std::string stem = fresh("L");
    const unsigned labels = dice_.between(2, 4);
    const unsigned fuel = dice_.between(1, 4);
    const auto jump = [&] {
      const std::string when = condition();
      line("if ({0} && fuel{1}-- > 0) goto {1}_{2};", when, stem, dice_.below(labels));
    };
    line("int fuel{} = {};", stem, fuel);
    jump();
    const unsigned repeats = std::exchange(here_.repeats, here_.repeats * fuel);
    for (unsigned label = 0; label < labels; ++label) {
      line("{}_{}: {{", stem, label);
      nested([&] {
        here_.is_uniform = false;
        statements(dice_.between(1, 2));
        jump();
      });
      line("}}");
    }
    here_.repeats = repeats;
  }

  // Functions.

  void open_body() {
    cost_ = 0;
    line("ulong h = 1;");
    for (unsigned scalars = dice_.between(1, is_large_ ? 4 : 2); scalars > 0; --scalars) declare_scalar();
    for (unsigned others = dice_.below(is_large_ ? 4 : 3); others > 0; --others) declare();
  }

  void close_body() {
    for (const RealName& name : names_.reals)
      hash_in(fmt::format("as_ulong(fmax((double){}, (double)-INFINITY))", name.text));
    for (const ScalarName& scalar : names_.scalars) {
      if (scalar.is_writable && dice_.percent(70)) hash_in(scalar.text);
    }
    for (const ArrayName& array : names_.arrays) {
      if (array.is_writable && dice_.percent(70)) hash_in(expressions_.element(array, 1));
    }
  }

  /// Adds random parameters to a helper and to the names, and returns their declarations.
  std::vector<std::string> add_parameters(Helper& helper) {
    std::vector<std::string> declarations;
    for (unsigned count = dice_.between(1, 3); count > 0; --count) {
      const ScalarName& scalar = names_.scalars.emplace_back(ScalarName{fresh("x"), expressions_.any_type()});
      helper.scalars.push_back(scalar.type);
      declarations.push_back(scalar.type.name() + " " + scalar.text);
    }
    const std::string_view space = any_space();
    for (unsigned count = dice_.below(3); count > 0; --count) {
      const ArrayName& array = names_.arrays.emplace_back(ArrayName{fresh("p"), uint_type, pointer_reach, space});
      helper.pointers.push_back(space);
      declarations.push_back(fmt::format("{} uint *{}", space, array.text));
    }
    helper.takes_struct = dice_.percent(25);
    helper.takes_struct_pointer = dice_.percent(25);
    helper.returns_struct = helper.takes_struct && dice_.percent(50);
    if (helper.takes_struct) {
      declarations.emplace_back("S given");
      name_struct("given");
    }
    if (helper.takes_struct_pointer) {
      declarations.emplace_back("S *pointed");
      name_struct("(*pointed)");
    }
    return declarations;
  }

  void define_helper() {
    const Names outside = names_;
    Helper helper{fresh("f")};
    const std::vector<std::string> parameters = add_parameters(helper);
    line("{}{} {}({}) {{",
         dice_.pick(
             std::array{"", "static ", "static ", "__attribute__((noinline)) ", "__attribute__((noinline)) static "}),
         helper.returns_struct ? "S" : "ulong", helper.name, fmt::join(parameters, ", "));
    const std::string_view exit = helper.returns_struct ? "{ given.d[0] = h; return given; }" : "return h;";
    nested([&] {
      here_.early_exit = exit;
      open_body();
      statements(dice_.between(1, is_large_ ? 5 : 3));
      close_body();
    });
    line("{} }}", exit);
    helper.cost = cost_;
    helpers_.push_back(helper);
    global_names_.push_back(helper.name);
    names_ = outside;
  }

  void name_thread_values() {
    names_.scalars.insert(names_.scalars.end(), {{"id", {64, false}, false}, {"lane", uint_type, false}});
    names_.arrays.insert(names_.arrays.end(),
                         {{"row", uint_type, row_size, "global"}, {"near", uint_type, row_size, "local"}});
  }

  /// Some kernels start with only values that all of a block's threads share, since few would stay so by chance.
  void kernel_body() {
    const bool starts_uniform = dice_.percent(25);
    line("uint x = in[{0} % {1}]; long y = wide[{0} % {1}];", starts_uniform ? "get_group_id(0)" : "id", input_size);
    line("global uint *row = rows + id * {};", row_size);
    line("{1} local uint *near = tile + lane * {0}; for (int i = 0; i < {0}; i++) near[i] = row[i] ^ i;", row_size,
         tile_declaration);
    line("global uint4 *quad = quads + id; global S *record = records + id;");
    names_.scalars = {{"n", {32, true}, false}, {"big", {64, false}, false}, {"x", uint_type}, {"y", {64, true}}};
    names_.arrays.insert(names_.arrays.end(), {{"in", uint_type, input_size, "global", false},
                                               {"wide", {64, true}, input_size, "global", false}});
    here_.is_uniform = has_barriers_ || dice_.percent(40);
    if (!here_.is_uniform) here_.early_exit = "{ out[id] = h; return; }";
    if (!starts_uniform) name_thread_values();
    open_body();
    statements(dice_.between(2, is_large_ ? 6 : 3));
    if (starts_uniform) name_thread_values();
    if (has_barriers_) communicate();
    statements(dice_.between(2, is_large_ ? 6 : 3));
    for (Helper& helper : helpers_) {
      if (!helper.is_called) call_helper(helper);
    }
    close_body();
  }

  void define_kernel() {
    line(
        "{1}global ulong *{0}out, global uint *{0}rows, global const uint *{0}in, global const long *{0}wide, "
        "global uint *totals, int n, ulong big, global uint4 *{0}quads, global S *records, S given) {{",
        dice_.percent(50) ? "restrict " : "", kernel_opening);
    line("size_t id = get_global_id(0); uint lane = get_local_id(0);");
    is_in_kernel_ = true;
    nested([&] { kernel_body(); });
    line("out[id] = h; }}");
  }

  std::array<uint64_t, 3> favourites_ = {dice_.bits(), dice_.bits(), dice_.bits()};
  std::vector<Helper> helpers_;
  std::vector<std::string> global_names_ = {"S", "test"};
  bool has_barriers_ = dice_.percent(6);  ///< These cost PoCL several times as much as others.
  unsigned cost_ = 0;
  bool is_in_kernel_ = false;
};

template <typename Element>
Buffer random_buffer(Dice& dice, size_t count) {
  return {.initial = to_bytes(generate<Element>(count, [&](size_t) { return dice.interesting(8 * sizeof(Element)); })),
          .element_size = sizeof(Element)};
}

}  // namespace

RandomKernel random_kernel(uint64_t seed) {
  constexpr unsigned threads = grid_size * block_size;
  Dice dice(seed);
  Generator generator(dice);
  return {generator.module(),
          generator.global_names(),
          {random_buffer<uint64_t>(dice, threads), random_buffer<uint32_t>(dice, threads * row_size),
           random_buffer<uint32_t>(dice, input_size), random_buffer<uint64_t>(dice, input_size),
           random_buffer<uint32_t>(dice, 8), static_cast<int32_t>(dice.interesting(32)), dice.interesting(64),
           random_buffer<uint32_t>(dice, 4 * threads), random_buffer<uint8_t>(dice, threads * generator.struct_size()),
           execute::Argument(execute::Aggregate{random_buffer<uint8_t>(dice, generator.struct_size()).initial})}};
}

}  // namespace heddle::test

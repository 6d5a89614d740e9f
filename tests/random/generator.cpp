// Every function keeps a hash `h` of values along its way, so that most of what it computes reaches the output.
//
// A thread writes only its own rows of global and local memory, but for atomics whose order cannot matter and for
// exchanges between two barriers, which occur only where control is uniform.

#include "random/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "random/idioms.h"
#include "random/source_writer.h"

namespace heddle::test {
namespace {

constexpr unsigned block_size = 40;  // A whole warp and a part of one.
constexpr unsigned grid_size = 2;
constexpr unsigned row_size = 8;
constexpr unsigned input_size = 64;
/// Roughly the most statements that one call of a function executes.
constexpr unsigned largest_cost = 3000;

struct Helper {
  std::string name;
  std::vector<Integer> scalars;
  std::vector<std::string_view> pointers;  ///< Their address spaces.
  bool takes_struct = false;
  bool takes_struct_pointer = false;
  bool returns_struct = false;
  unsigned cost = 0;
};

class Generator : public SourceWriter {
 public:
  using SourceWriter::SourceWriter;

  std::string module() {
    line("#pragma OPENCL FP_CONTRACT OFF");
    define_struct();
    for (unsigned count = dice_.below(3); count > 0; --count) declare_array("constant");
    for (unsigned count = dice_.below(4); count > 0; --count) define_helper();
    define_kernel();
    return text_;
  }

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

  void block(unsigned most = 3) {
    nested([&] {
      here_.is_uniform = false;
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
         &Generator::idiom});
    static constexpr auto compound =
        std::to_array<Writer>({&Generator::choose, &Generator::choose, &Generator::loop, &Generator::loop,
                               &Generator::select_case, &Generator::tangle});
    for (; count > 0; --count) {
      cost_ += here_.repeats;
      const bool nests = here_.indent < 5 && cost_ < largest_cost && dice_.percent(45 - 7 * here_.indent);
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

  void idiom() {
    const std::string_view pattern =
        is_in_kernel_ && dice_.percent(30) ? dice_.pick(kernel_idioms) : dice_.pick(idioms);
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
    if (helpers_.empty()) return;
    const Helper& helper = dice_.pick(helpers_);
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
    if (!is_in_kernel_) return;
    if (!here_.is_uniform) {
      const std::string operand = value(uint_type);
      line("atomic_{}, {});", dice_.pick(std::array{"add(&totals[0]", "xor(&totals[1]", "max(&totals[2]"}), operand);
      return;
    }
    const std::array parts = {value(uint_type), expressions_.index(block_size * row_size, 2), writable_scalar().text};
    line("near[{}] = {}; barrier(CLK_LOCAL_MEM_FENCE); {{ uint t = tile[{}]; barrier(CLK_LOCAL_MEM_FENCE); {} = t; }}",
         dice_.below(row_size), parts[0], parts[1], parts[2]);
  }

  // Compound statements.

  void choose() {
    line("if {} {{", condition());
    block();
    if (dice_.percent(50)) {
      line("}} else {{");
      block();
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

  void body(unsigned count) {
    cost_ = 0;
    line("ulong h = 1;");
    for (unsigned scalars = dice_.between(2, 4); scalars > 0; --scalars) declare_scalar();
    for (unsigned others = dice_.below(4); others > 0; --others) declare();
    statements(count);
    for (const ScalarName& scalar : names_.scalars) {
      if (scalar.is_writable && dice_.percent(70)) hash_in(scalar.text);
    }
    for (const ArrayName& array : names_.arrays) {
      if (array.is_writable) hash_in(expressions_.element(array, 1));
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
      body(dice_.between(1, 5));
    });
    line("{} }}", exit);
    helper.cost = cost_;
    helpers_.push_back(helper);
    names_ = outside;
  }

  void define_kernel() {
    const std::string_view qualifier = dice_.percent(50) ? "restrict " : "";
    line(
        "kernel void test(global ulong *{0}out, global uint *{0}rows, global const uint *{0}in, "
        "global const long *{0}wide, global uint *totals, int n, ulong big, "
        "global uint4 *{0}quads, global S *records, S given) {{",
        qualifier);
    line("local uint tile[{}];", block_size * row_size);
    line("size_t id = get_global_id(0); uint lane = get_local_id(0), x = in[id % {0}]; long y = wide[id % {0}];",
         input_size);
    line("global uint *row = rows + id * {0}; local uint *near = tile + lane * {0};", row_size);
    line("global uint4 *quad = quads + id; global S *record = records + id;");
    line("for (int i = 0; i < {}; i++) near[i] = row[i] ^ i;", row_size);
    names_.scalars = {{"id", {64, false}, false},  {"lane", uint_type, false}, {"n", {32, true}, false},
                      {"big", {64, false}, false}, {"x", uint_type},           {"y", {64, true}}};
    names_.arrays.insert(names_.arrays.end(), {{"row", uint_type, row_size, "global"},
                                               {"near", uint_type, row_size, "local"},
                                               {"in", uint_type, input_size, "global", false},
                                               {"wide", {64, true}, input_size, "global", false}});
    is_in_kernel_ = true;
    nested([&] {
      here_.is_uniform = dice_.percent(60);
      if (!here_.is_uniform) here_.early_exit = "{ out[id] = h; return; }";
      body(dice_.between(3, 12));
    });
    line("out[id] = h; }}");
  }

  std::array<uint64_t, 3> favourites_ = {dice_.bits(), dice_.bits(), dice_.bits()};
  std::vector<Helper> helpers_;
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
          {.grid = {grid_size}, .block = {block_size}, .instruction_limit = 20'000'000},
          {random_buffer<uint64_t>(dice, threads), random_buffer<uint32_t>(dice, threads * row_size),
           random_buffer<uint32_t>(dice, input_size), random_buffer<uint64_t>(dice, input_size),
           random_buffer<uint32_t>(dice, 3), static_cast<int32_t>(dice.interesting(32)), dice.interesting(64),
           random_buffer<uint32_t>(dice, 4 * threads), random_buffer<uint8_t>(dice, threads * generator.struct_size()),
           execute::Argument(execute::Aggregate{random_buffer<uint8_t>(dice, generator.struct_size()).initial})}};
}

}  // namespace heddle::test

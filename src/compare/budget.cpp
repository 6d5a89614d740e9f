#include "compare/budget.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include "support/error.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

class BudgetReader {
 public:
  explicit BudgetReader(const std::string& path) : path_(path) {}

  [[nodiscard]] Budget read(const toml::table& document) const {
    Budget budget;
    for (const auto& [key, node] : document) {
      if (key != "kernel") {
        fail(key.source(), fmt::format("unknown key '{}'; a budget has only [[kernel]] tables", key.str()));
      }
      if (!node.is_array_of_tables()) fail(key.source(), "write each rule as a [[kernel]] table, with two brackets");
      for (const toml::node& rule : *node.as_array()) budget.push_back(read_rule(*rule.as_table()));
    }
    if (budget.empty()) throw InputError(path_, "the budget has no [[kernel]] table");
    return budget;
  }

  [[noreturn]] void fail(const toml::source_region& where, std::string_view message) const {
    throw InputError(format_position(path_, where.begin.line, where.begin.column), message);
  }

 private:
  [[nodiscard]] BudgetRule read_rule(const toml::table& table) const {
    BudgetRule rule = {.position = {path_, table.source().begin.line, table.source().begin.column}};
    for (const auto& [key, node] : table) read_key(key, node, rule);
    if (rule.pattern.empty()) fail(table.source(), "the rule needs a pattern, such as pattern = \"*\"");
    if (rule.limits == Figures() && !rule.block && !rule.dynamic_shared_bytes) {
      fail(table.source(), "the rule sets no limit");
    }
    return rule;
  }

  void read_key(const toml::key& key, const toml::node& node, BudgetRule& rule) const {
    constexpr int64_t largest_block = 1024;
    if (key == "pattern") {
      rule.pattern = text(key, node);
    } else if (key == "target") {
      rule.target = text(key, node);
    } else if (key == "block") {
      rule.block = whole_number(key, node, 1, largest_block);
    } else if (key == "dynamic_shared_bytes") {
      rule.dynamic_shared_bytes = whole_number(key, node);
    } else {
      const Figure figure = figure_named(key);
      rule.limits[figure] = figure == Figure::occupancy ? fraction(node) : whole_number(key, node);
    }
  }

  [[nodiscard]] Figure figure_named(const toml::key& key) const {
    std::string keys;
    for (const FigureDescription& each : figure_descriptions) {
      if (each.key == key.str()) return each.figure;
      keys += fmt::format("{}, ", each.key);
    }
    fail(key.source(), fmt::format("unknown key '{}'; a rule has pattern, target, {}block and dynamic_shared_bytes",
                                   key.str(), keys));
  }

  [[nodiscard]] std::string text(const toml::key& key, const toml::node& node) const {
    const std::string value = node.value_exact<std::string>().value_or("");
    if (value.empty()) fail(node.source(), fmt::format("'{}' needs a string that is not empty", key.str()));
    return value;
  }

  [[nodiscard]] uint32_t whole_number(const toml::key& key, const toml::node& node, int64_t least = 0,
                                      int64_t most = UINT32_MAX) const {
    const int64_t value = node.value_exact<int64_t>().value_or(-1);
    if (value < least || value > most) {
      fail(node.source(), fmt::format("'{}' needs a whole number from {} to {}", key.str(), least, most));
    }
    return static_cast<uint32_t>(value);
  }

  [[nodiscard]] double fraction(const toml::node& node) const {
    const double value = node.is_number() ? node.value_or(-1.0) : -1.0;
    if (value >= 0 && value <= 1) return value;
    fail(node.source(), "'occupancy' needs a number from 0 to 1, such as 0.5 for 50%");
  }

  const std::string& path_;
};

}  // namespace

Budget read_budget(std::string_view text, const std::string& path) {
  const BudgetReader reader(path);
  try {
    return reader.read(toml::parse(as_utf8(text)));
  } catch (const toml::parse_error& error) {
    reader.fail(error.source(), error.description());
  }
}

}  // namespace heddle

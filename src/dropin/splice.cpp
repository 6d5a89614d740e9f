// A replaced kernel moves to the end of the module: what has been inlined into it may use symbols that are declared
// after its old place.
#include "dropin/splice.h"

#include <algorithm>

#include "backend/nvptx/symbols.h"
#include "frontend/ptx/lexer.h"

namespace heddle::dropin {
namespace {

constexpr const char* generated_path = "<generated PTX>";

/// Leaves out registers, which are most of them.
template <typename Visitor>
void for_each_word(std::string_view text, const Visitor& visit) {
  const std::string path = generated_path;
  for (ptx::Lexer lexer(text, path); lexer.peek().kind != ptx::TokenKind::end;) {
    const ptx::Token token = lexer.take();
    if (token.kind == ptx::TokenKind::word && !token.text.starts_with('%')) visit(token.text);
  }
}

std::string path_of(const Item& file) {
  std::string path;
  for (const std::string_view quoted : file.words) {
    if (!path.empty()) path += '/';
    path += quoted.substr(1, quoted.size() - 2);
  }
  return path;
}

/// Copies a text, but for the parts that are replaced, in order.
class Patcher {
 public:
  Patcher(std::string_view source, std::string& text) : rest_(source), text_(text) {}

  void replace(std::string_view part, std::string_view replacement) {
    const size_t position = part.data() - rest_.data();
    text_.append(rest_.substr(0, position)).append(replacement);
    rest_.remove_prefix(position + part.size());
  }
  void finish() { text_.append(rest_.substr(0, rest_.find('\0'))); }

 private:
  std::string_view rest_;
  std::string& text_;
};

/// The original's header, with the names that Heddle's body uses for the parameters.
void write_header(const Item& kernel, std::string& text) {
  Patcher header(kernel.text.substr(0, kernel.text.size() - kernel.body.size()), text);
  for (size_t position = 0; position < kernel.words.size(); ++position) {
    header.replace(kernel.words[position], std::string(nvptx::prefix::parameter) + std::to_string(position));
  }
  header.finish();
}

}  // namespace

Splicer::Splicer(std::string_view original, std::span<const Item> outline, std::string_view optimised)
    : original_(original), outline_(outline), optimised_(outline_of(optimised, generated_path)) {
  absl::flat_hash_map<std::string, std::string_view> numbers_by_path;
  for (const Item& item : outline_) {
    if (item.kind == Item::Kind::file) numbers_by_path.emplace(path_of(item), item.name);
    if (item.kind == Item::Kind::kernel) mentions_[item.name] = 0;
  }
  for (const Item& item : optimised_) {
    if (item.kind == Item::Kind::kernel) bodies_[item.name] = item.body;
    if (item.kind == Item::Kind::variable && !item.has_linkage) own_variables_[item.name] = item.text;
    if (item.kind != Item::Kind::file) continue;
    const auto found = numbers_by_path.find(path_of(item));
    if (found != numbers_by_path.end()) file_numbers_[item.name] = found->second;
  }
  for_each_word(original, [&](std::string_view word) {
    if (const auto found = mentions_.find(word); found != mentions_.end()) ++found->second;
  });
}

std::string Splicer::splice(const Names& kernels) const {
  std::string text;
  Patcher module(original_, text);
  std::string storage;
  for (const Item& item : outline_) module.replace(item.text, replacement_for(item, kernels, storage));
  module.finish();

  text += "\n// Optimised by Heddle\n";
  Names written_tables;
  for (const Item& item : outline_) {
    if (item.kind == Item::Kind::kernel && kernels.contains(item.name)) write_kernel(item, written_tables, text);
  }
  return text;
}

std::string_view Splicer::replacement_for(const Item& item, const Names& kernels, std::string& storage) const {
  switch (item.kind) {
    case Item::Kind::version: {
      // Both numbers have one digit on each side of the point.
      const Item& needed = optimised_.front();
      return needed.name > item.name ? needed.text : item.text;
    }
    // The other sections describe scopes by labels in the old bodies. ptxas builds the line table from `.loc` alone.
    case Item::Kind::section: return item.name == ".debug_str" ? item.text : "";
    case Item::Kind::kernel:
      if (!kernels.contains(item.name)) return item.text;
      if (mentions_.at(item.name) == 1) return "";
      return storage.assign(item.prototype).append(";");
    default: return item.text;
  }
}

std::vector<std::string_view> Splicer::own_variables(std::string_view body) const {
  std::vector<std::string_view> declarations;
  Names seen;
  for_each_word(body, [&](std::string_view word) {
    const auto found = own_variables_.find(word);
    if (found != own_variables_.end() && seen.insert(word).second) declarations.push_back(found->second);
  });
  return declarations;
}

/// Shared variables go back into the body that declared them. Tables may serve several kernels, so they come before.
void Splicer::write_kernel(const Item& kernel, Names& written_tables, std::string& text) const {
  const std::string_view body = bodies_.at(kernel.name);
  std::string shared;
  for (const std::string_view declaration : own_variables(body)) {
    if (declaration.starts_with(".shared")) {
      shared.append("\n\t").append(declaration);
    } else if (written_tables.insert(declaration).second) {
      text.append(declaration).append("\n");
    }
  }
  write_header(kernel, text);
  text.append("{").append(shared);
  write_body(body.substr(1), text);
  text += "\n\n";
}

/// Gives each `.loc` the original's number for its file. One for a line of the PTX itself has none, and goes.
void Splicer::write_body(std::string_view body, std::string& text) const {
  constexpr std::string_view directive = "\n\t.loc ";
  Patcher patcher(body, text);
  for (size_t line = body.find(directive); line != std::string_view::npos; line = body.find(directive, line + 1)) {
    const size_t start = line + directive.size();
    const std::string_view position = body.substr(start, body.find('\n', start) - start);
    const std::string_view number = position.substr(0, position.find(' '));
    if (const auto found = file_numbers_.find(number); found != file_numbers_.end()) {
      patcher.replace(number, found->second);
      // A comment names the inlined calls by Heddle's numbers.
      patcher.replace(position.substr(std::min(position.find(" //"), position.size())), "");
    } else {
      patcher.replace(body.substr(line, directive.size() + position.size()), "");
    }
  }
  patcher.finish();
}

}  // namespace heddle::dropin

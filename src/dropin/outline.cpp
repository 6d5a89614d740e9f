#include "dropin/outline.h"

#include "frontend/ptx/lexer.h"

namespace heddle::dropin {
namespace {

using ptx::Token;
using ptx::TokenKind;

bool is_linkage(std::string_view word) {
  return word == ".visible" || word == ".extern" || word == ".weak" || word == ".common";
}

class Outliner {
 public:
  Outliner(std::string_view text, const std::string& path) : lexer_(text, path) {}

  std::vector<Item> read() {
    std::vector<Item> items;
    while (lexer_.peek().kind != TokenKind::end) {
      if (lexer_.accept(';')) continue;
      start_ = lexer_.peek().text.data();
      Item& item = items.emplace_back();
      read_item(item);
      item.text = text_from(start_);
    }
    return items;
  }

 private:
  Token take() {
    if (lexer_.peek().kind == TokenKind::end) lexer_.fail_expecting("more");
    end_ = lexer_.peek().text.data() + lexer_.peek().text.size();
    return lexer_.take();
  }

  [[nodiscard]] std::string_view text_from(const char* start) const { return {start, end_}; }

  void read_item(Item& item) {
    item.has_linkage = is_linkage(lexer_.peek().text);
    if (item.has_linkage) take();
    const std::string_view directive = take().text;
    if (directive == ".version") {
      read_line(item, Item::Kind::version);
    } else if (directive == ".target") {
      read_line(item, Item::Kind::target);
    } else if (directive == ".address_size") {
      read_line(item, Item::Kind::other);
    } else if (directive == ".file") {
      read_line(item, Item::Kind::file);
    } else if (directive == ".section") {
      item.kind = Item::Kind::section;
      item.name = take().text;
      read_braces();
    } else if (directive == ".entry") {
      read_kernel(item);
    } else if (directive == ".func") {
      read_up_to_body();
      if (lexer_.peek().is('{')) read_braces();
    } else {
      item.kind = directive == ".pragma" || directive == ".alias" ? Item::Kind::other : Item::Kind::variable;
      read_words(item, ';');
      if (!item.words.empty()) item.name = item.words.front();
    }
  }

  /// A directive that has no semicolon ends where the next begins.
  void read_line(Item& item, Item::Kind kind) {
    item.kind = kind;
    item.name = take().text;
    while (lexer_.peek().kind != TokenKind::directive && lexer_.peek().kind != TokenKind::end) {
      const Token token = take();
      if (token.kind == TokenKind::word || token.kind == TokenKind::string) item.words.push_back(token.text);
    }
  }

  void read_words(Item& item, char last) {
    for (Token token = take(); !token.is(last); token = take()) {
      if (token.kind == TokenKind::word) item.words.push_back(token.text);
    }
  }

  void read_kernel(Item& item) {
    item.name = take().text;
    if (lexer_.peek().is('(')) read_words(item, ')');
    item.prototype = text_from(start_);
    read_up_to_body();
    if (!lexer_.peek().is('{')) return;
    item.kind = Item::Kind::kernel;
    item.body = read_braces();
  }

  /// Stops before the brace, or the semicolon of a declaration. A pragma before the body has a semicolon of its own.
  void read_up_to_body() {
    while (!lexer_.peek().is('{') && !lexer_.peek().is(';')) {
      if (take().text != ".pragma") continue;
      while (!take().is(';')) continue;
    }
  }

  std::string_view read_braces() {
    const char* const start = take().text.data();
    for (size_t depth = 1; depth != 0;) {
      const Token token = take();
      if (token.is('{')) ++depth;
      if (token.is('}')) --depth;
    }
    return text_from(start);
  }

  ptx::Lexer lexer_;
  const char* start_ = nullptr;  ///< Of the item being read.
  const char* end_ = nullptr;    ///< Of the last token taken.
};

}  // namespace

std::vector<Item> outline_of(std::string_view ptx, const std::string& path) { return Outliner(ptx, path).read(); }

}  // namespace heddle::dropin

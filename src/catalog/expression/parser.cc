// Conditions as Python or SQL would write them.
#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <optional>

#include "base/names.h"
#include "catalog/expression/syntax.h"
#include "frameloom/expression.h"

namespace frameloom {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression whole() {
    Expression result = any_of();
    if (skip_space(); at_ < text_.size()) fail("an operator or the end");
    return result;
  }

 private:
  using Rule = Expression (Parser::*)();

  [[noreturn]] void fail(std::string_view expected) const {
    constexpr std::size_t kContext = 60;
    const std::size_t from = at_ - std::min(at_, kContext);
    throw std::invalid_argument(fmt::format("expected {} at character {} of: {}", expected, at_ + 1,
                                            text_.substr(from, 2 * kContext)));
  }

  void skip_space() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }
  char peek() { return skip_space(), at_ < text_.size() ? text_[at_] : '\0'; }

  bool accept(std::string_view token) {
    skip_space();
    const std::size_t end = at_ + token.size();
    if (lowercase(text_.substr(at_, token.size())) != token) return false;
    if (syntax::is_word_character(token[0]) && end < text_.size() &&
        syntax::is_word_character(text_[end])) {
      return false;
    }
    at_ = end;
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  Expression nested(Rule rule) {
    if (++depth_ > 2 * syntax::kMostDepth) fail("less nesting");
    Expression result = (this->*rule)();
    --depth_;
    return result;
  }

  Expression chain(Rule part, const char* word, const char* twice, const char* once) {
    std::vector parts{(this->*part)()};
    while (accept(word) || accept(twice) || accept(once)) parts.push_back((this->*part)());
    return Expression::call(word, std::move(parts));
  }
  Expression any_of() { return chain(&Parser::all_of, "or", "||", "|"); }
  Expression all_of() { return chain(&Parser::negation, "and", "&&", "&"); }

  Expression negation() {
    return accept("not") || accept("~") || accept("!") ? !nested(&Parser::negation) : comparison();
  }

  const char* comparator() {
    for (const char* symbol : {"==", "!=", "<=", ">="}) {
      if (accept(symbol)) return symbol;
    }
    if (accept("<>")) return "!=";
    if (accept("=")) return "==";
    return accept("<") ? "<" : accept(">") ? ">" : nullptr;
  }

  Expression comparison() {
    Expression left = sum();
    if (accept("is")) {
      const char* function = accept("not") ? "!=" : "==";
      return Expression::call(function, {left, sum()});
    }
    const bool negated = accept("not");
    const auto signed_test = [&](const Expression& test) { return negated ? !test : test; };
    if (accept("between")) {
      const Expression least = sum();
      expect("and");
      return signed_test(left >= least && left <= sum());
    }
    if (accept("in")) {
      const char* closing = accept("[") ? "]" : accept("{") ? "}" : (expect("("), ")");
      return signed_test(Expression::call("in", listed({left}, closing)));
    }
    if (negated) fail("'in' or 'between'");
    std::vector<Expression> tests;
    while (const char* symbol = comparator()) {
      const Expression right = sum();
      tests.push_back(Expression::call(symbol, {std::exchange(left, right), right}));
    }
    return tests.empty() ? left : Expression::call("and", std::move(tests));
  }

  std::vector<Expression> listed(std::vector<Expression> items, const char* closing) {
    while (!accept(closing)) {
      items.push_back(nested(&Parser::any_of));
      if (!accept(",") && peek() != closing[0]) fail(fmt::format("',' or '{}'", closing));
    }
    return items;
  }

  Expression operations(Rule part, std::string_view symbols) {
    Expression result = (this->*part)();
    while (symbols.find(peek()) != symbols.npos) {
      const std::string symbol(1, text_[at_++]);
      result = Expression::call(symbol, {result, (this->*part)()});
    }
    return result;
  }
  Expression sum() { return operations(&Parser::product, "+-"); }
  Expression product() { return operations(&Parser::operand, "*/%"); }

  /// A doubled mark stands for itself.
  std::string quoted() {
    const char mark = text_[at_++];
    for (std::string content;; content += text_[at_++]) {
      if (at_ == text_.size()) fail(fmt::format("a closing {}", mark));
      if (text_[at_] == mark && (++at_ == text_.size() || text_[at_] != mark)) return content;
    }
  }

  std::string name() {
    if (peek() == '`') return quoted();
    const std::size_t start = at_;
    while (at_ < text_.size() && syntax::is_word_character(text_[at_])) ++at_;
    if (at_ == start) fail("a column or a value");
    return std::string(text_.substr(start, at_ - start));
  }

  std::optional<Expression> number() {
    const char* first = text_.data() + at_;
    const char* last = text_.data() + text_.size();
    double real = 0;
    const auto [end, error] = std::from_chars(first, last, real);
    if (error != std::errc() || std::isnan(real) ||
        (end != last && syntax::is_word_character(*end)))
      return std::nullopt;
    at_ += end - first;
    std::int64_t whole = 0;
    const auto as_whole = std::from_chars(first, last, whole);
    return Expression::literal(as_whole.ptr == end && as_whole.ec == std::errc() ? Value(whole)
                                                                                 : Value(real));
  }

  Expression operand() {
    if (peek() == '\'' || peek() == '"') return Expression::literal(quoted());
    if (const auto value = number()) return *value;
    if (accept("-")) return Expression::literal(0) - nested(&Parser::operand);
    if (accept("(")) {
      Expression inner = nested(&Parser::any_of);
      expect(")");
      return inner;
    }
    const bool bare = peek() != '`';
    std::string first = name();
    if (bare && accept("(")) return Expression::call(lowercase(first), listed({}, ")"));
    if (accept(".")) return Expression::column(lowercase(first), name());
    const std::string word = bare ? lowercase(first) : "";
    if (word == "true" || word == "false") return Expression::literal(word == "true");
    if (word == "null" || word == "none") return Expression::literal({});
    if (syntax::is_keyword(word)) at_ -= word.size(), fail("a column or a value");
    return Expression::column("", std::move(first));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression Expression::parse(std::string_view text) { return Parser(text).whole(); }

}  // namespace frameloom

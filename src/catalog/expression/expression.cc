#include "frameloom/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/names.h"
#include "base/require.h"
#include "catalog/expression/syntax.h"

namespace frameloom {
namespace {

/// 0 stands for any number from one up.
const std::map<std::string, std::size_t> kArities{
    {"==", 2},      {"!=", 2},    {"<", 2},        {"<=", 2},         {">", 2},       {">=", 2},
    {"+", 2},       {"-", 2},     {"*", 2},        {"/", 2},          {"%", 2},       {"and", 0},
    {"or", 0},      {"in", 0},    {"not", 1},      {"abs", 1},        {"any", 1},     {"none", 1},
    {"is_null", 1}, {"lower", 1}, {"contains", 2}, {"startswith", 2}, {"endswith", 2}};

std::string quoted(const std::string& text, char mark) {
  std::string result(1, mark);
  for (const char c : text) result.append(c == mark ? 2 : 1, c);
  return result + mark;
}

std::string name_text(const std::string& name) {
  const bool is_word = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                       std::ranges::all_of(name, syntax::is_word_character);
  return is_word && !syntax::is_keyword(lowercase(name)) ? name : quoted(name, '`');
}

std::string value_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return quoted(*text, '\'');
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (!std::holds_alternative<double>(value)) return "null";
  const std::string text = fmt::format("{}", std::get<double>(value));
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

bool is_infix(const Expression& node) {
  const std::string& name = node.name();
  return node.kind() == Expression::Kind::kCall &&
         (!syntax::is_word_character(name[0]) || syntax::is_keyword(name)) && name != "none";
}

}  // namespace

struct Expression::Node {
  Kind kind;
  std::string name;
  std::string collection;
  Value value;
  std::vector<Expression> arguments;
  int depth = 1;
};

Expression Expression::column(std::string collection, std::string name) {
  return Expression(
      std::make_shared<Node>(Node{Kind::kColumn, std::move(name), std::move(collection)}));
}

Expression Expression::literal(Value value) {
  const auto* real = std::get_if<double>(&value);
  require(real == nullptr || !std::isnan(*real), "NaN equals nothing; use is_null()");
  return Expression(
      std::make_shared<Node>(Node{.kind = Kind::kLiteral, .value = std::move(value)}));
}

Expression Expression::call(const std::string& function, std::vector<Expression> arguments) {
  const auto arity = kArities.find(function);
  if (arity == kArities.end()) {
    std::vector<std::string> known;
    for (const auto& [name, count] : kArities) {
      if (syntax::is_word_character(name[0])) known.push_back(name);
    }
    throw std::invalid_argument(
        fmt::format("there is no function '{}'{}", function, suggestion(function, known)));
  }
  if (arguments.empty() || (arity->second > 0 && arguments.size() != arity->second))
    throw std::invalid_argument(
        fmt::format("'{}' cannot take {} values", function, arguments.size()));
  const auto is_null = [](const Expression& node) {
    return node.kind() == Kind::kLiteral && node.value() == Value();
  };
  if ((function == "==" || function == "!=") && std::ranges::any_of(arguments, is_null)) {
    const Expression test = call("is_null", {arguments[is_null(arguments[0]) ? 1 : 0]});
    return function == "==" ? test : call("not", {test});
  }
  const bool chains = function == "and" || function == "or";
  if (chains && arguments.size() == 1) return arguments.front();
  Node node{Kind::kCall, function};
  for (Expression& argument : arguments) {
    if (chains && argument.is_call(function)) {
      std::ranges::copy(argument.arguments(), std::back_inserter(node.arguments));
    } else {
      node.arguments.push_back(std::move(argument));
    }
  }
  for (const Expression& argument : node.arguments)
    node.depth = std::max(node.depth, argument.node_->depth + 1);
  require(node.depth <= syntax::kMostDepth, "an expression is nested over 100 deep");
  return Expression(std::make_shared<Node>(std::move(node)));
}

Expression::Kind Expression::kind() const { return node_->kind; }
const std::string& Expression::name() const { return node_->name; }
const std::string& Expression::collection() const { return node_->collection; }
const Value& Expression::value() const { return node_->value; }
const std::vector<Expression>& Expression::arguments() const { return node_->arguments; }

std::string Expression::text() const {
  if (kind() == Kind::kLiteral) return value_text(value());
  if (kind() == Kind::kColumn)
    return (collection().empty() ? "" : name_text(collection()) + ".") + name_text(name());
  std::vector<std::string> parts;
  const bool joins_conditions = name() == "and" || name() == "or";
  for (const Expression& argument : arguments()) {
    const bool binds_tighter = joins_conditions && !argument.is_call("or");
    const bool wrapped = is_infix(*this) && is_infix(argument) && !binds_tighter;
    parts.push_back(wrapped ? "(" + argument.text() + ")" : argument.text());
  }
  if (name() == "not") return "not " + parts[0];
  if (name() == "in")
    return fmt::format("{} in ({})", parts[0], fmt::join(parts.begin() + 1, parts.end(), ", "));
  if (is_infix(*this)) return fmt::to_string(fmt::join(parts, " " + name() + " "));
  return fmt::format("{}({})", name(), fmt::join(parts, ", "));
}

}  // namespace frameloom

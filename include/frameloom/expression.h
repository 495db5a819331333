#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace frameloom {

/// Null, or one value of a column.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

/// A condition or a computed value over a project's columns. Immutable; copies are cheap.
class Expression {
 public:
  enum class Kind : std::uint8_t { kColumn, kLiteral, kCall };

  /// Text such as "tracks.label == 'bus' and boxes.score > 0.5". Throws std::invalid_argument.
  static Expression parse(std::string_view text);
  /// With no collection, the one that has such a column.
  static Expression column(std::string collection, std::string name);
  static Expression literal(Value value);
  /// `function` is an operator as text spells it, "in" with the choices after the value, or one
  /// of abs, any, none, is_null, contains, startswith, endswith and lower.
  static Expression call(const std::string& function, std::vector<Expression> arguments);

  /// Text that parses to this expression.
  std::string text() const;

  Kind kind() const;
  /// Of the column or the function.
  const std::string& name() const;
  const std::string& collection() const;
  const Value& value() const;
  const std::vector<Expression>& arguments() const;
  bool is_call(std::string_view function) const {
    return kind() == Kind::kCall && name() == function;
  }

 private:
  struct Node;
  explicit Expression(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

/// Lets operators take plain values, as in `column("tracks", "label") == "bus"`.
struct Operand {
  Operand(Expression given) : expression(std::move(given)) {}
  template <std::convertible_to<Value> T>
  Operand(T value) : expression(Expression::literal(std::move(value))) {}

  Expression expression;
};

inline Expression column(std::string collection, std::string name) {
  return Expression::column(std::move(collection), std::move(name));
}

#define FRAMELOOM_OPERATOR(symbol, function)                                 \
  inline Expression operator symbol(const Expression& a, const Operand& b) { \
    return Expression::call(function, {a, b.expression});                    \
  }
FRAMELOOM_OPERATOR(==, "==")
FRAMELOOM_OPERATOR(!=, "!=")
FRAMELOOM_OPERATOR(<, "<")
FRAMELOOM_OPERATOR(<=, "<=")
FRAMELOOM_OPERATOR(>, ">")
FRAMELOOM_OPERATOR(>=, ">=")
FRAMELOOM_OPERATOR(+, "+")
FRAMELOOM_OPERATOR(-, "-")
FRAMELOOM_OPERATOR(*, "*")
FRAMELOOM_OPERATOR(/, "/")
FRAMELOOM_OPERATOR(%, "%")
FRAMELOOM_OPERATOR(&&, "and")
FRAMELOOM_OPERATOR(||, "or")
#undef FRAMELOOM_OPERATOR

inline Expression operator!(const Expression& a) { return Expression::call("not", {a}); }

}  // namespace frameloom

#include "catalog/expression/evaluate.h"

#include <arrow/compute/api_scalar.h>
#include <arrow/datum.h>
#include <fmt/core.h>

#include <cmath>
#include <map>

#include "catalog/tables/media.h"

namespace frameloom::catalog {
namespace {

using arrow::Datum;

const std::map<std::string, std::string> kArrowNames{{"==", "equal"},
                                                     {"!=", "not_equal"},
                                                     {"<", "less"},
                                                     {"<=", "less_equal"},
                                                     {">", "greater"},
                                                     {">=", "greater_equal"},
                                                     {"+", "add_checked"},
                                                     {"-", "subtract_checked"},
                                                     {"*", "multiply_checked"},
                                                     {"and", "and_kleene"},
                                                     {"or", "or_kleene"},
                                                     {"not", "invert"},
                                                     {"abs", "abs"},
                                                     {"lower", "utf8_lower"},
                                                     {"contains", "match_substring"},
                                                     {"startswith", "starts_with"},
                                                     {"endswith", "ends_with"}};

Datum scalar_of(const Value& value) {
  return std::visit(
      [](const auto& held) {
        if constexpr (std::is_same_v<decltype(held), const std::monostate&>) {
          return Datum(std::make_shared<arrow::NullScalar>());
        } else {
          return Datum(held);
        }
      },
      value);
}

Array as_array(const Datum& value, std::int64_t count) {
  return value.is_array() ? value.make_array()
                          : must(arrow::MakeArrayFromScalar(*value.scalar(), count));
}

Datum convert(const Datum& value, const Type& type) {
  const Array converted = cast(as_array(value, 1), type);
  return value.is_array() ? Datum(converted) : Datum(must(converted->GetScalar(0)));
}

/// A literal takes its column's type where that is what users mean: 0.8 beside float32 is the
/// float32 0.8, and "2027-01-01" beside a date is a date.
Datum adapted(const Datum& literal, const Type& column) {
  const arrow::Type::type own = literal.type()->id();
  if (column->id() == arrow::Type::TIMESTAMP && own == arrow::Type::STRING &&
      !try_cast(as_array(literal, 1), column).ok()) {
    const bool zoned = !static_cast<const arrow::TimestampType&>(*column).timezone().empty();
    throw std::invalid_argument(zoned ? "it needs a time with its zone, as in '2027-01-31T12:00Z'"
                                      : "it needs a time with no zone, as in '2027-01-31T12:00'");
  }
  if ((column->id() == arrow::Type::FLOAT && arrow::is_numeric(own)) ||
      (arrow::is_temporal(column->id()) && own == arrow::Type::STRING)) {
    return convert(literal, column);
  }
  if (!arrow::is_integer(column->id()) || !arrow::is_integer(own)) return literal;
  // This saves widening the whole column.
  const auto narrowed = try_cast(as_array(literal, 1), column);
  return narrowed.ok() ? Datum(must((*narrowed)->GetScalar(0))) : literal;
}

Datum is_among(const Datum& value, std::span<const Datum> choices) {
  Type type = value.type();
  std::vector<Array> arrays;
  for (const Datum& choice : choices) {
    if (!choice.is_scalar()) throw std::invalid_argument("the choices must be plain values");
    arrays.push_back(as_array(adapted(choice, value.type()), 1));
    if (!arrays.back()->type()->Equals(type)) type = common_type("", type, arrays.back()->type());
  }
  for (Array& array : arrays) array = cast(array, type);
  const arrow::compute::SetLookupOptions options(
      arrays.empty() ? nulls(type, 0) : concatenate(arrays),
      arrow::compute::SetLookupOptions::INCONCLUSIVE);
  return call("is_in", {convert(value, type)}, &options);
}

Datum quotient(const Datum& a, const Datum& b, std::int64_t count) {
  const Array left = cast(as_array(a, count), arrow::float64());
  const Array right = cast(as_array(b, count), arrow::float64());
  std::vector<double> results(count);
  Flags valid(count);
  for (std::int64_t i = 0; i < count; ++i) {
    valid[i] = left->IsValid(i) && right->IsValid(i) && values<double>(right)[i] != 0;
    if (valid[i] != 0) results[i] = values<double>(left)[i] / values<double>(right)[i];
  }
  return array_of(std::move(results), valid);
}

/// With the sign of the divisor, as in Python.
Datum remainder(const Datum& a, const Datum& b, std::int64_t count) {
  if (arrow::is_floating(a.type()->id()) || arrow::is_floating(b.type()->id()))
    return call("subtract", {a, call("multiply", {call("floor", {quotient(a, b, count)}), b})});
  const Array left = cast(as_array(a, count), arrow::int64());
  const Array right = cast(as_array(b, count), arrow::int64());
  std::vector<std::int64_t> results(count);
  Flags valid(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t divisor = right->IsValid(i) ? values<std::int64_t>(right)[i] : 0;
    valid[i] = left->IsValid(i) && divisor != 0;
    if (valid[i] == 0 || divisor == -1) continue;
    results[i] = values<std::int64_t>(left)[i] % divisor;
    if (results[i] != 0 && (results[i] < 0) != (divisor < 0)) results[i] += divisor;
  }
  return array_of(std::move(results), valid);
}

Datum apply(const std::string& function, std::vector<Datum> arguments, std::int64_t count) {
  const auto has_null_type = [](const Datum& value) {
    return value.type()->id() == arrow::Type::NA;
  };
  if (function == "is_null") return call("is_null", arguments);
  if (function == "and" || function == "or") {
    for (Datum& argument : arguments) {
      if (has_null_type(argument)) argument = convert(argument, arrow::boolean());
    }
    Datum result = arguments.front();
    for (std::size_t i = 1; i < arguments.size(); ++i)
      result = call(kArrowNames.at(function), {result, arguments[i]});
    return result;
  }
  if (function == "in" && !has_null_type(arguments.front()))
    return is_among(arguments.front(), std::span(arguments).subspan(1));
  if (std::ranges::any_of(arguments, has_null_type)) return scalar_of({});

  const auto column = std::ranges::find_if(arguments, &Datum::is_array);
  if (function == "%") return remainder(arguments[0], arguments[1], count);
  if (function == "/") return quotient(arguments[0], arguments[1], count);
  if (function == "contains" || function == "startswith" || function == "endswith") {
    if (!arguments[1].is_scalar() || arguments[1].type()->id() != arrow::Type::STRING)
      throw std::invalid_argument("the part to look for must be quoted text");
    const arrow::compute::MatchSubstringOptions options(arguments[1].scalar()->ToString());
    return call(kArrowNames.at(function), {arguments[0]}, &options);
  }
  const bool compares = function.find_first_of("=<>") != function.npos;
  for (Datum& argument : arguments) {
    if (function.find_first_of("+-*") == 0 && arrow::is_integer(argument.type()->id()))
      argument = convert(argument, arrow::int64());
    if (compares && argument.is_scalar() && column != arguments.end())
      argument = adapted(argument, column->type());
  }
  return call(kArrowNames.at(function), arguments);
}

/// A function of coded text and constants is worked out once for each distinct text.
Datum apply_to_any_coding(const std::string& function, std::vector<Datum> arguments,
                          std::int64_t count) {
  const bool one_column = std::ranges::count_if(arguments, &Datum::is_array) == 1;
  for (Datum& argument : arguments) {
    if (argument.type()->id() != arrow::Type::DICTIONARY || function == "is_null") continue;
    const auto text = std::static_pointer_cast<arrow::DictionaryArray>(argument.make_array());
    argument = one_column ? text->dictionary() : plain(text);
    if (!one_column) continue;
    const std::int64_t distinct = argument.length();
    return call("take",
                {as_array(apply(function, arguments, distinct), distinct), text->indices()});
  }
  return apply(function, std::move(arguments), count);
}

struct Evaluator {
  Datum operator()(const Expression& node) const {
    if (node.kind() == Expression::Kind::kLiteral) return scalar_of(node.value());
    if (node.kind() == Expression::Kind::kColumn) {
      if (node.collection() == collection) return rows[node.name()];
      return media.column(node.name(), rows.view<std::int32_t>("media_id"));
    }
    std::vector<Datum> arguments;
    for (const Expression& argument : node.arguments()) arguments.push_back((*this)(argument));
    try {
      return apply_to_any_coding(node.name(), arguments, rows.size());
    } catch (const std::invalid_argument& error) {
      std::string types;
      for (std::size_t i = 0; i < std::min<std::size_t>(2, arguments.size()); ++i)
        types += (i == 0 ? "" : " and ") + value_type(as_array(arguments[i], 0))->ToString();
      const std::string cause = error.what();
      const bool of_types = cause.find("no kernel") != cause.npos || cause.starts_with("column ''");
      throw std::invalid_argument(fmt::format("in {}: '{}' fails on {}{}", node.text(), node.name(),
                                              types, of_types ? "" : ": " + cause));
    }
  }

  const Rows& rows;
  const std::string& collection;
  const Media& media;
};

/// Whether `a` is surely below `b`, however a float32 column would round them.
bool surely_below(const Value& a, const Value& b) {
  const auto as_real = [](const Value& value) {
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
    return std::holds_alternative<double>(value) ? std::get<double>(value) : NAN;
  };
  if (a.index() == b.index() && !std::holds_alternative<double>(a)) return a < b;
  return static_cast<float>(as_real(a)) < static_cast<float>(as_real(b));
}

}  // namespace

ColumnNames columns_of(const Expression& expression, const std::string& collection) {
  ColumnNames names;
  if (expression.kind() == Expression::Kind::kColumn && expression.collection() == collection)
    names.push_back(expression.name());
  for (const Expression& argument : expression.arguments())
    add_names(names, columns_of(argument, collection));
  return names;
}

Array evaluate(const Expression& expression, const Rows& rows, const std::string& collection,
               const Media& media) {
  return as_array(Evaluator{rows, collection, media}(expression), rows.size());
}

Positions rows_meeting(const Expression& condition, const Rows& rows, const std::string& collection,
                       const Media& media) {
  const Array result = evaluate(condition, rows, collection, media);
  if (result->type_id() != arrow::Type::BOOL && result->type_id() != arrow::Type::NA) {
    throw std::invalid_argument(fmt::format("{} is no condition: it gives {}", condition.text(),
                                            value_type(result)->ToString()));
  }
  return true_positions(*result);
}

bool may_hold(const Expression& condition, const std::function<Bounds(const Expression&)>& bounds) {
  const std::vector<Expression>& arguments = condition.arguments();
  const auto holds = [&](const Expression& part) { return may_hold(part, bounds); };
  if (condition.is_call("and")) return std::ranges::all_of(arguments, holds);
  if (condition.is_call("or")) return std::ranges::any_of(arguments, holds);
  if (arguments.size() < 2 || arguments[0].kind() != Expression::Kind::kColumn) return true;
  const std::string& function = condition.name();
  const bool equals = function == "==" || function == "in";
  const Bounds known = bounds(arguments[0]);
  if (!known) return true;
  return std::any_of(arguments.begin() + 1, arguments.end(), [&](const Expression& other) {
    if (other.kind() != Expression::Kind::kLiteral) return true;
    const bool all_above = surely_below(other.value(), known->first);
    const bool all_below = surely_below(known->second, other.value());
    return !(all_above && (equals || function[0] == '<')) &&
           !(all_below && (equals || function[0] == '>'));
  });
}

}  // namespace frameloom::catalog

// Tables between the names that users type and enumerators.
#pragma once

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace frameloom {

template <class T>
using Names = std::initializer_list<std::pair<std::string_view, T>>;

inline std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

/// Ignores letter case. The error lists the choices for `option`.
template <class T>
T value_named(Names<T> names, std::string_view option, std::string_view name) {
  const std::string wanted = lowercase(name);
  std::string choices;
  for (const auto& [known, value] : names) {
    if (known == wanted) return value;
    choices.append(choices.empty() ? "'" : ", '").append(known).append("'");
  }
  throw std::invalid_argument(std::string(option) + " must be one of " + choices + ", not '" +
                              std::string(name) + "'");
}

/// "; did you mean 'a' or 'b'?" for the known names nearest to a wrong one, or else a list of them.
std::string suggestion(std::string_view wrong, const std::vector<std::string>& known);

template <class T>
std::string_view name_of(Names<T> names, T value) {
  for (const auto& [name, known] : names) {
    if (known == value) return name;
  }
  return "other";
}

}  // namespace frameloom

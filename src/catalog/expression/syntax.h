// What the parser and the printer of expressions agree on.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>

namespace frameloom::syntax {

inline constexpr int kMostDepth = 100;

inline bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

inline bool is_keyword(std::string_view word) {
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {"and", "or", "not", "in", "is", "between", "true", "false", "null", "none", "inf"});
  return std::ranges::count(kKeywords, word) > 0;
}

}  // namespace frameloom::syntax

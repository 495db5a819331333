#include "formats/character_references.h"

#include <charconv>
#include <cstdint>
#include <map>

#include "formats/text.h"

namespace frameloom::formats {
namespace {

/// Each code point is followed by its name, and by those of the next ones.
constexpr std::string_view kNames =
    "#22 quot #26 amp apos #3c lt #3e gt #a0 nbsp iexcl cent pound curren yen brvbar sect uml "
    "copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute micro para middot cedil sup1 "
    "ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil "
    "Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml "
    "times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml "
    "aring aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve "
    "oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml #152 OElig "
    "oelig #160 Scaron scaron #178 Yuml #192 fnof #2c6 circ #2dc tilde #391 Alpha Beta Gamma "
    "Delta Epsilon Zeta Eta Theta Iota Kappa Lambda Mu Nu Xi Omicron Pi Rho #3a3 Sigma Tau "
    "Upsilon Phi Chi Psi Omega #3b1 alpha beta gamma delta epsilon zeta eta theta iota kappa "
    "lambda mu nu xi omicron pi rho sigmaf sigma tau upsilon phi chi psi omega #3d1 thetasym "
    "upsih #3d6 piv #2002 ensp emsp #2009 thinsp #200c zwnj zwj lrm rlm #2013 ndash mdash #2018 "
    "lsquo rsquo sbquo #201c ldquo rdquo bdquo #2020 dagger Dagger bull #2026 hellip #2030 permil "
    "#2032 prime Prime #2039 lsaquo rsaquo #203e oline #2044 frasl #20ac euro #2111 image #2118 "
    "weierp #211c real #2122 trade #2135 alefsym #2190 larr uarr rarr darr harr #21b5 crarr #21d0 "
    "lArr uArr rArr dArr hArr #2200 forall #2202 part exist #2205 empty #2207 nabla isin notin "
    "#220b ni #220f prod #2211 sum minus #2217 lowast #221a radic #221d prop infin #2220 ang "
    "#2227 and or cap cup int #2234 there4 #223c sim #2245 cong #2248 asymp #2260 ne equiv #2264 "
    "le ge #2282 sub sup nsub #2286 sube supe #2295 oplus #2297 otimes #22a5 perp #22c5 sdot "
    "#2308 lceil rceil lfloor rfloor #25ca loz #2660 spades #2663 clubs #2665 hearts diams #27e8 "
    "lang rang ";

/// 0 unless all of `digits` is a number.
std::uint32_t code_in(std::string_view digits, int base) {
  std::uint32_t code = 0;
  const char* end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, code, base).ptr == end ? code : 0;
}

/// 0 for an unknown name.
std::uint32_t code_of(std::string_view name) {
  if (name.starts_with("#x") || name.starts_with("#X")) return code_in(name.substr(2), 16);
  if (name.starts_with('#')) return code_in(name.substr(1), 10);
  static const auto codes = [] {
    std::map<std::string_view, std::uint32_t> all;
    for (std::uint32_t next = 0; const std::string_view word : fields_of(kNames, " "))
      next = word.starts_with('#') ? code_in(word.substr(1), 16) : (all[word] = next) + 1;
    return all;
  }();
  const auto found = codes.find(name);
  return found == codes.end() ? 0 : found->second;
}

}  // namespace

std::size_t append_reference(std::string_view text, std::string& result) {
  constexpr std::size_t kLongest = 16;
  const std::size_t end = text.starts_with('&') ? text.substr(0, kLongest).find(';') : text.npos;
  const std::uint32_t code = end == text.npos ? 0 : code_of(text.substr(1, end - 1));
  const bool is_surrogate = code >> 11 == 0x1b;
  if (code == 0 || code > 0x10ffff || is_surrogate) return 0;
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  result += static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | code >> 6 * more);
  for (int i = more; i-- > 0;) result += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
  return end + 1;
}

}  // namespace frameloom::formats

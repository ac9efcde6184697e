#include "repl/display/display.h"

#include "launch/data/values.h"
#include "numeric/soft_float.h"
#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

constexpr std::string_view kViewNames[] = {"hex",    "bin",      "signed",    "unsigned",  "float", "f16",  "f16x2",
                                           "bf16",   "bf16x2",   "f32",       "f64",       "s8x4",  "u8x4", "s16x2",
                                           "u16x2",  "s4x8",     "u4x8",      "fp8",       "e4m3",  "e5m2", "u128",
                                           "matrix", "mbarrier", "tensormap", "descriptor"};

std::string decimalOf(numeric::Wide number) {
  std::string digits;
  do {
    digits.insert(digits.begin(), static_cast<char>('0' + number % 10));
  } while ((number /= 10) != 0);
  return digits;
}

std::string binaryOf(numeric::Wide number, unsigned bits) {
  std::string digits;
  while (bits-- > 0)
    digits += concat((number >> bits & 1) != 0 ? '1' : '0', bits % 8 == 0 && bits != 0 ? "_" : "");
  return digits;
}

std::string formatPart(ir::Type type, std::uint64_t bits) {
  if (type == ir::Type::Pred)
    return bits != 0 ? "true" : "false";
  if (ir::bitsOf(type) < 8)
    return std::to_string(paste::Scalar{type, bits}.asSigned());
  return launch::formatValue(type, bits);
}

/// `#` is true and `.` false, in groups of eight.
std::string stripOf(std::span<const Held> threads) {
  std::string strip;
  for (std::size_t i = 0; i < threads.size(); ++i)
    strip += concat(i % 8 == 0 && i != 0 ? " " : "", !threads[i].isDefined() ? '?' : threads[i].bits != 0 ? '#' : '.');
  return strip;
}

/// Empty if there are too many ranges for that to be the shorter way.
std::string rangesOf(std::span<const Held> threads, View view) {
  constexpr std::size_t kMostRanges = 4;
  const std::string_view noun = threads.size() > kWarpSize ? "thread" : "lane";
  std::string text;
  std::size_t ranges = 0;
  for (std::size_t start = 0, end = 0; start < threads.size(); start = end) {
    const std::string value = formatHeld(threads[start], view);
    while (end < threads.size() && formatHeld(threads[end], view) == value)
      ++end;
    if (++ranges > kMostRanges || (ranges > 1 && ranges * 2 > threads.size()))
      return "";
    text +=
        concat(start == 0 ? "" : "   ", noun, end - start > 1 ? concat("s ", start, '-', end - 1) : concat(' ', start),
               ": ", value == "?" ? "undefined" : value);
  }
  return text;
}

} // namespace

View viewFor(ir::Type type, std::span<const Held> values) {
  constexpr std::uint64_t kSmall = 9999;
  const bool isSmall =
      std::ranges::all_of(values, [](const Held& held) { return !held.isDefined() || held.bits <= kSmall; });
  const bool isAddress =
      ir::bitsOf(type) == 64 && !ir::isFloat(type) && std::ranges::all_of(values, [](const Held& held) {
        return !held.isDefined() || (held.bits >= machine::kSharedWindow && held.bits < 2 * machine::kGlobalBase);
      });
  if (ir::kindOf(type) != ir::TypeKind::Bits && !isAddress)
    return {type, ir::bitsOf(type)};
  if (isSmall && type != ir::Type::B128)
    return {ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type)), ir::bitsOf(type)};
  return {type, ir::bitsOf(type), View::Radix::Hex};
}

std::span<const std::string_view> viewNames() { return kViewNames; }

View parseView(std::string_view word, ir::Type type) {
  const unsigned bits = ir::bitsOf(type);
  if (word == "hex" || word == "bin" || word == "binary")
    return {bitsTypeOf(type), bits, word == "hex" ? View::Radix::Hex : View::Radix::Binary};
  std::optional<ir::Type> part = ir::typeNamed(word.substr(0, word.find('x')));
  if (word == "signed" || word == "unsigned")
    part = ir::typeWith(word == "signed" ? ir::TypeKind::Signed : ir::TypeKind::Unsigned, bits);
  else if (word == "float")
    part = ir::typeNamed(concat('f', bits)).value_or(ir::Type::None);
  else if (word.starts_with("fp8"))
    part = ir::Type::E4M3;
  else if (word == "u128" || word == "tf32")
    part = word == "u128" ? ir::Type::B128 : ir::Type::F32;
  if (!part)
    throw Error(Status::Invalid, concat("unknown view ", quote(word), didYouMean(word, kViewNames)));
  if (*part == ir::Type::None || ir::bitsOf(*part) > bits)
    throw Error(Status::Invalid, concat("a value of ", counted(bits, "bit"), " cannot be shown as ", word));
  return {*part, bits};
}

std::string formatHeld(const Held& held, View view) {
  const numeric::Wide whole = numeric::Wide{held.high} << 64 | held.bits;
  const ir::Type part = partTypeOf(view.type);
  const unsigned partBits = ir::bitsOf(part);
  if (partBits >= view.bits || (~held.undefined & (~std::uint64_t{0} >> (64 - std::min(view.bits, 64U)))) == 0) {
    if (!held.isDefined())
      return "?";
    if (view.radix == View::Radix::Binary)
      return binaryOf(whole, view.bits);
    if (view.radix == View::Radix::Hex)
      return wideHex(held.high, held.bits, (view.bits + 3) / 4);
    return view.bits > 64 ? decimalOf(whole) : formatPart(part, held.bits);
  }
  std::string parts;
  for (unsigned shift = 0; shift < view.bits; shift += partBits) {
    const bool isDefined = (held.undefined >> shift % 64 & ir::allOnes(part)) == 0;
    parts += concat(shift == 0 ? '(' : ',',
                    isDefined ? formatPart(part, static_cast<std::uint64_t>(whole >> shift) & ir::allOnes(part)) : "?");
  }
  return parts + ')';
}

std::string shortened(std::string text, std::size_t width) {
  return text.size() <= width || width < 3 ? std::move(text) : text.substr(0, width - 3) + "...";
}

std::string abridge(std::span<const Held> values, View view, std::size_t width) {
  const std::string last = formatHeld(values.back(), view);
  std::string all;
  std::size_t fitting = 0; // How much of it leaves room for " ... " and the last.
  for (std::size_t i = 0; i < values.size() && all.size() <= width; ++i) {
    all += concat(i == 0 ? "" : " ", formatHeld(values[i], view));
    if (i == 0 || all.size() + 5 + last.size() <= width)
      fitting = all.size();
  }
  return all.size() <= width || values.size() == 1 ? all : concat(all.substr(0, fitting), " ... ", last);
}

std::string summarise(std::span<const Held> threads, View view, std::size_t width) {
  if (view.type == ir::Type::Pred && threads.size() <= kWarpSize)
    return stripOf(threads);
  std::string ranges = rangesOf(threads, view);
  if (!ranges.empty() && ranges.size() <= width)
    return ranges;
  return view.type == ir::Type::Pred ? shortened(stripOf(threads), width) : abridge(threads, view, width);
}

std::string tabulate(std::span<const Held> values, View view, std::uint64_t first, std::string_view noun,
                     std::size_t width) {
  std::vector<std::string> cells;
  std::size_t cellWidth = 0;
  for (const Held& held : values)
    cellWidth = std::max(cellWidth, cells.emplace_back(formatHeld(held, view)).size());
  const std::size_t numberWidth = concat(first + values.size() - 1).size();
  const std::size_t room = width - std::min(width, noun.size() + numberWidth + 4);
  const std::size_t perRow = std::clamp<std::size_t>(std::bit_floor(room / (cellWidth + 1)), 1, 16);
  std::string text;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i % perRow == 0)
      text += concat("  ", noun, noun.empty() ? "" : " ", rightAligned(concat(first + i), numberWidth), ':');
    text +=
        concat(rightAligned(cells[i], cellWidth + 1), i % perRow == perRow - 1 || i + 1 == cells.size() ? "\n" : "");
  }
  return text;
}

} // namespace ptxi::repl

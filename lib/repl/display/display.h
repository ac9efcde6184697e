#pragma once

#include "repl/state/value.h"

// Values as text that fits a terminal.
namespace ptxi::repl {

/// How bits are shown. A value wider than the type is shown in parts, lowest first.
struct View {
  enum class Radix : std::uint8_t { Natural, Hex, Binary };

  ir::Type type = ir::Type::U32;
  unsigned bits = 32; ///< Of the whole value.
  Radix radix = Radix::Natural;
};

/// Bits without a meaning are shown in decimal while they are all small.
View viewFor(ir::Type type, std::span<const Held> values);
/// `hex`, `bin`, `signed`, `unsigned`, `float`, `fp8` or a type such as `f16x2`, for a value of `type`. Throws Error.
View parseView(std::string_view word, ir::Type type);
std::span<const std::string_view> viewNames();

/// "?" if it is undefined.
std::string formatHeld(const Held& held, View view);

/// With "..." for its end, if it is too long.
std::string shortened(std::string text, std::size_t width);

/// One line's worth: ranges of equal lanes, a strip for a predicate, or a list that leaves out what does not fit.
std::string summarise(std::span<const Held> threads, View view, std::size_t width);
/// Just the list.
std::string abridge(std::span<const Held> values, View view, std::size_t width);
/// Every value, in rows that begin with the number of their first.
std::string tabulate(std::span<const Held> values, View view, std::uint64_t first, std::string_view noun,
                     std::size_t width);

} // namespace ptxi::repl

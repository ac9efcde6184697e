#pragma once

#include "machine/warp/warp.h"
#include "paste/c/scalar.h"

#include <map>
#include <optional>

namespace ptxi::repl {

/// What one thread holds of a value.
struct Held {
  std::uint64_t bits = 0;
  std::uint64_t high = 0; ///< Of a .b128.
  std::uint64_t undefined = ~std::uint64_t{0};

  static Held of(std::uint64_t bits) { return {bits, 0, 0}; }
  bool isDefined() const { return undefined == 0; }
};

/// A register in the record of an input's run.
struct Writer {
  std::size_t history = 0;
  std::uint32_t index = 0;
};

/// A variable or a register, in every thread.
struct Value {
  /// A value that was typed without a type takes one from its use.
  enum class Typing : std::uint8_t { Fixed, Number, Bits };

  /// What it may be used as; a .b type serves for integers and floats alike.
  ir::Type type = ir::Type::B32;
  /// How it is shown.
  ir::Type view = ir::Type::B32;
  Typing typing = Typing::Fixed;
  /// Whole warps. Threads beyond them repeat these.
  std::vector<Held> threads;

  bool isDefault = false;  ///< Nobody asked for this value, so another use may replace it.
  bool isUnused = false;   ///< Just set: bare PTX may still take it for a register.
  bool isDoubtful = false; ///< Code that could not be run would have changed it.
  std::string pointee;     ///< The buffer that it was made to point into.
  /// Where it came from: an input that ran, or else these words.
  std::optional<Writer> writer;
  std::string origin;

  /// Undefined in all threads.
  static Value ofType(ir::Type type, unsigned threadCount);

  const Held& at(unsigned thread) const { return threads[thread % threads.size()]; }
  /// For an expression; none if it is undefined.
  std::optional<paste::Scalar> scalarAt(unsigned thread) const;
  LaneMask trueLanes(unsigned warp) const;
};

/// What a snippet's registers begin with, by their indices.
using Seeds = std::map<std::uint32_t, Value>;

constexpr unsigned warpsFor(unsigned threads) { return (threads + kWarpSize - 1) / kWarpSize; }
ir::Type bitsTypeOf(ir::Type type);

/// The type of the parts of a packed type; any other type is its own part.
ir::Type partTypeOf(ir::Type type);

/// A number as an element of `type`, in every part of a packed one. Throws Error if an integer does not fit.
std::uint64_t encode(paste::Scalar number, ir::Type type);

/// Reads and writes a register's row, with its undefined bits.
Held readRegister(const machine::Rows& rows, const machine::Slot& slot, ir::Type type, unsigned lane);
void writeRegister(const machine::Warp& warp, const machine::Rows& rows, const machine::Slot& slot, ir::Type type,
                   unsigned lane, const Held& held);

} // namespace ptxi::repl

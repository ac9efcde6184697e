#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ptxi::isa {

/// A place in a matrix, or the distance between two.
struct Cell {
  std::uint16_t row = 0;
  std::uint16_t column = 0;

  constexpr Cell operator+(Cell other) const {
    return {static_cast<std::uint16_t>(row + other.row), static_cast<std::uint16_t>(column + other.column)};
  }
  constexpr bool operator==(const Cell&) const = default;
};

/// Which element of a matrix each thread holds, and where in its registers.
///
/// Every layout of the tensor cores is linear: each bit of the thread's number, and each bit of the element's number
/// within the thread, moves the place by a fixed step. A bit with no step makes copies. Elements fill a thread's
/// registers in order, from the low bits up.
struct FragmentLayout {
  unsigned rows = 0;
  unsigned columns = 0;
  unsigned elementBits = 0;
  unsigned threads = 0;  ///< 32, or 128 for a warpgroup.
  unsigned elements = 0; ///< Of one thread.
  std::array<Cell, 7> threadSteps{};
  std::array<Cell, 8> elementSteps{};

  /// Steps, lowest bit first: "c2 c4 r1" moves two columns, four columns and one row.
  struct Pattern {
    std::string_view threads;
    std::string_view elements;
  };

  /// Cuts a pattern to the size of a matrix, by leaving out the steps that lead out of it.
  static FragmentLayout of(Pattern pattern, unsigned rows, unsigned columns, unsigned elementBits);

  Cell cellOf(unsigned thread, unsigned element) const;

  unsigned registerBits() const { return elementBits == 64 ? 64 : 32; }
  unsigned registers() const { return elements * elementBits / registerBits(); }
  unsigned registerOf(unsigned element) const { return element * elementBits / registerBits(); }
  /// The position of the element's lowest bit in its register.
  unsigned shiftOf(unsigned element) const { return element * elementBits % registerBits(); }

  FragmentLayout transposed() const;
};

} // namespace ptxi::isa

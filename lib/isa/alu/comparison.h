#pragma once

#include "ir/type.h"

#include <cstdint>

namespace ptxi::isa {

/// A set of numeric::Relation.
using Relations = std::uint8_t;

/// How the result is joined with the predicate operand.
enum class Combine : std::uint8_t { And, Or, Xor, None };

/// The flags of setp and set.
struct Comparison {
  ir::Type type;
  Relations relations;
  Combine combine;
  bool ftz;
  /// A vectorised test serves up to four comparisons through these.
  bool swapped = false;
  bool inverted = false;
  bool plain = false; ///< It has one destination, and nothing to combine with.
};

} // namespace ptxi::isa

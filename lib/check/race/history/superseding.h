#pragma once

#include "check/race/history/history.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::check {

/// A section of a store that has been held against the records of its line, and has yet to enter.
struct CheckedStore {
  const Section& section;
  ByteMask bytes;
  /// The bytes to which it gives other values than they have. It is seldom needed, and dear to work out.
  llvm::function_ref<ByteMask()> changedBytes;
  /// Null for a store that is entered some time after it happened.
  const Floors* floors = nullptr;
  /// Picks the unordered stores of the same values, which a later read must still come after. It may be null.
  llvm::function_ref<bool(const Record&)> spares = {};
  /// These hold nothing but such stores on its bytes.
  std::span<const Bin* const> sparedBins = {};
};

/// Lets a weak store take the place of the records on its bytes. Whatever races with one of those races with the store
/// as well, except for a store of the same value. For its sake the last of them move to the line's superseded bins.
void supersede(const History& history, Line& line, const CheckedStore& store);

/// The same for a write whose value no store may repeat, so nothing needs to be kept.
void supersedeForGood(const History& history, Line& line, const Section& section, ByteMask bytes);

/// A strong store takes no record's place. It only marks the weak stores whose value it changes as overwritten.
void noteOverwritten(const History& history, Line& line, const CheckedStore& store);

} // namespace ptxi::check

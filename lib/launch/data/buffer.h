#pragma once

#include "ir/module.h"
#include "machine/memory/region.h"
#include "support/files.h"

namespace ptxi::launch {

/// Simulated memory as the user sees it: a buffer or a module's variable, with a name and an element type.
struct BufferView {
  std::string name;
  ir::Type type = ir::Type::U8;
  std::vector<std::uint64_t> shape; ///< For a .npy file; empty for one dimension.
  machine::Region* region = nullptr;
  /// False if the launch kept no track of which bytes are defined.
  bool tracksDefinedness = true;

  std::span<std::uint8_t> bytes() const { return region->contents(); }
  std::uint64_t count() const { return region->size / ir::bytesOf(type); }
  bool isDefined(std::uint64_t index) const;
  /// An undefined element ends in "?", which stands alone if its bits are zero.
  std::string element(std::uint64_t index) const;

  /// Its name, type and elements as lines of text, with the middle of a long one left out.
  std::string abridged() const;
  void save(OutputFile& file) const;
};

/// A type in which a variable's memory can be shown.
ir::Type elementTypeOf(const ir::Variable& variable);

/// Where two buffers of one size and type differ.
struct BufferDifference {
  std::uint64_t count = 0;
  std::vector<std::uint64_t> first; ///< The lowest few indices.
};

BufferDifference compareBuffers(std::span<const BufferView* const> versions);

} // namespace ptxi::launch

#pragma once

#include "launch/files/json_value.h"
#include "launch/spec.h"
#include "machine/async/tensor_map.h"
#include "machine/memory/region.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::launch {

/// A tensor map as a launch file gives it. Its 128 bytes are known only once its buffer has an address.
struct TensorArgument {
  machine::TensorMap map;
  std::string buffer;
  /// The buffer itself, where the entry defines it: a kernel need not get a pointer to it.
  std::optional<Argument> ownBuffer;
  std::uint64_t offset = 0; ///< In bytes, within the buffer.
  Location location;

  /// Throws Error if the tensor does not fit into the buffer.
  machine::TensorMapBytes encodeOver(const machine::Region& target) const;
};

inline constexpr std::string_view kTensorMapType = "tensor-map";

/// Reads an entry of that type. `readBuffer` reads any other entry. Throws Error.
Argument readTensorArgument(const JsonValue& entry, llvm::function_ref<Argument(const JsonValue&)> readBuffer);

} // namespace ptxi::launch

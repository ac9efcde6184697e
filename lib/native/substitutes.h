#pragma once

#include "native/row.h"

namespace ptxi::native {

/// Makes an operation that AVX2 lacks out of others, or declines it. Gives nothing for one that AVX2 has.
std::optional<Row> substituteFor(Opcode opcode, std::span<const Row> arguments, std::uint64_t immediate);

} // namespace ptxi::native

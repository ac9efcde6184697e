#pragma once

// The files that hold a buffer's elements: NumPy arrays, tables of numbers as text, and raw bytes.

#include "launch/data/array.h"
#include "support/files.h"

namespace ptxi::launch {

/// With no type, a .npy file has its own and raw bytes are u8. Throws Error.
Array readDataFile(const std::string& path, std::optional<ir::Type> type);

/// The file's extension chooses the format. An empty `shape` stands for one dimension.
void writeDataFile(OutputFile& file, ir::Type type, std::span<const std::uint8_t> bytes,
                   std::span<const std::uint64_t> shape = {});

} // namespace ptxi::launch

#pragma once

// Numbers as text: what NumPy, pandas, a spreadsheet or a person writes.

#include "ir/type.h"
#include "support/source.h"

namespace ptxi::launch {

/// How many of the words of a file are numbers. Binary data has few.
enum class Numbers : std::uint8_t { Few, Most, Only };
Numbers numbersIn(std::string_view startOfFile);

/// The elements, row by row. In a spreadsheet's file a blank line may be an empty cell. Throws Error for whatever could
/// be read in two ways, such as a decimal comma or an index column.
std::vector<std::uint64_t> readTable(const SourceFile& file, ir::Type type, bool isSpreadsheet);

/// An element as `readTable` reads it back.
std::string tableCell(ir::Type type, std::uint64_t bits);

} // namespace ptxi::launch

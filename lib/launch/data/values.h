#pragma once

// Numbers as users type and read them. Every parser throws Error, with no location.

#include "ir/dim3.h"
#include "ir/type.h"

#include <limits>
#include <span>
#include <string>

namespace ptxi::launch {

/// What a buffer may hold: u8 to u64, s8 to s64, b8 to b64, f16, bf16, f32, f64, the narrow floats, and e2m1x2.
ir::Type parseElementType(std::string_view name);

/// The bits of a number, for any type of up to 64 bits. An integer is decimal, `0x` or `0b`, and may be negative in
/// any type. A float is decimal, `inf`, `nan` or `0x1.8p3`, or its bits: `0x3f800000`, `0f3F800000`, `0d...`.
std::uint64_t parseValue(ir::Type type, std::string_view text);

/// Integers in decimal, bits and packed types in hex, floats in the fewest digits that read back the same.
std::string formatValue(ir::Type type, std::uint64_t bits);

/// The element that is nearest to a number. An integer wraps.
std::uint64_t valueOf(ir::Type type, double number);

std::uint64_t loadElement(ir::Type type, std::span<const std::uint8_t> bytes, std::uint64_t index);
void storeElement(ir::Type type, std::span<std::uint8_t> bytes, std::uint64_t index, std::uint64_t bits);

/// A whole number within bounds: `4096`, `0x1000` or `1e9`.
std::uint64_t parseCount(std::string_view text, std::uint64_t least = 0,
                         std::uint64_t most = std::numeric_limits<std::uint64_t>::max());

/// A count that may end in K, M, G or T, with or without "iB" or "B". All are powers of 1024.
std::uint64_t parseByteCount(std::string_view text, std::uint64_t most = std::numeric_limits<std::uint64_t>::max());

/// `X[,Y[,Z]]`
ir::Dim3 parseExtent(std::string_view text);

/// The position of `word` in `choices`. The error lists them.
std::size_t parseChoice(std::string_view word, std::span<const std::string_view> choices);

} // namespace ptxi::launch

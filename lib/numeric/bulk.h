#pragma once

// Makes many numbers at a time, for filling buffers.

#include "numeric/format.h"

#include <random>
#include <span>

namespace ptxi::numeric {

/// The engine's next outputs.
void drawAll(std::mt19937_64& engine, std::span<std::uint64_t> words);

/// Replaces each unsigned integer by what `fromDouble` makes of it as a double times `unit`, which is a power of two.
void roundAll(Format format, double unit, std::span<std::uint64_t> words);

} // namespace ptxi::numeric

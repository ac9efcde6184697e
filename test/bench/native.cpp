#include "native.h"

#include "numeric/host_float.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

namespace ptxi::bench {

std::uint32_t mix(std::uint32_t x) {
  x = (x ^ x >> 16) * 0x7feb352d;
  x = (x ^ x >> 15) * 0x846ca68b;
  return x ^ x >> 16;
}

void saxpy(std::uint32_t n, float a, const float* x, float* y) {
  for (std::uint32_t i = 0; i < n; ++i)
    y[i] = a * x[i] + y[i];
}

void matmul(std::uint32_t n, const float* a, const float* b, float* c) {
  constexpr std::uint32_t kTile = 16;
  using Tile = std::array<std::array<float, kTile>, kTile>;
  const auto forEachCell = [](auto visit) {
    for (std::uint32_t y = 0; y < kTile; ++y)
      for (std::uint32_t x = 0; x < kTile; ++x)
        visit(y, x);
  };
  for (std::uint32_t top = 0; top < n; top += kTile)
    for (std::uint32_t left = 0; left < n; left += kTile) {
      Tile sums{};
      Tile fromA;
      Tile fromB;
      for (std::uint32_t depth = 0; depth < n; depth += kTile) {
        forEachCell([&](std::uint32_t y, std::uint32_t x) {
          fromA[y][x] = a[(top + y) * n + depth + x];
          fromB[y][x] = b[(depth + y) * n + left + x];
        });
        forEachCell([&](std::uint32_t y, std::uint32_t x) {
          for (std::uint32_t k = 0; k < kTile; ++k)
            sums[y][x] += fromA[y][k] * fromB[k][x];
        });
      }
      forEachCell([&](std::uint32_t y, std::uint32_t x) { c[(top + y) * n + left + x] = sums[y][x]; });
    }
}

void reduce(std::uint32_t n, const std::uint32_t* in, std::uint32_t* out) {
  for (std::uint32_t first = 0; first < n; first += 256) {
    std::uint32_t sum = 0;
    for (std::uint32_t i = first; i < first + 256; ++i)
      sum += in[i] ^ i;
    out[first / 256] = sum;
  }
}

void mandelbrot(std::uint32_t width, std::uint32_t mostRounds, std::uint32_t* out) {
  for (std::uint32_t row = 0; row < width; ++row)
    for (std::uint32_t column = 0; column < width; ++column) {
      const float real = column * (3.0F / 256) - 2.0F;
      const float imaginary = row * (3.0F / 256) - 1.5F;
      std::uint32_t round = 0;
      for (float x = 0, y = 0; round < mostRounds && x * x + y * y <= 4.0F; ++round) {
        const float nextX = x * x - y * y + real;
        y = (x + x) * y + imaginary;
        x = nextX;
      }
      out[row * width + column] = round;
    }
}

void histogram(std::uint32_t n, std::uint32_t* bins) {
  for (std::uint32_t i = 0; i < n; ++i)
    ++bins[mix(i) & 255];
}

void hash(std::uint32_t threads, std::uint32_t rounds, std::uint32_t* out) {
  for (std::uint32_t i = 0; i < threads; ++i) {
    std::uint32_t value = i;
    for (std::uint32_t round = 0; round < rounds; ++round)
      value = mix(value + round);
    out[i] = value;
  }
}

void counters(std::uint32_t n, const std::uint32_t* words, std::uint32_t* bins) {
  for (std::uint32_t i = 0; i < n; ++i)
    for (unsigned shift = 0; shift < 32; shift += 4)
      ++bins[words[i] >> shift & 15];
}

void relax(std::uint32_t n, const std::uint32_t* edges, const std::uint32_t* before, std::uint32_t* after) {
  for (std::uint32_t vertex = 0; vertex < n; ++vertex)
    for (std::uint32_t i = 0; i <= before[vertex] % 8; ++i) {
      const std::uint32_t edge = edges[i * n + vertex];
      if (const std::uint32_t offer = before[vertex] + (edge >> 26); offer < before[edge % n])
        after[edge % n] = std::min(after[edge % n], offer);
    }
}

void scatter(std::uint32_t n, std::uint32_t rows, const std::uint32_t* keys, const float* terms, float* table) {
  for (std::uint32_t block = 0; block < n; ++block)
    for (std::uint32_t i = 0, row = keys[block] % rows; i < 512; ++i)
      table[row * 512 + i] += terms[block * 512 + i];
}

void scan(std::uint32_t n, const std::uint32_t* in, std::uint32_t* out) { std::partial_sum(in, in + n, out); }

void walk(std::uint32_t threads, std::uint32_t leaves, const std::uint32_t* nodes, std::uint32_t* found) {
  for (std::uint32_t thread = 0; thread < threads; ++thread) {
    std::array<std::uint32_t, 16> pending;
    std::uint32_t total = 0;
    for (std::uint32_t node = 1, count = 0; node != 0;) {
      const bool wanted = (thread + nodes[node]) * 0x9e3779b9 < 0xb0000000;
      if (wanted && node < leaves) {
        pending[count++] = 2 * node + 1;
        node *= 2;
      } else {
        total += wanted ? node : 0;
        node = count != 0 ? pending[--count] : 0;
      }
    }
    found[thread] = total;
  }
}

void debug(std::uint32_t n, const std::uint32_t* in, std::uint32_t* out) {
  for (std::uint32_t thread = 0; thread < n; ++thread) {
    std::uint32_t least = ~0U;
    std::uint32_t most = 0;
    for (std::uint32_t i = thread; i < thread + 32; ++i) {
      least = std::min(least, in[i < n ? i : i - n]);
      most = std::max(most, in[i < n ? i : i - n]);
    }
    out[thread] = most - least;
  }
}

void nibbles(std::uint32_t rows, std::uint32_t words, const std::uint32_t* weights, const std::int8_t* vector,
             std::uint32_t* out) {
  for (std::uint32_t row = 0; row < rows; ++row) {
    int sum = 0;
    for (std::uint32_t i = 0; i < words; ++i)
      for (unsigned nibble = 0; nibble < 8; ++nibble)
        sum += (static_cast<int>(weights[row * words + i] >> 4 * nibble & 15) - 8) *
               vector[8 * i + nibble % 2 * 4 + nibble / 2];
    out[row] = sum;
  }
}

void tensor(std::uint32_t n, const std::uint16_t* a, const std::uint16_t* b, float* c) {
  const std::size_t square = std::size_t{n} * n;
  std::vector<float> wide(2 * square);
  std::transform(b, b + square, std::transform(a, a + square, wide.begin(), numeric::host::Half::widen),
                 numeric::host::Half::widen);
  matmul(n, wide.data(), wide.data() + square, c);
}

void softmax(std::uint32_t rows, std::uint32_t width, const std::uint16_t* scores, float* shares) {
  for (; rows != 0; --rows, scores += width, shares += width) {
    const std::span row(shares, width);
    std::transform(scores, scores + width, shares, numeric::host::Half::widen);
    const float most = *std::ranges::max_element(row);
    float total = 0;
    for (float& share : row)
      total += share = std::exp(share - most);
    for (float& share : row)
      share /= total;
  }
}

} // namespace ptxi::bench

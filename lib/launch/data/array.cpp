#include "launch/data/array.h"

#include "launch/data/float_types.h"
#include "launch/data/values.h"
#include "numeric/bulk.h"
#include "numeric/narrow_float.h"
#include "support/diagnostic.h"
#include "support/files.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <istream>
#include <numeric>
#include <random>

namespace ptxi::launch {
namespace {

/// Replaces each whole number by the `valueOf` it times `unit`.
void valuesOf(ir::Type type, double unit, std::span<std::uint64_t> numbers) {
  if (const std::optional<numeric::Format> format = floatFormatOf(type))
    return numeric::roundAll(*format, unit, numbers);
  if (type == ir::Type::E2M1x2) {
    valuesOf(ir::Type::E2M1, unit, numbers);
    for (std::uint64_t& number : numbers)
      number *= kBothNibbles;
    return;
  }
  numeric::roundAll(numeric::kF64, unit, numbers);
  constexpr std::uint64_t kRebias = numeric::kF64.bias() - numeric::kUe8m0Bias;
  for (std::uint64_t& bits : numbers)
    bits = type == ir::Type::UE8M0 ? std::max(bits >> numeric::kF64.fractionBits, kRebias) - kRebias
                                   : valueOf(type, std::bit_cast<double>(bits));
}

struct ArrayWriter {
  using Batch = std::span<std::uint64_t>;
  static constexpr std::uint64_t kUnlimited = ~std::uint64_t{0};

  void operator()(const Array::Undefined& /*contents*/) const {}
  void operator()(const Array::Listed& listed) const { std::ranges::copy(listed.bytes, bytes.begin()); }

  void operator()(const Array::Filled& filled) const {
    storeElement(array.type, bytes, 0, filled.bits);
    for (std::size_t done = ir::bytesOf(array.type); done < bytes.size(); done *= 2)
      std::copy_n(bytes.begin(), std::min(done, bytes.size() - done), &bytes[done]);
  }

  void operator()(const Array::Iota& /*contents*/) const {
    generate(kUnlimited, [&](std::uint64_t first, Batch batch) {
      std::iota(batch.begin(), batch.end(), first);
      if (ir::isFloat(array.type))
        valuesOf(array.type, 1, batch);
    });
  }

  void operator()(const Array::Random& random) const {
    std::mt19937_64 engine(random.seed); // The standard fixes an engine's output, but not a distribution's.
    const bool isFloat = ir::isFloat(array.type);
    generate(isFloat ? valueOf(array.type, 1) - 1 : kUnlimited, [&](std::uint64_t /*first*/, Batch batch) {
      numeric::drawAll(engine, batch);
      if (isFloat)
        valuesOf(array.type, 0x1p-64, batch);
    });
  }

  void operator()(const Array::InFile& file) const {
    const std::unique_ptr<std::istream> stream = openInput(file.path, FileKind::Data);
    stream->seekg(static_cast<std::streamoff>(file.offset));
    if (!stream->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
      throw Error(Status::Invalid, concat("cannot read all of ", quote(file.path)));
  }

  /// `fill` makes the elements from `first` on, which are then limited to `most`.
  template <class Fill>
  void generate(std::uint64_t most, Fill fill) const {
    std::array<std::uint64_t, 1024> words;
    const unsigned size = ir::bytesOf(array.type);
    for (std::uint64_t first = 0; first < array.count; first += words.size()) {
      const Batch batch = std::span(words).first(std::min<std::uint64_t>(words.size(), array.count - first));
      fill(first, batch);
      switch (size) {
      case 1: store<std::uint8_t>(batch, most, &bytes[first * size]); break;
      case 2: store<std::uint16_t>(batch, most, &bytes[first * size]); break;
      case 4: store<std::uint32_t>(batch, most, &bytes[first * size]); break;
      default: store<std::uint64_t>(batch, most, &bytes[first * size]);
      }
    }
  }

  template <class Element>
  static void store(Batch batch, std::uint64_t most, std::uint8_t* to) {
    for (const std::uint64_t word : batch) {
      const auto element = static_cast<Element>(std::min(word, most));
      std::memcpy(to, &element, sizeof element);
      to += sizeof element;
    }
  }

  const Array& array;
  std::span<std::uint8_t> bytes;
};

/// A file of packed elements would otherwise be taken for half as many.
void requireNoSpareBits(ir::Type type, std::span<const std::uint8_t> bytes) {
  if (type != ir::Type::E2M1 && type != ir::Type::E2M3 && type != ir::Type::E3M2)
    return;
  const unsigned width = type == ir::Type::E2M1 ? 4 : 6;
  const auto wide = std::ranges::find_if(bytes, [&](std::uint8_t byte) { return byte >> width != 0; });
  if (wide != bytes.end())
    throw Error(Status::Invalid,
                concat("element ", wide - bytes.begin(), " of the data is ", hex(*wide), ", but ", ir::nameOf(type),
                       " has only the low ", width, " bits of a byte; read packed data as ",
                       type == ir::Type::E2M1 ? "e2m1x2 or u8" : "u8"));
}

} // namespace

Array Array::of(ir::Type type, std::span<const std::uint64_t> elements) {
  Listed listed{std::vector<std::uint8_t>(elements.size() * ir::bytesOf(type))};
  for (std::size_t i = 0; i < elements.size(); ++i)
    storeElement(type, listed.bytes, i, elements[i]);
  return {type, elements.size(), std::move(listed)};
}

Array Array::ofHex(std::string_view digits) {
  std::string bare(digits);
  std::erase(bare, ' ');
  std::string bytes;
  if (bare.size() % 2 != 0 || !llvm::tryGetFromHex(bare, bytes))
    throw Error(Status::Invalid, concat(quote(digits), " is not pairs of hex digits, in memory order and without 0x"));
  return {ir::Type::B8, bytes.size(), Listed{{bytes.begin(), bytes.end()}}};
}

void Array::expectCount(std::uint64_t expected) const {
  if (count != expected)
    throw Error(Status::Invalid, concat("expected ", counted(expected, "element"), ", but got ", count));
}

void Array::writeTo(std::span<std::uint8_t> bytes) const {
  if (count != 0)
    std::visit(ArrayWriter{*this, bytes.first(size())}, contents);
  if (defined())
    requireNoSpareBits(type, bytes.first(size()));
}

std::vector<std::uint8_t> Array::bytes() const {
  std::vector<std::uint8_t> all(size());
  writeTo(all);
  return all;
}

} // namespace ptxi::launch

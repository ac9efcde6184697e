#include "launch/data/array.h"

#include "launch/data/values.h"
#include "support/diagnostic.h"
#include "support/files.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <istream>
#include <random>

namespace ptxi::launch {
namespace {

struct ArrayWriter {
  void operator()(const Array::Undefined& /*contents*/) const {}
  void operator()(const Array::Listed& listed) const { std::ranges::copy(listed.bytes, bytes.begin()); }

  void operator()(const Array::Filled& filled) const {
    storeElement(array.type, bytes, 0, filled.bits);
    for (std::size_t done = ir::bytesOf(array.type); done < bytes.size(); done *= 2)
      std::copy_n(bytes.begin(), std::min(done, bytes.size() - done), &bytes[done]);
  }

  void operator()(const Array::Iota& /*contents*/) const {
    if (array.type == ir::Type::F32)
      generate([](std::uint64_t i) { return std::bit_cast<std::uint32_t>(static_cast<float>(i)); });
    else if (ir::isFloat(array.type))
      generate([&](std::uint64_t i) { return valueOf(array.type, static_cast<double>(i)); });
    else
      generate([](std::uint64_t i) { return i; });
  }

  void operator()(const Array::Random& random) const {
    std::mt19937_64 engine(random.seed); // The standard fixes an engine's output, but not a distribution's.
    const std::uint64_t belowOne = valueOf(array.type, 1) - 1;
    const bool isFloat = ir::isFloat(array.type);
    generate([&](std::uint64_t /*index*/) -> std::uint64_t {
      return isFloat ? std::min(valueOf(array.type, static_cast<double>(engine()) * 0x1p-64), belowOne) : engine();
    });
  }

  void operator()(const Array::InFile& file) const {
    const std::unique_ptr<std::istream> stream = openInput(file.path, FileKind::Data);
    stream->seekg(static_cast<std::streamoff>(file.offset));
    if (!stream->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)))
      throw Error(Status::Invalid, concat("cannot read all of ", quote(file.path)));
  }

  template <class BitsAt>
  void generate(BitsAt bitsAt) const {
    const unsigned size = ir::bytesOf(array.type);
    for (std::uint64_t i = 0; i < array.count; ++i) {
      const std::uint64_t bits = bitsAt(i);
      std::memcpy(&bytes[i * size], &bits, size);
    }
  }

  const Array& array;
  std::span<std::uint8_t> bytes;
};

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
}

std::vector<std::uint8_t> Array::bytes() const {
  std::vector<std::uint8_t> all(size());
  writeTo(all);
  return all;
}

} // namespace ptxi::launch

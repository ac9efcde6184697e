#include "launch/data/array.h"

#include "launch/data/npy.h"
#include "launch/data/values.h"
#include "support/diagnostic.h"
#include "support/files.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

namespace ptxi::launch {
namespace {

/// A pipe cannot be read twice, so all that it holds is kept.
constexpr std::uint64_t kLargestPipe = std::uint64_t{1} << 30;

Array arrayOfTextFile(const std::string& path, ir::Type type) {
  constexpr std::string_view kSeparators = " \t\n,";
  const SourceFile file(path, readText(path));
  std::vector<std::uint64_t> elements;
  const std::string_view text = file.text();
  for (std::size_t at = text.find_first_not_of(kSeparators); at != std::string_view::npos;) {
    const std::string_view word = text.substr(at, text.find_first_of(kSeparators, at) - at);
    try {
      elements.push_back(parseValue(type, word));
    } catch (const Error& error) {
      const SourceRange range = {static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(word.size())};
      throw Error(Status::Invalid,
                  error.diagnostics().front().message + "; expected only numbers, between commas or white space",
                  file.locate(range));
    }
    at = text.find_first_not_of(kSeparators, at + word.size());
  }
  return Array::of(type, elements);
}

/// False if the file cannot give that many bytes.
bool readPart(const std::string& path, std::uint64_t offset, std::span<char> into) {
  std::ifstream file(path, std::ios::binary);
  return file.seekg(static_cast<std::streamoff>(offset)).read(into.data(), std::ssize(into)).good();
}

/// The type, count and shape of a file of `size` bytes that begins with `start`, and where its elements begin.
std::pair<Array, std::uint64_t> layoutOf(const std::string& path, std::string_view start, std::uint64_t size,
                                         std::optional<ir::Type> type) {
  if (!isNpy(start) && !path.ends_with(".npy")) {
    const ir::Type element = type.value_or(ir::Type::U8);
    if (size % ir::bytesOf(element) != 0)
      throw Error(Status::Invalid, concat(quote(path), " has ", counted(size, "byte"), ", which is no whole number of ",
                                          ir::nameOf(element), " elements"));
    return {{.type = element, .count = size / ir::bytesOf(element)}, 0};
  }
  const NpyHeader header = parseNpyHeader(path, start, size);
  // NumPy has no bf16 or fp8, so unsigned integers of their width stand for them.
  if (type && *type != header.type && npyTypeFor(*type) != header.type)
    throw Error(Status::Invalid, concat(quote(path), " holds ", ir::nameOf(header.type), ", not ", ir::nameOf(*type),
                                        "; change the type, or convert the array with astype()"));
  return {{.type = type.value_or(header.type), .count = header.count, .shape = header.shape}, header.size};
}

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
    if (!readPart(file.path, file.offset, {reinterpret_cast<char*>(bytes.data()), bytes.size()}))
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

Array Array::ofFile(const std::string& path, std::optional<ir::Type> type) {
  if (path.ends_with(".txt") || path.ends_with(".csv")) {
    if (!type)
      throw Error(Status::Invalid, concat("the numbers in ", quote(path), " need a type, such as f32"));
    return arrayOfTextFile(path, *type);
  }
  std::error_code irregular;
  const std::uint64_t size = std::filesystem::file_size(path, irregular);
  std::string start(irregular ? 0 : std::min<std::uint64_t>(size, kLongestNpyHeader), '\0');
  if (!irregular && readPart(path, 0, start)) {
    auto [array, offset] = layoutOf(path, start, size, type);
    array.contents = InFile{path, offset};
    return array;
  }
  const std::string whole = readFile(path, kLargestPipe);
  auto [array, offset] = layoutOf(path, whole, whole.size(), type);
  array.contents = Listed{{whole.begin() + static_cast<std::ptrdiff_t>(offset), whole.end()}};
  return array;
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

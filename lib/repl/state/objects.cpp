#include "repl/state/objects.h"

#include "isa/matrix/matrix_descriptor.h"
#include "launch/data/values.h"
#include "launch/tensor_argument.h"
#include "repl/snippet/workspace.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace ptxi::repl {
namespace {

using machine::TensorMap;

const Buffer& withObjects(State& state, const Buffer& buffer, Buffer::Object object) {
  Buffer& own = state.buffers.edit(buffer);
  own.object = object;
  return own;
}

std::string field(std::string_view name, std::string_view value) {
  return concat("  ", leftAligned(std::string(name), 18), value, '\n');
}

template <class Numbers>
std::string firstOf(const Numbers& numbers, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < std::min(count, numbers.size()); ++i)
    text += concat(i == 0 ? "" : ", ", numbers[i]);
  return text;
}

std::string describeAddress(const State& state, machine::Address address) {
  const Buffer* buffer = bufferAt(state, address);
  return buffer == nullptr ? hex(address) + ", which is in no buffer"
                           : concat(buffer->name, '+', offsetIn(*buffer, address));
}

std::string bytesOrNone(unsigned bytes) { return bytes == 0 ? "none" : counted(bytes, "byte"); }

} // namespace

const Buffer& addMbarriers(State& state, const std::string& name, machine::MbarrierFields fields, std::uint64_t count,
                           const runtime::Policy& policy) {
  const launch::Array array = {ir::Type::B64, count, launch::Array::Filled{fields.encode()}};
  return withObjects(state, addBuffer(state, name, ir::Space::Shared, array, policy), Buffer::Object::Mbarrier);
}

const Buffer& addTensorMaps(State& state, const std::string& name, ir::Space space, const TensorMap& map,
                            std::uint64_t count, const runtime::Policy& policy) {
  if (const std::string problem = map.problem(); !problem.empty())
    throw Error(Status::Invalid, problem);
  launch::Array::Listed listed;
  const machine::TensorMapBytes bytes = map.encode();
  for (std::uint64_t i = 0; i < count; ++i)
    listed.bytes.insert(listed.bytes.end(), bytes.begin(), bytes.end());
  const launch::Array array = {ir::Type::B32, listed.bytes.size() / 4, std::move(listed)};
  return withObjects(state, addBuffer(state, name, space, array, policy), Buffer::Object::TensorMap);
}

TensorMap denseMapOf(const Buffer& tensor, std::span<const std::uint64_t> dims, std::span<const std::uint64_t> box) {
  TensorMap map = {.rank = static_cast<unsigned>(dims.size()), .address = tensor.address};
  const std::span<const std::string_view> names = machine::tensorElementNames();
  auto element = std::ranges::find(names, ir::nameOf(tensor.type));
  if (element == names.end())
    element = std::ranges::find(names, concat('u', ir::bitsOf(tensor.type)));
  map.element = static_cast<machine::TensorElement>(element - names.begin());
  for (std::size_t i = 0; i < dims.size(); ++i) {
    map.dims[i] = dims[i];
    map.box[i] = box[i];
    if (i > 0)
      map.strides[i - 1] =
          llvm::SaturatingMultiply<std::uint64_t>(i == 1 ? ir::bytesOf(tensor.type) : map.strides[i - 2], dims[i - 1]);
  }
  return map;
}

TensorMap parseTensorMap(const State& state, std::span<const std::string_view> words) {
  static constexpr std::string_view kKeys[] = {"dims", "box", "strides", "swizzle", "fill", "mode"};
  static constexpr std::string_view kModes[] = {"tiled", "im2col"};
  static constexpr std::string_view kFills[] = {"zero", "nan"};
  const Buffer* tensor = words.empty() ? nullptr : state.findBuffer(words[0]);
  if (tensor == nullptr || tensor->space != ir::Space::Global)
    throw Error(Status::Invalid, "a tensor map needs a global buffer, as in ':tensormap map src dims=64,32 box=16,8'");
  std::map<std::string_view, std::vector<std::uint64_t>> numbers = {
      {"dims", {tensor->count()}}, {"swizzle", {0}}, {"fill", {0}}, {"mode", {0}}};
  for (const std::string_view word : words.subspan(1)) {
    const std::size_t equals = std::min(word.find('='), word.size() - 1);
    const std::string_view key = kKeys[launch::parseChoice(word.substr(0, word.find('=')), kKeys)];
    numbers[key].clear();
    for (const std::string_view number : split(word.substr(equals + 1), ','))
      numbers[key].push_back(key == "fill"   ? launch::parseChoice(number, kFills)
                             : key == "mode" ? launch::parseChoice(number, kModes)
                                             : launch::parseCount(number, 0, UINT32_MAX));
  }
  const std::size_t rank = numbers["dims"].size();
  if (rank > TensorMap::kMaxRank || numbers["box"].size() != rank ||
      (numbers.contains("strides") && numbers["strides"].size() + 1 != rank))
    throw Error(Status::Invalid,
                "dims= and box= each need one to five sizes, the innermost first, and strides= one fewer");
  launch::TensorArgument argument = {denseMapOf(*tensor, numbers["dims"], numbers["box"]), tensor->name};
  std::ranges::copy(numbers["strides"], argument.map.strides.begin());
  argument.map.swizzle = numbers["swizzle"][0];
  if (numbers["mode"][0] != 0)
    argument.map.im2col = machine::Im2col();
  argument.map.fillsWithNan = numbers["fill"][0] != 0;
  if (const std::string problem = argument.map.problem(); !problem.empty())
    throw Error(Status::Invalid, problem);
  return TensorMap::decode(argument.encodeOver({.base = tensor->address, .size = tensor->size}));
}

TensorMap tensorMapIn(const Buffer& buffer, std::uint64_t offset) {
  machine::TensorMapBytes bytes{};
  if (offset + bytes.size() > buffer.size)
    throw Error(Status::Invalid, concat("a tensor map has ", bytes.size(), " bytes, which ", quote(buffer.name),
                                        " does not hold there"));
  buffer.contents->bytes.copyTo(bytes, offset);
  return TensorMap::decode(bytes);
}

std::string describeMbarrier(const Held& held) {
  const auto fields = machine::MbarrierFields::decode(held.bits);
  if (!held.isDefined() || fields.expected == 0)
    return "  not initialised\n";
  return field("phase parity", concat(int{fields.parity})) + field("arrivals expected", concat(fields.expected)) +
         field("arrivals pending", concat(fields.pending)) + field("bytes pending", concat(fields.bytes));
}

std::string describeTensorMap(const TensorMap& map, const State& state) {
  const std::span<const std::string_view> elements = machine::tensorElementNames();
  const auto element = static_cast<std::size_t>(map.element);
  const std::string problem = map.problem();
  return field("address", describeAddress(state, map.address)) +
         field("element", element < elements.size() ? elements[element] : "unknown") +
         field("dims", firstOf(map.dims, map.rank)) +
         field("strides in bytes", map.rank > 1 ? firstOf(map.strides, map.rank - 1) : "none") +
         field("box", firstOf(map.box, map.rank) +
                          (problem.empty() ? concat(" (", counted(map.boxBytes(), "byte"), ')') : "")) +
         field("element strides", firstOf(map.elementStrides, map.rank)) +
         field("interleave", bytesOrNone(map.interleave)) + field("swizzle", bytesOrNone(map.swizzle)) +
         field("fill", map.fillsWithNan ? "nan" : "zero") +
         (map.im2col ? field("im2col pixels", concat(map.im2col->pixels)) : "") +
         (problem.empty() ? "" : field("invalid", problem));
}

std::string describeMatrixDescriptor(std::uint64_t bits, const State& state) {
  const auto descriptor = isa::MatrixDescriptor::decode(bits);
  return field("start", describeAddress(state, descriptor.start)) +
         field("leading offset", counted(descriptor.leadingOffset, "byte")) +
         field("stride offset", counted(descriptor.strideOffset, "byte")) +
         field("base offset", concat(descriptor.baseOffset)) + field("swizzle", bytesOrNone(descriptor.swizzle));
}

const Buffer* bufferAt(const State& state, machine::Address address) {
  for (const Buffer& buffer : llvm::reverse(state.buffers))
    if (!buffer.name.empty() && !buffer.isFreed && buffer.space != ir::Space::Local &&
        offsetIn(buffer, address) < buffer.size)
      return &buffer;
  return nullptr;
}

std::uint64_t offsetIn(const Buffer& buffer, machine::Address address) {
  const machine::Address generic = buffer.address + machine::windowOf(buffer.space);
  return address - (address >= generic ? generic : buffer.address);
}

} // namespace ptxi::repl

#include "launch/tensor_argument.h"

#include "launch/data/values.h"
#include "support/text.h"

#include <llvm/Support/MathExtras.h>

namespace ptxi::launch {
namespace {

using machine::TensorMap;

std::size_t readTensorChoice(const JsonValue& value, std::span<const std::string_view> choices) {
  return value.locating([&] { return parseChoice(value.string(), choices); });
}

template <class T>
void readPerDimension(const JsonValue& list, std::span<T> numbers, std::string_view which = "each dimension") {
  if (list.elements().size() != numbers.size())
    list.refuse(concat("expected ", counted(numbers.size(), "number"), ", one for ", which));
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = list.elements()[i].count(0, std::numeric_limits<T>::max());
}

void readIm2col(const JsonValue& entry, const JsonValue& column, TensorMap& map) {
  static constexpr std::string_view kKeys[] = {"lower", "upper", "channels", "pixels"};
  column.allowKeys(kKeys);
  if (const JsonValue* box = entry.find("box"))
    box->refuse(R"(a map with "im2col" has no "box")");
  if (map.rank < 3)
    column.refuse("a tensor in im2col mode has at least 3 dimensions");
  machine::Im2col& im2col = map.im2col.emplace();
  for (const auto& [key, corner] : {std::pair{"lower", &im2col.lower}, {"upper", &im2col.upper}}) {
    const JsonValue& list = column.at(key);
    if (list.elements().size() != map.imageRank())
      list.refuse(concat("expected ", counted(map.imageRank(), "number"), ", one for each dimension of an image"));
    for (unsigned axis = 0; axis < map.imageRank(); ++axis)
      (*corner)[axis] = static_cast<std::int32_t>(list.elements()[axis].integer(INT16_MIN, INT16_MAX));
  }
  map.box[0] = column.at("channels").count(0, UINT32_MAX);
  im2col.pixels = column.at("pixels").count(0, UINT32_MAX);
}

TensorMap readTensorMap(const JsonValue& entry) {
  static constexpr std::string_view kFills[] = {"zero", "nan"};
  TensorMap map;
  map.element =
      static_cast<machine::TensorElement>(readTensorChoice(entry.at("element"), machine::tensorElementNames()));
  const JsonValue& dims = entry.at("dims");
  if (dims.elements().empty() || dims.elements().size() > TensorMap::kMaxRank)
    dims.refuse("expected one to five sizes, the innermost dimension's first");
  map.rank = dims.elements().size();
  readPerDimension(dims, std::span(map.dims).first(map.rank));
  if (const JsonValue* column = entry.find("im2col"))
    readIm2col(entry, *column, map);
  else
    readPerDimension(entry.at("box"), std::span(map.box).first(map.rank));
  if (const JsonValue* steps = entry.find("element_strides"))
    readPerDimension(*steps, std::span(map.elementStrides).first(map.rank));
  for (const auto& [key, bytes] : {std::pair{"interleave", &map.interleave}, {"swizzle", &map.swizzle}})
    if (const JsonValue* value = entry.find(key))
      *bytes = value->count(0, UINT32_MAX);
  if (const JsonValue* fill = entry.find("fill"))
    map.fillsWithNan = readTensorChoice(*fill, kFills) == 1;

  if (const JsonValue* strides = entry.find("strides"))
    readPerDimension(*strides, std::span(map.strides).first(map.rank - 1), "each dimension but the first");
  else
    for (unsigned i = 0; i + 1 < map.rank; ++i)
      map.strides[i] =
          llvm::SaturatingMultiply<std::uint64_t>(i == 0 ? map.unitBytes() : map.strides[i - 1], map.dims[i]);
  return map;
}

} // namespace

machine::TensorMapBytes TensorArgument::encodeOver(const machine::Region& target) const {
  std::uint64_t end = offset + map.dims[0] * map.unitBytes();
  for (unsigned i = 1; i < map.rank; ++i)
    end = llvm::SaturatingMultiplyAdd(map.dims[i] - 1, map.strides[i - 1], end);
  if (end > target.size)
    throw Error(Status::Invalid,
                concat("the tensor needs ", counted(end, "byte"), ", but ", quote(buffer), " has ", target.size),
                location);
  TensorMap placed = map;
  placed.address = target.base + offset;
  if (const std::string problem = placed.problem(); !problem.empty())
    throw Error(Status::Invalid, problem, location);
  return placed.encode();
}

Argument readTensorArgument(const JsonValue& entry, llvm::function_ref<Argument(const JsonValue&)> readBuffer) {
  static constexpr std::string_view kKeys[] = {"name",    "type",    "buffer", "offset",          "element",
                                               "dims",    "strides", "box",    "element_strides", "interleave",
                                               "swizzle", "fill",    "im2col"};
  entry.allowKeys(kKeys);
  TensorArgument tensor = {.map = readTensorMap(entry), .location = entry.location()};
  if (const std::string problem = tensor.map.problem(); !problem.empty())
    entry.refuse(problem);
  if (const JsonValue* offset = entry.find("offset"))
    tensor.offset = offset->count(0, Array::kLongest);

  const JsonValue& buffer = entry.at("buffer");
  if (buffer.is(JsonValue::Kind::Object)) {
    tensor.ownBuffer = readBuffer(buffer);
    if (!tensor.ownBuffer->isBuffer() || tensor.ownBuffer->tensor)
      buffer.refuse(R"(expected a buffer with a "name")");
  }
  tensor.buffer = tensor.ownBuffer ? tensor.ownBuffer->name : buffer.string();

  const JsonValue* name = entry.find("name");
  return {name != nullptr ? name->string() : "",
          {ir::Type::B8, sizeof(machine::TensorMapBytes), Array::Filled()},
          entry.location(),
          std::make_shared<TensorArgument>(std::move(tensor))};
}

} // namespace ptxi::launch

#include "launch/spec.h"

#include "launch/data/data_file.h"
#include "launch/data/values.h"
#include "support/diagnostic.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <filesystem>

namespace ptxi::launch {
namespace {

[[noreturn]] void refuseSpec(std::string_view text, std::string_view why) {
  throw Error(Status::Invalid, concat(quote(text), ' ', why));
}

/// For text with no type in it, which is most often a bare number or a file's name.
[[noreturn]] void refuseUntyped(std::string_view text) {
  if (!text.empty() && llvm::all_of(text, llvm::isDigit))
    refuseSpec(text, concat("needs a type: u32:", text, " is a value, and f32[", text, "] a buffer"));
  if (const std::string extension = std::filesystem::path(text).extension(); isAnyOf(extension, {".npy", ".bin"}))
    refuseSpec(text, concat("needs an @ to be read as a file; did you mean ", quote(concat('@', text)), '?'));
  refuseSpec(text, "is neither a value, such as u32:7, nor a buffer, such as f32[256]:iota or @x.npy");
}

Array arrayInFolder(const std::string& folder, std::string_view path, std::optional<ir::Type> type) {
  return readDataFile(std::filesystem::path(folder) / path, type);
}

/// Contents that take their length from the count.
std::optional<Array::Contents> generatedContents(ir::Type type, std::string_view text) {
  if (text == "iota")
    return Array::Iota{};
  if (text == "random")
    return Array::Random{};
  if (text.starts_with("random:"))
    return Array::Random{parseCount(text.substr(text.find(':') + 1))};
  if (text == "zero" || text == "zeros")
    return Array::Filled{valueOf(type, 0)};
  if (text == "ones")
    return Array::Filled{valueOf(type, 1)};
  return std::nullopt;
}

Array listedContents(ir::Type type, std::string_view text) {
  std::vector<std::uint64_t> elements;
  for (const std::string_view value : split(text, ','))
    elements.push_back(parseValue(type, trim(value)));
  return Array::of(type, elements);
}

Argument* bufferNamed(std::vector<Argument>& arguments, const std::string& name) {
  const std::vector<Argument*> buffers = buffersAmong(arguments);
  const auto found = std::ranges::find(buffers, name, &Argument::name);
  return found == buffers.end() ? nullptr : *found;
}

Argument parseStruct(std::string_view text, const std::string& folder) {
  if (!text.ends_with('}') || text.find('{', 1) != std::string_view::npos)
    refuseSpec(text, "is not a flat list of fields, such as '{u32:4; x=f32[4]:iota}'; the shell needs the quotes");
  Argument whole;
  for (const std::string_view field : split(text.substr(1, text.size() - 2), ';'))
    whole.fields.push_back(parseArgument(field, folder));
  return whole;
}

} // namespace

std::uint64_t Argument::alignment() const {
  std::uint64_t bytes = isBuffer() ? sizeof(std::uint64_t) : ir::bytesOf(array.type);
  for (const Argument& field : fields)
    bytes = std::max(bytes, field.alignment());
  return bytes;
}

std::uint64_t Argument::size() const {
  std::uint64_t bytes = isBuffer() ? sizeof(std::uint64_t) : array.size();
  for (const Argument& field : fields)
    bytes = std::min(llvm::alignTo(bytes, field.alignment()) + field.size(), Array::kLongest);
  return llvm::alignTo(bytes, alignment());
}

std::vector<Argument*> buffersAmong(std::vector<Argument>& arguments) {
  std::vector<Argument*> buffers;
  for (Argument& argument : arguments) {
    if (argument.isBuffer())
      buffers.push_back(&argument);
    std::ranges::copy(buffersAmong(argument.fields), std::back_inserter(buffers));
  }
  return buffers;
}

void Spec::overrideWith(const Spec& other) {
  if (!other.kernel.empty())
    kernel = other.kernel;
  grid = other.grid ? other.grid : grid;
  block = other.block ? other.block : block;
  cluster = other.cluster ? other.cluster : cluster;
  sharedBytes = other.sharedBytes ? other.sharedBytes : sharedBytes;
  symbols.insert(symbols.end(), other.symbols.begin(), other.symbols.end());

  const auto isKnown = [&](const Argument& argument) { return bufferNamed(arguments, argument.name) != nullptr; };
  const bool allBuffers = std::ranges::all_of(arguments, &Argument::isBuffer);
  const bool isWholeList = other.argumentsComplete || (allBuffers && other.arguments.size() == arguments.size());
  if (!isWholeList && std::ranges::all_of(other.arguments, isKnown)) {
    for (const Argument& argument : other.arguments)
      *bufferNamed(arguments, argument.name) = argument;
  } else {
    arguments = other.arguments;
    argumentsComplete = other.argumentsComplete;
  }
}

Array::Contents parseFill(ir::Type type, std::string_view text) {
  const std::optional<Array::Contents> generated = generatedContents(type, text);
  return generated ? *generated : Array::Filled{parseValue(type, text)};
}

Array parseArray(std::string_view text, const std::string& folder) {
  text = trim(text);
  if (text.starts_with('@'))
    return arrayInFolder(folder, text.substr(1), std::nullopt);
  const std::size_t colon = text.find(':');
  const std::string_view head = trim(text.substr(0, colon));
  const std::size_t bracket = head.find('[');
  if (colon == std::string_view::npos && bracket == std::string_view::npos)
    refuseUntyped(text);
  const std::string_view contents = colon == std::string_view::npos ? "" : trim(text.substr(colon + 1));
  if (head == "bytes")
    return Array::ofHex(contents);

  const ir::Type type = parseElementType(trim(head.substr(0, bracket)));
  std::optional<std::uint64_t> count;
  if (bracket != std::string_view::npos) {
    if (!head.ends_with(']'))
      refuseSpec(text, "lacks the ']' after its count");
    count = parseCount(head.substr(bracket + 1, head.size() - bracket - 2), 0, Array::kLongest);
  }
  if (colon == std::string_view::npos)
    return {type, *count};
  if (!count && generatedContents(type, contents))
    refuseSpec(text, concat("needs a count, as in ", head, "[256]:", contents));

  const bool inFile = contents.starts_with('@');
  if (count && !inFile && contents.find(',') == std::string_view::npos)
    return {type, *count, parseFill(type, contents)};
  Array array = inFile ? arrayInFolder(folder, contents.substr(1), type) : listedContents(type, contents);
  array.expectCount(count.value_or(array.count));
  return array;
}

Argument parseArgument(std::string_view text, const std::string& folder) {
  if (trim(text).starts_with('{'))
    return parseStruct(trim(text), folder);
  const std::size_t equals = text.find_first_of("=:@");
  if (equals != std::string_view::npos && text[equals] == '=') {
    const std::string name(trim(text.substr(0, equals)));
    if (name.empty())
      refuseSpec(text, "lacks a name before its '='");
    return {name, parseArray(text.substr(equals + 1), folder)};
  }
  Array array = parseArray(text, folder);
  if (!array.defined())
    refuseSpec(text, concat("needs a name to be a buffer, as in out=", text));
  return {"", std::move(array)};
}

} // namespace ptxi::launch

#include "launch/files/launch_file.h"

#include "launch/data/data_file.h"
#include "launch/data/values.h"
#include "launch/tensor_argument.h"
#include "machine/memory/multimem.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::launch {
namespace {

std::uint64_t readElement(ir::Type type, const JsonValue& value) {
  return value.locating([&] { return parseValue(type, value.numeral()); });
}

/// Nested lists, as NumPy's tolist() gives them, are read row by row.
void readElements(ir::Type type, const JsonValue& list, std::vector<std::uint64_t>& elements) {
  for (const JsonValue& value : list.elements())
    if (value.is(JsonValue::Kind::Array))
      readElements(type, value, elements);
    else
      elements.push_back(readElement(type, value));
}

/// The one key that gives an entry's contents, or "count" if there is none.
std::string_view contentsKey(const JsonValue& entry) {
  std::string_view found;
  for (const std::string_view key : {"value", "values", "hex", "file", "fill"}) {
    const JsonValue* value = entry.find(key);
    if (value != nullptr && !found.empty())
      value->refuse(concat(quote(found), " and ", quote(key), " both give the contents; keep one"));
    found = value != nullptr ? key : found;
  }
  if (found.empty() && entry.find("count") == nullptr)
    entry.refuse("expected one of the keys value, values, hex, file or count");
  return found.empty() ? "count" : found;
}

ir::Type readType(const JsonValue& entry) {
  const JsonValue& type = entry.at("type");
  return type.string() == "bytes" ? ir::Type::B8 : type.locating([&] { return parseElementType(type.string()); });
}

Array readContents(const JsonValue& entry, std::string_view key, const std::string& folder) {
  const JsonValue& value = entry.at(key);
  if (key == "file")
    return readDataFile(std::filesystem::path(folder) / value.string(),
                        entry.find("type") != nullptr ? std::optional(readType(entry)) : std::nullopt);
  const ir::Type type = readType(entry);
  if (key == "hex") {
    if (type != ir::Type::B8)
      value.refuse(R"("hex" goes with "type": "bytes"; a number's bits can be written as "value": "0x...")");
    return Array::ofHex(value.string());
  }
  if (key == "value" || key == "values") {
    std::vector<std::uint64_t> elements;
    if (key == "value")
      elements = {readElement(type, value)};
    else
      readElements(type, value, elements);
    return Array::of(type, elements);
  }
  Array array = {type, entry.at("count").count(0, Array::kLongest)};
  if (key == "fill")
    array.contents = parseFill(type, value.numeral());
  return array;
}

Argument readField(const JsonValue& entry, const std::string& folder) {
  static constexpr std::string_view kKeys[] = {"name", "type",  "value", "values",  "hex",
                                               "file", "count", "fill",  "replicas"};
  entry.allowKeys(kKeys);
  const std::string_view key = contentsKey(entry);
  Argument argument = {.array = entry.at(key).locating([&] { return readContents(entry, key, folder); }),
                       .location = entry.location()};
  if (const JsonValue* count = entry.find("count"))
    count->locating([&] { argument.array.expectCount(count->count(0, Array::kLongest)); });
  if (const JsonValue* name = entry.find("name"))
    argument.name = name->string();
  if (!argument.isBuffer() && !argument.array.defined())
    entry.refuse(R"(a buffer needs a "name")");
  if (const JsonValue* replicas = entry.find("replicas")) {
    argument.replicas = replicas->count(1, machine::kMostReplicas);
    if (!argument.isBuffer())
      replicas->refuse(R"(only a buffer, which has a "name", can have replicas)");
    if (argument.array.count % argument.replicas != 0)
      replicas->refuse(concat("the buffer holds all of its replicas, but ", counted(argument.array.count, "element"),
                              " cannot be shared evenly among ", argument.replicas));
  }
  return argument;
}

bool hasType(const JsonValue& entry, std::string_view name) {
  const JsonValue* type = entry.find("type");
  return type != nullptr && type->string() == name;
}

Argument readSymbol(const JsonValue& entry, const std::string& folder) {
  const auto readPlain = [&](const JsonValue& plain) { return readField(plain, folder); };
  return hasType(entry, kTensorMapType) ? readTensorArgument(entry, readPlain) : readPlain(entry);
}

Argument readReplica(const JsonValue& entry) {
  static constexpr std::string_view kKeys[] = {"type", "buffer", "index"};
  entry.allowKeys(kKeys);
  const auto index = static_cast<unsigned>(entry.at("index").count(0, machine::kMostReplicas - 1));
  return {.array = {ir::Type::U64, 1, Array::Filled()},
          .location = entry.location(),
          .replica = ReplicaArgument{entry.at("buffer").string(), index}};
}

Argument readArgument(const JsonValue& entry, const std::string& folder) {
  if (hasType(entry, "replica"))
    return readReplica(entry);
  if (!hasType(entry, "struct"))
    return readSymbol(entry, folder);
  static constexpr std::string_view kKeys[] = {"type", "fields"};
  entry.allowKeys(kKeys);
  Argument whole = {.location = entry.location()};
  for (const JsonValue& field : entry.at("fields").elements())
    whole.fields.push_back(readField(field, folder));
  return whole;
}

} // namespace

ir::Dim3 readExtent(const JsonValue& value) {
  const std::span<const JsonValue> axes = value.is(JsonValue::Kind::Array) ? value.elements() : std::span(&value, 1);
  if (axes.empty() || axes.size() > 3)
    value.refuse("expected one, two or three numbers");
  const auto axis = [&](std::size_t i) -> std::uint32_t { return i < axes.size() ? axes[i].count(1, UINT32_MAX) : 1; };
  return {axis(0), axis(1), axis(2)};
}

Spec readLaunch(const JsonValue& document, const std::string& folder) {
  static constexpr std::string_view kKeys[] = {"format",  "version", "kernel", "grid",   "block",
                                               "cluster", "shared",  "args",   "symbols"};
  checkFormat(document, "ptxi-launch");
  document.allowKeys(kKeys);
  Spec spec;
  if (const JsonValue* kernel = document.find("kernel"))
    spec.kernel = kernel->string();
  for (const auto& [key, extent] : {std::pair{"grid", &spec.grid}, {"block", &spec.block}, {"cluster", &spec.cluster}})
    if (const JsonValue* value = document.find(key))
      *extent = readExtent(*value);
  if (const JsonValue* shared = document.find("shared"))
    spec.sharedBytes = shared->count(0, UINT32_MAX);
  if (const JsonValue* arguments = document.find("args"))
    for (const JsonValue& entry : arguments->elements())
      spec.arguments.push_back(readArgument(entry, folder));
  spec.argumentsComplete = !spec.arguments.empty();
  if (const JsonValue* symbols = document.find("symbols"))
    for (const JsonValue& entry : symbols->elements()) {
      spec.symbols.push_back(readSymbol(entry, folder));
      if (spec.symbols.back().name.empty())
        entry.refuse(R"(a symbol needs a "name")");
      if (const JsonValue* replicas = entry.find("replicas"))
        replicas->refuse("a symbol cannot have replicas");
    }
  return spec;
}

Spec readLaunchFile(const std::string& path) {
  return readLaunch(readJson(path), std::filesystem::path(path).parent_path());
}

} // namespace ptxi::launch

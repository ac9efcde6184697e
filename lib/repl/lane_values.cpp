#include "repl/lane_values.h"

#include "launch/data/array.h"
#include "launch/data/data_file.h"
#include "launch/data/values.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

using paste::Scalar;

std::optional<Scalar> builtIn(const State& state, std::string_view name, unsigned thread) {
  const auto number = [](unsigned value) { return Scalar{ir::Type::S32, value}; };
  if (name == "lane")
    return number(thread % kWarpSize);
  if (name == "tid" || name == "threadIdx.x")
    return number(thread);
  if (name == "blockDim.x")
    return number(state.threads);
  if (isAnyOf(name, {"threadIdx.y", "threadIdx.z", "blockIdx.x", "blockIdx.y", "blockIdx.z"}))
    return number(0);
  if (isAnyOf(name, {"blockDim.y", "blockDim.z", "gridDim.x", "gridDim.y", "gridDim.z"}))
    return number(1);
  if (name == "inf" || name == "nan")
    return Scalar{ir::Type::F32, name == "inf" ? 0x7f800000U : 0x7fc00000U};
  const auto constant = state.definitions.constants.find(std::string(name));
  return constant == state.definitions.constants.end() ? std::nullopt : std::optional(constant->second);
}

/// `tile` is an address in the buffer's own space, `generic(tile)` a generic one, and `multimem(x)` that of replicas.
std::optional<Scalar> addressNamed(const State& state, std::string_view name, std::string& pointee) {
  const auto unwrap = [&](std::string_view opening) {
    const bool isWrapped = name.starts_with(opening) && name.ends_with(')');
    name = isWrapped ? name.substr(opening.size(), name.size() - opening.size() - 1) : name;
    return isWrapped;
  };
  const bool isGeneric = unwrap("generic(");
  const bool isMultimem = !isGeneric && unwrap("multimem(");
  const Buffer* buffer = state.findBuffer(name);
  if (buffer == nullptr)
    return std::nullopt;
  pointee = buffer->name;
  if (isMultimem)
    return Scalar{ir::Type::U64, buffer->multimemAddress()};
  return Scalar{ir::Type::U64, buffer->address + (isGeneric ? machine::windowOf(buffer->space) : 0)};
}

/// The narrowest of int, a 64-bit integer and double that holds all the numbers.
Value looseValue(std::span<const Scalar> numbers) {
  const auto any = [&](auto test) { return std::ranges::any_of(numbers, test); };
  ir::Type type = ir::Type::S32;
  for (const ir::Type wider : {ir::Type::U32, ir::Type::S64, ir::Type::U64, ir::Type::F32, ir::Type::F64})
    if (any([&](Scalar number) { return number.type == wider; }))
      type = wider;
  if (type == ir::Type::U32 && any([](Scalar number) { return number.asSigned() < 0; }))
    type = ir::Type::S64;
  if (!any([](Scalar number) { return number.type != ir::Type::Pred; }))
    type = ir::Type::Pred;
  Value value{.type = type, .view = type, .typing = Value::Typing::Number};
  for (const Scalar number : numbers)
    value.threads.push_back(Held::of(number.to(type).bits));
  return value;
}

/// A short list repeats until it fills whole warps.
Value repeated(Value value, const State& state) {
  const std::size_t given = value.threads.size();
  const std::size_t wanted = std::size_t{warpsFor(state.threads)} * kWarpSize;
  if (given > wanted || given == 0)
    throw Error(Status::Invalid, concat(counted(given, "value"), " for ", counted(state.threads, "thread"),
                                        "; ':threads N' sets their number"));
  while (value.threads.size() < wanted)
    value.threads.push_back(value.threads[value.threads.size() - given]);
  return value;
}

Value ofBits(ir::Type type, std::span<const std::uint64_t> bits) {
  Value value{.type = type, .view = type};
  for (const std::uint64_t one : bits)
    value.threads.push_back(Held::of(one & ir::allOnes(type)));
  return value;
}

Value ofArray(const launch::Array& array, const State& state) {
  if (array.count > state.arch.maxThreadsPerBlock)
    throw Error(Status::Invalid,
                concat(counted(array.count, "value"), " are too many for a variable; ':buffer' takes them"));
  const std::vector<std::uint8_t> bytes = array.bytes();
  std::vector<std::uint64_t> bits;
  for (std::uint64_t i = 0; i < array.count; ++i)
    bits.push_back(launch::loadElement(array.type, bytes, i));
  return ofBits(array.type, bits);
}

/// The values at which instructions most often go wrong.
Value edgesOf(ir::Type type) {
  const std::uint64_t all = ir::allOnes(type);
  const std::uint64_t sign = all / 2 + 1;
  std::vector<std::uint64_t> bits;
  if (ir::isFloat(type) && partTypeOf(type) == type) {
    const std::uint64_t infinity = launch::parseValue(type, type == ir::Type::E4M3 ? "nan" : "inf");
    const std::uint64_t normal = infinity & (0 - infinity);
    const std::uint64_t one = launch::valueOf(type, 1);
    bits = {0, one, infinity, all / 2, 1, normal - 1, normal, infinity - 1, one + 1, one - 1};
    for (const double number : {0.5, 1.5, 2.5, 3.0, 0.1, 255.0})
      bits.push_back(launch::valueOf(type, number));
    for (std::size_t i = 0; i < kWarpSize / 2; ++i)
      bits.push_back(bits[i] ^ sign);
  } else {
    const std::uint64_t half = std::uint64_t{1} << ir::bitsOf(type) / 2;
    bits = {0, 1, 2, 3, sign - 1, sign - 2, 31, 32, 33, 63, 64, half - 1, half, half / 2, all / 3, sign / 2};
    for (std::size_t i = 0; i < kWarpSize / 2; ++i)
      bits.push_back(~bits[i]);
  }
  return ofBits(type, bits);
}

/// A value of 128 bits from its halves.
Value joined(Value low, const Value& high) {
  low.type = low.view = ir::Type::B128;
  for (std::size_t i = 0; i < low.threads.size(); ++i)
    low.threads[i].high = high.threads[i].bits;
  return low;
}

Value randomValue(const State& state, ir::Type type, std::uint64_t seed) {
  if (type == ir::Type::B128)
    return joined(randomValue(state, ir::Type::U64, seed), randomValue(state, ir::Type::U64, ~seed));
  const ir::Type drawn = partTypeOf(type) == type && ir::bitsOf(type) >= 8 ? type : ir::Type::U32;
  Value value =
      ofArray({drawn, std::uint64_t{warpsFor(state.threads)} * kWarpSize, launch::Array::Random{seed}}, state);
  if (type == ir::Type::Pred) {
    value.type = value.view = type;
    for (Held& held : value.threads)
      held.bits &= 1;
  }
  return value;
}

bool isNumeral(std::string_view word) {
  word.remove_prefix(word.starts_with('-') || word.starts_with('+') ? 1 : 0);
  const std::vector<paste::Token> tokens = paste::tokenize(word, paste::Language::C);
  return (tokens.size() == 1 && tokens[0].is(paste::Token::Kind::Number)) ||
         isAnyOf(word, {"?", "inf", "nan", "true", "false", "Infinity", "NaN", "True", "False"});
}

std::vector<std::string_view> wordsOf(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; (start = text.find_first_not_of(" \t,", start)) != std::string_view::npos;) {
    words.push_back(text.substr(start, text.find_first_of(" \t,", start) - start));
    start += words.back().size();
  }
  return words;
}

/// With a type, each number is rounded once, straight to it. `?` is undefined.
Value parseList(const State& state, std::span<const std::string_view> words, std::optional<ir::Type> type) {
  std::vector<Scalar> numbers;
  std::vector<std::uint64_t> bits;
  const bool isPacked = type && (partTypeOf(*type) != *type || *type == ir::Type::B128 || *type == ir::Type::Pred);
  for (std::string_view word : words) {
    word = word == "?" || word == "false" || word == "False" ? "0" : word == "true" || word == "True" ? "1" : word;
    if (type && !isPacked) {
      bits.push_back(launch::parseValue(*type, word));
    } else {
      const Value one = evaluateInThreads(state, word);
      const auto isLikeTheFirst = [&](const Held& held) { return held.isDefined() && held.bits == one.at(0).bits; };
      if (!std::all_of(one.threads.begin(), one.threads.begin() + state.threads, isLikeTheFirst))
        throw Error(Status::Invalid, concat(quote(word), " is in a list, so it needs one value in all lanes"));
      numbers.push_back(one.scalarAt(0).value_or(Scalar()));
    }
  }
  Value value = type && !isPacked ? ofBits(*type, bits) : looseValue(numbers);
  for (std::size_t i = 0; i < words.size(); ++i)
    value.threads[i] = words[i] == "?" ? Held() : value.threads[i];
  return value;
}

Value parseContents(const State& state, std::string_view text, std::optional<ir::Type> type,
                    std::optional<ir::Type> formerType) {
  const ir::Type generated = type.value_or(formerType.value_or(ir::Type::U32));
  if (text.starts_with('@'))
    return ofArray(launch::readDataFile(std::string(text.substr(1)), type), state);
  if (text == "edges")
    return generated == ir::Type::B128 ? joined(edgesOf(ir::Type::U64), edgesOf(ir::Type::U64)) : edgesOf(generated);
  if (text == "random" || (text.starts_with("random(") && text.ends_with(')'))) {
    const std::uint64_t seed = text == "random" ? 0 : launch::parseCount(trim(text.substr(7, text.size() - 8)));
    return randomValue(state, generated, seed);
  }
  const bool isBracketed = text.starts_with('[') && text.ends_with(']');
  const std::vector<std::string_view> words = wordsOf(isBracketed ? text.substr(1, text.size() - 2) : text);
  if (!isBracketed && !std::ranges::all_of(words, isNumeral))
    return evaluateInThreads(state, text);
  if (!isBracketed && words.size() != 1 && words.size() != kWarpSize && words.size() != state.threads)
    throw Error(Status::Invalid, concat(counted(words.size(), "value"), " for ", counted(state.threads, "thread"),
                                        "; put them in [ ] to repeat them"));
  return parseList(state, words, type);
}

} // namespace

Value evaluateInThreads(const State& state, std::string_view expression) {
  const std::vector<paste::Token> tokens = paste::tokenize(expression, paste::Language::C);
  std::vector<Scalar> numbers;
  std::vector<unsigned> undefined;
  std::string pointee;
  for (unsigned thread = 0; thread < warpsFor(state.threads) * kWarpSize; ++thread) {
    const paste::Evaluation result = paste::evaluate(tokens, [&](const std::string& name) -> std::optional<Scalar> {
      const Value* value = name == "lane" || name == "tid" ? nullptr : state.find(name);
      if (value == nullptr) {
        const std::optional<Scalar> address = addressNamed(state, name, pointee);
        return address ? address : builtIn(state, name, thread);
      }
      pointee = value->pointee.empty() ? pointee : value->pointee;
      if (!value->scalarAt(thread))
        undefined.push_back(thread);
      return value->scalarAt(thread).value_or(Scalar{ir::Type::S32, 1});
    });
    if (!result.value)
      throw Error(Status::Invalid, concat("cannot work out ", quote(expression),
                                          thread == 0 ? "" : concat(" in lane ", thread), ": ", result.problem));
    numbers.push_back(*result.value);
  }
  Value value = looseValue(numbers);
  for (const unsigned thread : undefined)
    value.threads[thread] = Held();
  value.pointee = pointee;
  value.view = pointee.empty() || ir::isFloat(value.type) ? value.view : bitsTypeOf(value.type);
  return value;
}

Value withType(const Value& value, ir::Type type) {
  Value typed = value;
  typed.type = typed.view = type;
  typed.typing = Value::Typing::Fixed;
  const bool keepsBits = value.typing == Value::Typing::Bits && !ir::isFloat(value.type);
  for (Held& held : typed.threads) {
    const Scalar number = {value.type, held.bits};
    if (held.isDefined())
      held = {encode(number, keepsBits ? bitsTypeOf(type) : type),
              type == ir::Type::B128 && ir::isSigned(value.type) && number.asSigned() < 0 ? ~std::uint64_t{0} : 0, 0};
  }
  return typed;
}

Value parseLaneValues(const State& state, std::string_view text, std::optional<ir::Type> formerType) {
  const std::string_view first = text.substr(0, text.find_first_of(" \t"));
  const std::string_view name = first.substr(first.starts_with('.') ? 1 : 0);
  std::optional<ir::Type> type = name == "u128" ? ir::Type::B128 : ir::typeNamed(name);
  type = first.size() == text.size() ? std::nullopt : type ? type : paste::scalarTypeNamed(name);
  // `b1 + 1` and `s4 * 2` name variables.
  if (type && *type != ir::Type::Pred && (ir::bitsOf(*type) < 8 || *type == ir::Type::TF32))
    type.reset();
  text = trim(text.substr(type ? first.size() : 0));

  Value value = repeated(parseContents(state, text, type, formerType), state);
  if (value.typing == Value::Typing::Number && mentions(text, "0x"))
    value.typing = Value::Typing::Bits;
  return type && value.typing != Value::Typing::Fixed ? withType(value, *type) : value;
}

std::pair<const Buffer*, std::optional<std::uint64_t>> elementNamed(const State& state, std::string_view name) {
  const std::size_t bracket = name.ends_with(']') ? name.rfind('[') : std::string_view::npos;
  const Buffer* buffer = state.findBuffer(name.substr(0, bracket));
  if (buffer == nullptr || buffer->isFreed || bracket == std::string_view::npos)
    return {buffer != nullptr && buffer->isFreed ? nullptr : buffer, std::nullopt};
  return {buffer, launch::parseCount(name.substr(bracket + 1, name.size() - bracket - 2), 0, buffer->count() - 1)};
}

paste::Lookup uniformVariables(const State& state) {
  return [&state](const std::string& name) -> std::optional<Scalar> {
    const auto found = state.variables.find(name);
    if (found == state.variables.end() || found->second.isDefault)
      return std::nullopt;
    const Value& value = found->second;
    for (unsigned thread = 0; thread < state.threads; ++thread)
      if (!value.at(thread).isDefined() || value.at(thread).bits != value.at(0).bits)
        return std::nullopt;
    return value.scalarAt(0);
  };
}

} // namespace ptxi::repl

#include "paste/compile/inputs.h"

#include "paste/compile/harness.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

constexpr std::size_t kLongestArray = 128;

std::string cudaTypeName(ir::Type type) {
  switch (type) {
  case ir::Type::F16: return "__half";
  case ir::Type::BF16: return "__nv_bfloat16";
  case ir::Type::F16x2: return "__half2";
  case ir::Type::BF16x2: return "__nv_bfloat162";
  default: return cTypeName(type);
  }
}

/// The stem of `float4` or `uint2`.
std::string vectorStem(ir::Type type) {
  if (type == ir::Type::F32 || type == ir::Type::F64)
    return cTypeName(type);
  const unsigned bits = ir::bitsOf(type);
  return concat(ir::isSigned(type) ? "" : "u", bits == 16 ? "short" : bits == 64 ? "longlong" : "int");
}

/// An asm operand must be of its constraint's kind, whatever the dialogue shows it as.
ir::Type typeFor(const Holdings::Variable* held, char constraint) {
  const ir::Type wanted = registerTypeOf(constraint);
  if (wanted == ir::Type::None)
    return held != nullptr ? held->type : ir::Type::S32;
  if (ir::isFloat(wanted))
    return wanted;
  const bool isSigned = held != nullptr && ir::isSigned(held->type);
  return ir::typeWith(isSigned ? ir::TypeKind::Signed : ir::TypeKind::Unsigned, ir::bitsOf(wanted));
}

const Holdings::Variable* variableNamed(const Holdings& holdings, const std::string& name) {
  const auto found = holdings.variables.find(name);
  return found == holdings.variables.end() ? nullptr : &found->second;
}

/// Past the highest subscript of `name` that the dialogue holds, and one of those elements.
std::pair<std::size_t, const Holdings::Variable*> heldElements(const Holdings& holdings, std::string_view name) {
  std::pair<std::size_t, const Holdings::Variable*> result;
  for (std::size_t i = 0; i < kLongestArray; ++i)
    if (const Holdings::Variable* element = variableNamed(holdings, concat(name, '[', i, ']')))
      result = {i + 1, element};
  return result;
}

bool holdsFloatLiteral(Tokens statement) {
  return std::ranges::any_of(statement.first(findOnTop(statement, {";"})), [](const Token& token) {
    return token.is(Token::Kind::Number) && ir::isFloat(parseLiteral(token.text).value_or(Scalar()).type);
  });
}

/// As with a lone statement, a buffer that is a narrow operand gives each thread one element.
const Holdings::Buffer* bufferFor(std::string_view name, const Usage& usage, const Holdings& holdings) {
  const auto found = holdings.buffers.find(name);
  const bool isElement = usage.constraint != '\0' && usage.constraint != 'l' && usage.extent == 0 &&
                         !usage.hasComputedSubscript && !usage.isDereferenced;
  return found == holdings.buffers.end() || holdings.variables.contains(name) || isElement ? nullptr : &found->second;
}

} // namespace

Usage usageOf(std::string_view name, Tokens code, std::span<const Statement> statements) {
  Usage usage;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const Token& before = tokenAt(code, i - 1);
    if (!code[i].is(name) || isAnyOf(before.text, {".", "->", "::"}))
      continue;
    const Token& operand = tokenAt(code, i - 2);
    const bool isProduct = !operand.is(Token::Kind::Punctuator) || operand.is(")") || operand.is("]");
    if (tokenAt(code, i + 1).is("[") && !before.is("&")) {
      const std::optional<Scalar> index = evaluate(code.subspan(i + 2, closingOf(code, i + 1) - i - 2), {}).value;
      usage.hasComputedSubscript |= !index || index->bits >= kLongestArray;
      usage.extent =
          index && index->bits < kLongestArray ? std::max<std::size_t>(usage.extent, index->bits + 1) : usage.extent;
    } else if (tokenAt(code, i + 1).is(".") && !isAnyOf(tokenAt(code, i + 3).text, {"(", "<"})) {
      usage.members.emplace(tokenAt(code, i + 2).text);
    } else if (before.is("*") && (!isProduct || operand.is("return"))) {
      usage.isDereferenced = true;
    } else {
      usage.isWhole = true;
      usage.isAssigned |= tokenAt(code, i + 1).is("=");
      usage.getsFloat |= tokenAt(code, i + 1).is("=") && holdsFloatLiteral(code.subspan(i + 2));
      usage.hasComputedSubscript |= tokenAt(code, i + 1).is("[");
    }
  }
  for (const Statement& statement : statements)
    for (const Operand& operand : statement.operands) {
      const std::string_view whole = operand.name;
      const std::string_view root = whole.substr(whole.starts_with('*') ? 1 : 0);
      if (operand.constraint == 'n')
        usage.isImmediate |= holdsWord(tokenize(operand.expression, Language::C), name);
      else if (operand.isRegister() && root.substr(0, root.find_first_of("[.")) == name)
        usage.constraint = operand.constraint;
    }
  return usage;
}

std::optional<CInput> declareFreeName(std::string_view name, const Usage& usage, const Holdings& holdings,
                                      const Definitions& definitions, bool isUndeclared) {
  const std::string key(name);
  const auto constant = definitions.constants.find(key);
  if (const std::optional<Scalar> value = constant != definitions.constants.end() ? constant->second
                                          : usage.isImmediate                     ? holdings.uniform(key)
                                                                                  : std::nullopt)
    return CInput{declareConstant(cTypeName(value->type), name, *value), CInput::Kind::Fixed};
  if (const Holdings::Buffer* buffer = bufferFor(name, usage, holdings))
    return CInput{concat("auto* const ", name, " = ", kBufferPrefix, buffer->symbol), CInput::Kind::Fixed};
  if (const auto declared = definitions.declarations.find(key); declared != definitions.declarations.end())
    return CInput{declared->second};

  const Holdings::Variable* held = variableNamed(holdings, key);
  if (held == nullptr && usage.constraint == '\0' && !usage.isAssigned && isAnyOf(name, {"lane", "tid"}))
    return CInput{concat("int ", name, " = threadIdx.x", name == "lane" ? " % 32" : ""), CInput::Kind::Fixed};
  const bool isIndexed = usage.extent != 0 || usage.hasComputedSubscript || usage.isDereferenced;
  if (held != nullptr && held->pointee && (isIndexed || usage.constraint == '\0' || usage.constraint == 'l'))
    return CInput{concat(cudaTypeName(*held->pointee), "* ", name)};
  if (held != nullptr && !isIndexed && usage.members.empty())
    return CInput{concat(cudaTypeName(typeFor(held, usage.constraint)), ' ', name)};

  const auto [extent, element] = heldElements(holdings, name);
  const Holdings::Variable* member = variableNamed(holdings, key + ".x");
  const Holdings::Variable* known = element != nullptr  ? element
                                    : member != nullptr ? member
                                                        : variableNamed(holdings, '*' + key);
  if (known == nullptr && usage.constraint == '\0' && !isUndeclared)
    return std::nullopt;
  const ir::Type type = typeFor(known, usage.constraint == '\0' && usage.getsFloat ? 'f' : usage.constraint);
  CInput input = {.isGuess = known == nullptr && usage.constraint == '\0'};
  if (element != nullptr || (isIndexed && !usage.hasComputedSubscript && !usage.isWhole)) {
    input.declaration =
        concat(cudaTypeName(type), ' ', name, '[', std::max<std::size_t>({extent, usage.extent, 1}), ']');
    input.label = extent == 0 && usage.extent == 0 ? '*' + key : "";
  } else if (isIndexed) {
    input.declaration = concat(cudaTypeName(type), "* ", name);
  } else if (member != nullptr || !usage.members.empty()) {
    const auto has = [&](const char* part) {
      return usage.members.contains(part) || holdings.variables.contains(concat(name, '.', part));
    };
    input.declaration = concat(vectorStem(type), has("w") ? 4 : has("z") ? 3 : 2, ' ', name);
  } else {
    input.declaration = concat(cudaTypeName(type), ' ', name);
  }
  return input;
}

CInput declareParameter(const Declarator& parameter, const Usage& usage, const Holdings& holdings) {
  std::string declaration = parameter.assignable();
  if (const std::string unsized = concat(parameter.name, " [ ]"); declaration.ends_with(unsized))
    declaration.replace(declaration.size() - unsized.size(), unsized.size(), concat("* ", parameter.name));
  const std::string pointer = concat("* ", parameter.name);
  if (!declaration.ends_with(pointer))
    return {declaration};
  if (const Holdings::Buffer* buffer = bufferFor(parameter.name, usage, holdings))
    return {concat(declaration, " = (decltype(", parameter.name, "))", kBufferPrefix, buffer->symbol),
            CInput::Kind::Fixed};
  // Code that only names `d[0]` and `d[1]` is most often given a fragment in registers.
  const std::size_t held = heldElements(holdings, parameter.name).first;
  if (holdings.variables.contains(parameter.name) || usage.isWhole || (usage.hasComputedSubscript && held == 0))
    return {declaration};
  declaration.replace(declaration.size() - pointer.size(), 1, "");
  return {.declaration = concat(declaration, '[', std::max<std::size_t>({held, usage.extent, 1}), ']'),
          .label = held == 0 && usage.extent == 0 ? concat('*', parameter.name) : ""};
}

std::string declareBuffer(const Holdings::Buffer& buffer) {
  // No code here reads its size, and a compiler may not assume that what it cannot see is never read.
  const std::string name = concat(cudaTypeName(buffer.type), ' ', kBufferPrefix, buffer.symbol);
  return buffer.isShared ? concat("extern __shared__ ", name, "[];\n") : concat("__device__ ", name, "[1 << 28];\n");
}

std::string declareConstant(std::string_view type, std::string_view name, Scalar value) {
  const std::string literal = ir::isFloat(value.type)
                                  ? concat("__builtin_bit_cast(double, ", hex(value.to(ir::Type::F64).bits), "ull)")
                                  : hex(value.asSigned()) + "ull";
  return concat("constexpr ", type, ' ', name, " = (", type, ')', literal);
}

} // namespace ptxi::paste

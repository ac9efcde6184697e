#include "paste/paste.h"

#include "paste/c/preprocessor.h"
#include "paste/readers/language.h"
#include "paste/readers/readers.h"
#include "paste/repair.h"
#include "support/text.h"

namespace ptxi::paste {
namespace {

/// The C type that a constraint takes.
ir::Type cTypeOf(char constraint) {
  const ir::Type type = registerTypeOf(constraint);
  return ir::isFloat(type) ? type : ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type));
}

std::string castAdvice(const Operand& operand, ir::Type type) {
  const ir::Type wanted = cTypeOf(operand.constraint);
  std::string advice = concat("convert it with (", cTypeName(wanted), ')', operand.name);
  if (operand.isWritten())
    advice = concat("go through a variable of type ", cTypeName(wanted));
  else if (ir::bitsOf(type) == 32 && ir::bitsOf(wanted) == 32)
    advice += concat(", or pass its bits with ", ir::isFloat(type) ? "__float_as_uint(" : "__uint_as_float(",
                     operand.name, ')');
  else if (ir::bitsOf(type) == 64 && ir::bitsOf(wanted) == 64)
    advice += concat(", or pass its bits with ", ir::isFloat(type) ? "__double_as_longlong(" : "__longlong_as_double(",
                     operand.name, ')');
  for (const char constraint : {'h', 'r', 'l', 'f', 'd'})
    if (ir::bitsOf(cTypeOf(constraint)) == ir::bitsOf(type) && ir::isFloat(cTypeOf(constraint)) == ir::isFloat(type))
      advice += concat(", or use \"", constraint, '"');
  return advice;
}

} // namespace

void Paste::remark(Severity severity, SourceRange range, std::string message) {
  remarks.push_back({severity, source->locate(range), std::move(message)});
}

void Paste::skip(SourceRange range, std::string message) {
  skipped.push_back({Severity::Note, source->locate(range), std::move(message)});
}

void Definitions::forget(const std::string& name) {
  constants.erase(name);
  strings.erase(name);
  declarations.erase(name);
  std::erase_if(code, [&](const auto& definition) { return definition->names == std::vector{name}; });
}

void Paste::refuse(SourceRange range, std::string message, Status status) const {
  throw Error(status, std::move(message), source->locate(range));
}

Statement barePtx(const SourceFile& source, SourceRange range) {
  Statement statement{.range = range};
  statement.text.append(source.text(range), range);
  return statement;
}

Paste read(SourcePtr source, ir::Target target, Definitions& definitions, const Lookup& variables) {
  Paste paste;
  paste.source = repair(std::move(source), paste.remarks);
  const std::optional<Language> language = languageOf(paste.source->text(), definitions.macros);
  paste.language = language;
  if (!language) {
    paste.statements = {barePtx(*paste.source, {0, static_cast<std::uint32_t>(paste.source->text().size())})};
    return paste;
  }
  switch (*language) {
  case Language::C:
    preprocess(paste, target, definitions.macros);
    readC(paste, definitions, variables);
    break;
  case Language::Python: readPython(paste, definitions, variables); break;
  case Language::Rust: readRust(paste); break;
  case Language::Llvm: readLlvm(paste); break;
  }
  return paste;
}

ir::Type registerTypeOf(char constraint) {
  switch (constraint) {
  case 'b': return ir::Type::Pred;
  case 'h': return ir::Type::B16;
  case 'r': return ir::Type::B32;
  case 'l': return ir::Type::B64;
  case 'q': return ir::Type::B128;
  case 'f': return ir::Type::F32;
  case 'd': return ir::Type::F64;
  default: return ir::Type::None;
  }
}

char constraintFor(ir::Type type) {
  switch (type) {
  case ir::Type::Pred: return 'b';
  case ir::Type::F32: return 'f';
  case ir::Type::F64: return 'd';
  default: return ir::bitsOf(type) <= 16 ? 'h' : ir::bitsOf(type) == 32 ? 'r' : ir::bitsOf(type) == 64 ? 'l' : 'q';
  }
}

void checkOperandType(const Paste& paste, const Operand& operand, ir::Type type) {
  const ir::Type wanted = registerTypeOf(operand.constraint);
  // C has no arithmetic type for halves and packed values: they are passed as their bits.
  const bool isCFloat = type == ir::Type::F32 || type == ir::Type::F64;
  const bool isAnyBits = ir::kindOf(type) == ir::TypeKind::Bits;
  if (ir::bitsOf(type) == ir::bitsOf(wanted) && (isAnyBits || isCFloat == ir::isFloat(wanted)))
    return;
  const std::string has = isCFloat || !ir::isFloat(type) ? cTypeName(type) : std::string(ir::nameOf(type));
  if (wanted == ir::Type::B128)
    paste.refuse(operand.range, concat("\"q\" takes a 128-bit integer, but ", quote(operand.name), " has type ", has));
  paste.refuse(
      operand.range,
      concat('"', operand.constraint, "\" takes ",
             ir::isFloat(wanted) ? concat("a ", cTypeName(wanted)) : concat("a ", ir::bitsOf(wanted), "-bit integer"),
             ", but ", quote(operand.name), " has type ", has, "; ", castAdvice(operand, type)));
}

} // namespace ptxi::paste

#include "launch/signature.h"

#include "support/text.h"

#include <llvm/Support/MathExtras.h>

namespace ptxi::launch {
namespace {

std::string describeArgument(const Argument& argument) {
  const Array& array = argument.array;
  if (argument.isBuffer())
    return concat("the address of the buffer ", quote(argument.name), " (8 bytes)");
  if (argument.isStruct())
    return concat("a struct of ", counted(argument.size(), "byte"));
  if (array.type == ir::Type::B8)
    return counted(array.size(), "byte");
  return concat(ir::nameOf(array.type), array.count == 1 ? "" : concat('[', array.count, ']'), " (",
                counted(array.size(), "byte"), ')');
}

/// Compilers declare `int` as .u32 and `half` as .u16, so only a wide float and an integer exclude each other.
bool kindsAgree(ir::Type given, ir::Type declared) {
  const auto isUntyped = [](ir::Type type) { return ir::kindOf(type) == ir::TypeKind::Bits; };
  if (isUntyped(given) || isUntyped(declared) || given == declared)
    return true;
  return !ir::isFloat(declared) && (!ir::isFloat(given) || ir::bitsOf(given) < 32);
}

} // namespace

std::string Signature::typeAt(std::size_t position) const {
  const ir::Variable& parameter = (*this)[position];
  const bool scalar = parameter.dimensions.empty() && parameter.vectorLength == 1;
  return concat(ir::nameOf(parameter.type),
                scalar ? "" : concat('[', parameter.size / ir::bytesOf(parameter.type), ']'));
}

Note Signature::note() const {
  constexpr std::size_t kMostShown = 64;
  std::string types;
  for (std::size_t i = 0; i < std::min(size(), kMostShown); ++i)
    types += concat(i == 0 ? "" : ", ", '.', typeAt(i));
  const std::string source = demangle(kernel_.name);
  return {module_.source->locate(kernel_.range),
          concat("the signature is ", kernel_.name, '(', types, size() > kMostShown ? ", ...)" : ")",
                 source == kernel_.name ? "" : ", from " + source)};
}

std::string Signature::mismatch(std::size_t position, const Argument& argument) const {
  const ir::Variable& parameter = (*this)[position];
  const std::uint64_t bytes = llvm::alignTo(argument.size(), argument.isStruct() ? parameter.alignment : 1);
  const ir::Type type = argument.isBuffer() ? ir::Type::U64 : argument.array.type;
  if (bytes == parameter.size && kindsAgree(type, parameter.type))
    return {};
  std::string_view cure;
  if (argument.isBuffer() && argument.array.count == 1)
    cure = "; leave out the name to pass a value";
  else if (!argument.isBuffer() && argument.array.count > 1 && parameter.size == sizeof(std::uint64_t))
    cure = "; give it a name to pass a buffer";
  return concat("argument ", position + 1, " is ", describeArgument(argument), ", but the parameter ",
                quote(parameter.name), " is .", typeAt(position), " (", counted(parameter.size, "byte"), ')', cure);
}

void Signature::check(std::span<const Argument> arguments) const {
  const auto refuse = [&](const Location& location, std::string message) {
    throw Error(Status::Invalid, {Diagnostic{Severity::Error, location, std::move(message), {note()}}});
  };
  if (arguments.size() != size())
    refuse(
        arguments.empty() ? Location() : arguments[std::min(size(), arguments.size() - 1)].location,
        concat(quote(demangle(kernel_.name)), " takes ", counted(size(), "argument"), ", but got ", arguments.size()));
  for (std::size_t i = 0; i < size(); ++i)
    if (std::string why = mismatch(i, arguments[i]); !why.empty())
      refuse(arguments[i].location, std::move(why));
}

} // namespace ptxi::launch

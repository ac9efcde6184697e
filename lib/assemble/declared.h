#pragma once

#include "assemble/constants.h"
#include "assemble/matching/gates.h"
#include "ir/module.h"

namespace ptxi::assemble {

/// One name of a declaration, with all that is said of it. A register is described as a variable would be.
struct Declared {
  ir::Variable variable;
  std::string_view name; ///< Part of the source.
  bool isRegister = false;
  std::optional<std::uint64_t> count; ///< Of `name<count>`.
};

/// The parameters and results of a function or a prototype.
struct Signature {
  std::vector<Declared> results;
  std::vector<Declared> parameters;
  bool noReturn = false;
};

enum class Place : std::uint8_t { Module, Body, KernelParameter, FunctionParameter };

/// Reads the qualifiers of a Declaration, which all of its names share.
Declared readQualifiers(const Node& declaration, Place place, Dialect dialect);

/// Adds what one Declarator says, except for the values of its initialiser.
Declared readDeclarator(Declared shared, const Node& declarator, Place place);

Signature readSignature(const Node& function, bool isKernel, Dialect dialect);

std::optional<ir::Linkage> linkageNamed(std::string_view word);

/// Whether both have the same type, shape and, for arrays, alignment.
bool sameLayout(const ir::Variable& a, const ir::Variable& b);
bool sameSignature(const Signature& a, const Signature& b);

/// ".b8[16]" or ".v2.f32".
std::string describeLayout(const ir::Variable& variable);

} // namespace ptxi::assemble

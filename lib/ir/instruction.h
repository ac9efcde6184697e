#pragma once

#include "ir/effects.h"
#include "ir/special_register.h"
#include "ir/type.h"
#include "support/source.h"

#include <initializer_list>
#include <string>
#include <vector>

namespace ptxi::ir {

/// An opcode with its modifiers. Instructions that are spelled alike share one.
struct Mnemonic {
  std::string text;   ///< "ld.global.v2.f32"
  std::string opcode; ///< "ld"
  /// Every word after the opcode, without its dot and as written, types too.
  std::vector<std::string> modifiers;
  /// The modifiers that are types, in order.
  std::vector<Type> types;

  static Mnemonic parse(std::string_view text);
};

/// One operand. A list, a pair and an address hold their parts in `elements`.
struct Operand {
  enum class Kind : std::uint8_t {
    Absent,    ///< An optional operand that was left out. It keeps the later ones in their places.
    Sink,      ///< `_`
    Register,  ///< `index` into Function::registers; `value` is added to it, as in `%r1+4`.
    Special,   ///< `index` is a Special; `value` is its component or number.
    Immediate, ///< `value` holds the bits, already converted to `type`.
    Variable,  ///< The address of Module::variables[index] in its own space, plus `value`.
    Function,  ///< Module::functions[index], as a callee or an address.
    Label,     ///< Function::labels[index].
    Targets,   ///< Function::targetLists[index]: branch targets, call targets or a prototype.
    Vector,    ///< `{a, b}`, a whole vector register, or the `(a, b)` of a call.
    Pair,      ///< `d|p`
    /// `[base+value]`. elements[0] is a Register, a Variable or an Immediate. In `array[%r]` elements[1] is a Register
    /// that is multiplied by `index`; in `[map, {x, y}]` it is a Vector.
    Address,
  };

  Kind kind = Kind::Absent;
  /// The type in which the instruction reads or writes it, which may be narrower than the register's own.
  Type type = Type::None;
  Space space = Space::Generic; ///< Of an Address.
  bool read : 1 = false;
  bool written : 1 = false;
  bool negated : 1 = false; ///< `!p`, or the `-a` of vmad.
  bool generic : 1 = false; ///< A Variable's generic address.
  std::uint32_t index = 0;
  std::uint64_t value = 0;
  std::string_view selector; ///< Of a video operand, without the dot: "b0", "h10". It points into the module's source.
  std::vector<Operand> elements;

  bool is(Kind wanted) const { return kind == wanted; }
};

/// What `.loc` says of an instruction.
struct DebugLocation {
  std::uint32_t file = 0; ///< A key of Module::files.
  std::uint32_t line = 0; ///< 0 if there is none.
  std::uint32_t column = 0;
  /// 1 + an index into Function::inlinedAt, or 0.
  std::uint32_t inlinedAt = 0;
};

struct Instruction {
  static constexpr std::uint32_t kNone = 0xffffffff;

  const Mnemonic* mnemonic = nullptr;
  /// The row of the instruction table that it matched; kNone if it is valid PTX outside the subset.
  std::uint32_t form = kNone;
  /// Those that its row states. An instruction outside the subset claims none, and never runs.
  const Effects* effects = &kComputes;
  std::uint32_t guard = kNone; ///< A predicate register.
  bool guardNegated = false;
  /// One for each operand of the row, in the row's order. A call always has four: the results and the arguments as
  /// Vectors, with the callee between them, then Targets, a Variable or Absent.
  std::vector<Operand> operands;
  SourceRange range; ///< From the guard to the semicolon.
  DebugLocation debug;

  std::string_view opcode() const { return mnemonic->opcode; }
  bool has(std::string_view modifier) const;
  /// The position in `choices` of the first that the instruction has; `choices.size()` if it has none.
  unsigned choice(std::initializer_list<std::string_view> choices) const;
  Type type(std::size_t position = 0) const {
    return position < mnemonic->types.size() ? mnemonic->types[position] : Type::None;
  }
  /// The space that the modifiers name at `position`; Generic if there is none.
  Space space(std::size_t position = 0) const;
  /// The n of `.vn`, or 1.
  unsigned vectorLength() const;
  bool guarded() const { return guard != kNone; }
  /// The first operand in that role, or null if there is none or it is left out.
  const Operand* operandIn(Role role) const;

  /// The Registers among its operands and their elements, in the order written. The guard is no operand.
  std::vector<const Operand*> registersRead() const;
  std::vector<const Operand*> registersWritten() const;
};

/// Calls `visit(operand)` for each operand, and then for its elements.
template <class Visit>
void forEachOperand(const std::vector<Operand>& operands, const Visit& visit) {
  for (const Operand& operand : operands) {
    visit(operand);
    forEachOperand(operand.elements, visit);
  }
}

} // namespace ptxi::ir

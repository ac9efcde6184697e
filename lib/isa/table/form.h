#pragma once

#include "isa/table/common_effects.h"
#include "machine/op.h"

namespace ptxi::isa {

using ir::Gate;
using ir::Instruction;
using machine::Flow;
using machine::Semantics;

/// One row of the instruction table. The verifier, completion and the page of instructions all come from the rows.
///
/// **Syntax** is a name, then groups of modifiers, separated by spaces.
///
///     mul.lo|hi          words joined to the opcode belong to the name, and must follow it in that order
///     .u32|s32           one of these is required
///     ?rn|rz             one of these may be given
///     ?f16|bf16@78/90    an alternative with a gate of its own: PTX 7.8 and sm_90; `@86/100f+110f` for those sets
///
/// Groups match in any order, but those that could take the same word, and all types, are positional. The types of an
/// instruction are numbered from 0 as they are written.
///
/// **Operands** are separated by commas. Each is a name with decorations, in this order:
///
///     + ! -              before the name: read and written; may be `!a`; may be `-a`
///     d p q              names that begin with one of these letters are written, all others read
///     :1 :u32 :wide      its type: by number, by name, or twice as wide as type 0. By default p and q are .pred and
///                        the others have type 0. `:addr` is an integer of 32 or 64 bits
///     ~                  a wider register will do, as in ld, st and cvt
///     &                  a variable or a function will do, and gives its address
///     %                  a special register will do
///     = # #0..15         a register only; an immediate only; a register, or an immediate in that range (##: only such)
///     _                  `_` will do, also for elements of a vector
///     .sel               may have a selector such as `.b0`; the row's check says which
///     {4} {v} {*}        a vector: of four; of the length that .v2, .v4 or .v8 gives, else a scalar; of any length
///     {pack}             a vector of two or four whose elements together are as wide as the type
///     ?                  may be left out
///
/// Beside these: `d|p?` is a pair whose second half may be left out; `[a]` is an address in the instruction's first
/// state space, `[a:1]` one in its second and `[a:shared]` one in the space named; `[a, {c:s32}]` is an address with
/// coordinates; `label` and `labels` are a branch target and a .branchtargets list; `call` is all of a call's operands.
///
/// The first row whose syntax and operands fit is the instruction's row.
struct Form {
  std::string_view syntax;
  std::string_view operands;
  Gate gate;
  /// All that the rest of ptxi knows about what the instruction does; see ir/effects.h.
  Effects effects;
  /// Picks the handler, once, at load.
  Semantics (*select)(const Instruction&) = nullptr;
  /// For what the notation cannot say. Returns why the instruction is illegal, or nothing.
  std::string (*check)(const Instruction&) = nullptr;
};

/// For an instruction that changes nothing that a kernel could see: there are no caches or performance counters, and
/// launches run one after another.
inline Semantics withoutEffect(const Instruction& /*instruction*/) {
  return {.handler = [](machine::Warp& /*warp*/, const machine::Op& op, LaneMask /*lanes*/) { return op.next(); },
          .flow = Flow::Custom};
}

/// From PTX ISA `version` (78 for 7.8) and sm_`sm` on.
constexpr Gate since(ir::Version version, std::uint16_t sm) { return {version, sm}; }
/// Only on targets that have one of those feature sets.
constexpr Gate onlyOn(ir::Version version, ir::FeatureSet anyOf) { return {.version = version, .anyOf = anyOf}; }
constexpr ir::FeatureSet operator|(ir::FeatureSet a, ir::FeatureSet b) {
  return ir::FeatureSet(ir::FeatureSets{a} | ir::FeatureSets{b});
}
inline constexpr ir::FeatureSet kBlackwellFamilies = ir::kSm100f | ir::kSm110f | ir::kSm120f;
inline constexpr Gate kAlways = {};

} // namespace ptxi::isa

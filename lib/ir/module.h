#pragma once

#include "ir/dim3.h"
#include "ir/instruction.h"
#include "ir/target.h"

#include <map>
#include <memory>
#include <optional>

namespace ptxi::ir {

enum class Linkage : std::uint8_t { Internal, Visible, Extern, Weak, Common };

/// Without the dot: "visible". Internal linkage is written as nothing, and named "internal".
inline std::string_view nameOf(Linkage linkage) {
  constexpr std::string_view kNames[] = {"internal", "visible", "extern", "weak", "common"};
  return kNames[static_cast<std::size_t>(linkage)];
}

/// An address within an initialiser, which is known only once the module is loaded.
struct Relocation {
  std::uint64_t offset = 0; ///< Where in the variable it goes.
  std::uint8_t size = 8;    ///< How many bytes of it are stored,
  std::uint8_t shift = 0;   ///< after a shift right by this many bits, as `0xff00(x)` asks.
  Operand target;           ///< A Variable or a Function.
};

/// Anything in memory: also a parameter, and a variable declared in a function.
struct Variable {
  static constexpr std::uint32_t kModuleScope = 0xffffffff;

  std::string name;
  Space space = Space::Global;
  Linkage linkage = Linkage::Internal;
  Type type = Type::B8;
  std::uint8_t vectorLength = 1;
  std::vector<std::uint64_t> dimensions; ///< An outer size of 0 is `[]`.
  std::uint64_t size = 0;                ///< In bytes; 0 for `[]`.
  std::uint32_t alignment = 1;
  bool managed = false;
  /// For the handle of a texture, sampler or surface: "texref", "samplerref" or "surfref".
  std::string opaqueType;
  /// For a kernel parameter with `.ptr`, the space that it points into.
  std::optional<Space> pointee;
  /// The function that declares it, as an index into Module::functions.
  std::uint32_t owner = kModuleScope;
  /// The first bytes; those beyond are zero in .global and .const.
  std::vector<std::uint8_t> initialiser;
  std::vector<Relocation> relocations;
  SourceRange range;
};

/// A scalar register that some instruction names. A vector register is one of these for each component: "v.x".
/// Names may repeat where scopes do.
struct Register {
  std::string name;
  Type type = Type::B32;
  SourceRange range; ///< Its declaration.
};

struct Label {
  std::string name;
  std::uint32_t instruction = 0; ///< The one that follows; the body's size if none does.
};

/// `.branchtargets`, `.calltargets` or `.callprototype`.
struct TargetList {
  enum class Kind : std::uint8_t { Branches, Callees, Prototype };

  Kind kind = Kind::Branches;
  std::string name;
  /// Labels or functions. A prototype has none.
  std::vector<std::uint32_t> targets;
  /// A prototype's signature, as the text that follows `.callprototype`, without the semicolon.
  std::string signature;
};

struct Function {
  std::string name;
  bool isKernel = false;
  bool hasBody = false;
  bool noReturn = false;
  Linkage linkage = Linkage::Internal;
  /// Each is a Variable in .param, or a Register.
  std::vector<Operand> parameters;
  std::vector<Operand> results;

  std::optional<Dim3> requiredBlock;   ///< .reqntid
  std::optional<Dim3> maximumBlock;    ///< .maxntid
  std::optional<Dim3> requiredCluster; ///< .reqnctapercluster
  std::optional<std::uint32_t> maximumClusterRank;
  std::optional<std::uint32_t> maximumRegisters;
  std::optional<std::uint32_t> minimumBlocksPerSm;
  bool explicitCluster = false;

  std::vector<Register> registers;
  std::vector<Label> labels;
  std::vector<TargetList> targetLists;
  std::vector<DebugLocation> inlinedAt;
  /// Running off the end returns.
  std::vector<Instruction> body;
  SourceRange range; ///< Its name.
};

/// A verified module. Uses of an `.alias` name the function behind it.
struct Module {
  std::shared_ptr<const SourceFile> source;
  Version version = 90;
  Target target;
  /// There was no `.entry`: the instructions are the body of the one kernel.
  bool isSnippet = false;
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<std::uint32_t, std::string> files; ///< From `.file`.
  std::vector<std::unique_ptr<Mnemonic>> mnemonics;
};

} // namespace ptxi::ir

#pragma once

#include "ir/module.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

namespace ptxi::assemble {

/// What a name stands for.
struct Symbol {
  enum class Kind : std::uint8_t {
    Register,
    Variable,
    Function,
    Label,
    Targets,
    Faulty, ///< Its declaration was wrong, which has been reported.
  };
  enum class Role : std::uint8_t { Plain, Parameter, Result };
  /// A register, or a variable of a range, that nothing has named yet.
  static constexpr std::uint32_t kUnused = 0xffffffff;

  Kind kind = Kind::Faulty;
  Role role = Role::Plain;
  ir::Type type = ir::Type::None; ///< Of a register.
  std::uint8_t vectorLength = 1;
  bool inferred = false;         ///< A snippet's register that was never declared.
  std::uint32_t index = kUnused; ///< In the IR's list of its kind. For a vector register, of its first component.
  std::string_view declaration;  ///< The name where it was declared.
  /// For the variables of a range, what each is like.
  const ir::Variable* model = nullptr;
};

/// "a register", "a label"
std::string_view describe(Symbol::Kind kind);

/// The names of one pair of braces, or of the module. A range such as `%r<100>` costs nothing for unused members.
class Scope {
public:
  /// Both throw a Fault if a name is taken or reserved.
  Symbol& declare(std::string_view name, const Symbol& symbol);
  void declareRange(std::string_view prefix, std::uint64_t count, const Symbol& model);

  /// Valid until the next call of any of these three.
  Symbol* find(std::string_view name);

  /// For suggestions.
  void listNames(std::vector<std::string_view>& names) const;
  /// If `name` would belong to a range but for its number, says how far the range goes.
  std::string explainRange(std::string_view name) const;

private:
  struct Range {
    std::uint64_t count = 0;
    Symbol model;
    llvm::DenseMap<std::uint64_t, Symbol> members;
  };

  llvm::DenseMap<llvm::StringRef, Symbol> names_;
  llvm::DenseMap<llvm::StringRef, Range> ranges_;
  /// For each prefix, the single name with the lowest number, which a later range could cover.
  llvm::DenseMap<llvm::StringRef, std::string_view> lowestNumbered_;
};

} // namespace ptxi::assemble

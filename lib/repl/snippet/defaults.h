#pragma once

#include "repl/console.h"
#include "repl/snippet/addresses.h"
#include "repl/snippet/fitting.h"
#include "repl/snippet/roles.h"
#include "runtime/policy.h"

namespace ptxi::repl {

/// A register whose first value matters.
struct Input {
  std::string name;
  ir::Type type = ir::Type::B32;
  /// The type in which it is first read.
  ir::Type use = ir::Type::B32;
  const AddressUse* address = nullptr;
  const paste::Operand* operand = nullptr;
  bool isC = false;
  const Role* role = nullptr;
};

/// Invents values for the inputs that nobody set, such that the instructions which use them work.
class Defaults {
public:
  Defaults(State& state, const Fitted& fitted, Console& console, const runtime::Policy& policy)
      : state_(state), fitted_(fitted), console_(console), policy_(policy) {}

  /// Whether the input needs memory of its own.
  static bool needsBuffer(const Input& input);
  /// For an input that does not: an expression of `lane`.
  std::string plainFor(const Input& input) const;
  /// For one that does: makes the memory, says so, and returns an expression that leads to it. Throws Error.
  std::string withNewBuffer(const Input& input);
  /// Whether the memory that was made for an earlier use will do for this one.
  static bool suits(const Buffer& buffer, const Input& input);
  /// Allocates tensor memory for code that uses some, unless the user has.
  void provideTensorMemory();

private:
  std::string addressOfData(const Input& input, const AddressUse& use);
  std::string addressOfMbarrier(const Input& input, const AddressUse& use);
  std::string addressOfTensorMap(const Input& input, const AddressUse& use);
  std::string descriptorOfMatrix(const Input& input);

  std::uint64_t bulkBytesOf(const ir::Instruction& instruction) const;
  std::string freshName(std::string name);
  const Buffer& addData(const std::string& name, ir::Space space, ir::Type type, std::uint64_t bytes);
  std::string addressIn(const Buffer& buffer, const AddressUse& use, std::uint64_t stride) const;
  void note(const Input& input, std::string_view what, std::string_view commands, std::string_view expression);

  State& state_;
  const Fitted& fitted_;
  Console& console_;
  runtime::Policy policy_;
  std::vector<std::string> made_;
};

} // namespace ptxi::repl

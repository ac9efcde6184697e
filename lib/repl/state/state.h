#pragma once

#include "machine/memory/multimem.h"
#include "paste/mistakes.h"
#include "repl/state/contents.h"
#include "repl/state/tensor_cells.h"
#include "support/shared_list.h"

#include <set>

namespace ptxi::repl {

/// Memory that lasts between inputs: a buffer, a variable that PTX declared, or a block of the heap.
struct Buffer {
  enum class Object : std::uint8_t { None, Mbarrier, TensorMap };

  /// Empty once another has taken its name. It then only keeps its addresses from being used again.
  std::string name;
  std::string symbol; ///< What PTX calls it.
  ir::Space space = ir::Space::Global;
  machine::Region::Kind kind = machine::Region::Kind::Buffer;
  ir::Type type = ir::Type::U8;
  std::uint64_t size = 0;
  std::uint64_t alignment = 1;
  machine::Address address = 0; ///< In its own space.
  bool isFreed = false;
  bool isOfModule = false;
  /// Of local memory, one thread's after another's. States share what did not change between them.
  std::shared_ptr<const Contents> contents;
  /// What it was made to hold, and is shown as.
  Object object = Object::None;
  /// The record of the last run that stored to it, unless something else has changed it since.
  std::optional<std::size_t> writer;
  /// If not 0, it is that many equal replicas, for multimem.
  unsigned replicas = 0;

  /// Whether it lives in the device's memory, rather than in a block or a thread.
  bool isOnDevice() const { return space == ir::Space::Global || space == ir::Space::Const; }
  std::uint64_t count() const { return size / ir::bytesOf(type); }
  /// The ordinary address if it has no replicas.
  machine::Address multimemAddress() const { return machine::multimemAddress(address, replicas); }
};

using Buffers = SharedList<Buffer>;

/// One name of a declaration.
struct Declared {
  std::string name;
  std::string text; ///< A declaration of this name alone.
  bool isRegister = false;
  bool isRange = false; ///< `%r<9>`

  bool covers(std::string_view registerName) const;
};

using Values = SharedMap<Value>;

struct Scope {
  std::vector<Declared> declarations; ///< Of registers.
  Values registers;                   ///< In the outermost scope, also those that nobody declared.

  bool declares(std::string_view registerName) const;
};

struct SnippetRun;

/// Everything that lasts from one input to the next. It is a plain value: an input works on a copy, which is kept only
/// if the input succeeds, and :undo goes back to an older one.
struct State {
  arch::Arch arch;
  bool isArchChosen = false; ///< If not, a module runs under its own .target.
  unsigned threads = kWarpSize;
  paste::Definitions definitions;

  Values variables;
  std::vector<Scope> scopes = {Scope()}; ///< The open ones, outermost first.
  Values temporaries;                    ///< The registers of scopes that have closed.
  std::optional<Value> carry;
  paste::CarrySource carrySource;
  Buffers buffers;                                 ///< In the order of their making.
  std::shared_ptr<const TensorCells> tensorMemory; ///< Null until some code uses it.

  /// For each label that is still to come, the threads that have branched there.
  Values waiting;
  /// The bare lines since the first label, to which a later one may branch back.
  std::string earlierLines;
  std::set<std::string> earlierLabels;

  std::shared_ptr<const ir::Module> module;
  std::shared_ptr<const SnippetRun> lastRun;
  /// The record of the last code or kernel, if it has one: an index into Environment::histories.
  std::optional<std::size_t> lastHistory;
  /// The warp of its block that the threads begin with. The debugger's view has only the chosen one.
  unsigned firstWarp = 0;

  const Value* findRegister(std::string_view name) const;
  /// A variable, or else a register or the carry flag.
  const Value* find(std::string_view name) const;
  const Buffer* findBuffer(std::string_view name) const;
  /// Frees the name of a buffer, if there is one.
  void retireBuffer(std::string_view name);
  std::vector<std::string> names() const;
  LaneMask presentLanes(unsigned warp) const { return firstLanes(threads - std::min(threads, warp * kWarpSize)); }
};

inline constexpr std::string_view kCarryName = "CC.CF";

} // namespace ptxi::repl

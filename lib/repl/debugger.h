#pragma once

#include "repl/snippet/snippet_run.h"
#include "repl/snippet/workspace.h"

namespace ptxi::repl {

/// The instructions before which a launch pauses.
using Breakpoints = std::set<const ir::Instruction*>;

/// The first instruction at or after a line of the PTX, at a label, in a function, or for a `FILE:LINE` of `.loc`.
/// Throws Error.
const ir::Instruction& findInstruction(const ir::Module& module, std::string_view place);

/// The loaded module. Throws Error if there is none.
const ir::Module& moduleOf(const State& state);

/// Assembles a module, and gives its variables their memory in `state`. Throws Error.
void loadModule(State& state, paste::SourcePtr source, Environment& environment);

/// One launch of a kernel, which can pause. It works on a copy of the state's memory.
class Debugger : machine::Observer {
public:
  /// `words` are a kernel's name and the options of `ptxi run`; `--arg NAME` passes a buffer of the state. Unless it
  /// `mayPause`, it runs at full speed. Throws Error.
  Debugger(const State& state, std::vector<std::string> words, const Breakpoints& breakpoints, bool mayPause,
           Environment& environment);

  enum class Result : std::uint8_t { Paused, Completed, Failed };

  /// Runs to a breakpoint or to the end; or until the chosen warp has issued `steps` instructions.
  Result resume(std::optional<std::uint64_t> steps);
  /// Once it has completed: shows what changed in memory, and puts it into `state`.
  void store(State& state);

  /// Throws Error.
  void chooseWarp(unsigned warp, std::optional<std::uint64_t> block);
  /// The chosen warp's registers and the memory, as a state for :print.
  State view();
  std::string why(std::string_view name, unsigned lane) const;
  /// The lane groups of the chosen warp, or of all that are resident.
  std::string describeGroups(bool allWarps) const;

private:
  Interests interests() const override { return {.steps = true}; }
  bool pausesBefore(machine::Warp& warp, const machine::Op& op) override;
  void onStep(machine::Warp& warp, const machine::Step& step) override;
  void onExit(machine::Warp& warp, LaneMask lanes) override;

  schedule::Launch prepare(std::vector<std::string> words);
  bool isChosen(const machine::Warp& warp) const { return warp.index == warp_ && warp.block->index == block_; }
  machine::Warp* findWarp(unsigned warp, std::uint64_t block) const;
  /// Throws Error if it has not begun, or has ended.
  machine::Warp& chosenWarp() const;
  void showPause();
  void showNews();
  std::string describe(const machine::Op& op) const;

  State state_;
  const Breakpoints& breakpoints_;
  Environment& environment_;
  Workspace workspace_;
  lower::Program& program_;
  std::vector<Buffer> buffersBefore_;
  std::size_t history_ = 0;
  std::optional<Recorder> recorder_;
  std::unique_ptr<runtime::ActiveLaunch> run_;

  unsigned warp_ = 0;
  std::uint64_t block_ = 0;
  std::optional<std::uint64_t> stepsLeft_;
  bool chosenHasEnded_ = false;
  /// The registers that the chosen warp wrote while it stepped, and in which lanes.
  std::map<std::string, LaneMask> written_;
  std::size_t findingsShown_ = 0;
  std::size_t printedShown_ = 0;
};

} // namespace ptxi::repl

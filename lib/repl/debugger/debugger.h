#pragma once

#include "repl/debugger/module.h"
#include "repl/snippet/workspace.h"

namespace ptxi::repl {

/// Where a launch pauses.
struct Breakpoints {
  /// Before these instructions, each with a condition that must hold in some lane, or an empty one.
  std::map<const ir::Instruction*, std::string> places;
  /// After an instruction with a finding that lets the kernel go on.
  bool atFindings = false;

  bool empty() const { return places.empty() && !atFindings; }
  void clear() { *this = {}; }
};

/// One launch of a kernel, which can pause. It works on a copy of the state's memory.
class Debugger : machine::Observer {
public:
  /// `words` are a kernel's name and the options of `ptxi run`; `--arg NAME` passes a buffer of the state. Unless it
  /// `mayPause`, it runs at full speed. Throws Error.
  Debugger(const State& state, std::vector<std::string> words, const Breakpoints& breakpoints, bool mayPause,
           Environment& environment);

  enum class Result : std::uint8_t { Paused, Completed, Failed };

  /// Whether the chosen warp should pause before an instruction.
  using Goal = std::function<bool(const machine::Warp&, const machine::Op&)>;
  Goal afterSteps(std::uint64_t steps);
  /// Each of these throws Error if the chosen warp is not running.
  Goal atNextLine();
  Goal inCaller();

  /// Runs to a breakpoint, a watched write or the end; or to the goal, if there is one.
  Result resume(Goal goal);
  /// Once it has completed: shows what changed in memory, and puts it into `state`.
  void store(State& state);

  /// Throws Error.
  void chooseWarp(unsigned warp, std::optional<std::uint64_t> block);
  /// The chosen warp's registers and the memory, as a state for :print.
  State view();
  std::string why(std::string_view name, unsigned lane) const;
  /// The lane groups of the chosen warp, or of all that are resident.
  std::string describeGroups(bool allWarps) const;
  std::string describeStack() const;
  const ir::Instruction& nextInstruction() const;

  /// Each of these takes a register of the chosen warp, or memory such as `out[3]`. They throw Error.
  void set(const std::string& name, std::string_view values);
  void watch(const std::string& name);
  /// An empty name stands for all. Returns whether any was watched.
  bool unwatch(std::string_view name);

private:
  struct Watch {
    std::string name;
    /// Generic addresses, which are equal for a register.
    machine::Address begin = 0;
    machine::Address end = 0;
    std::uint64_t block = 0; ///< Of shared memory.
  };

  Interests interests() const override { return {.steps = true}; }
  bool pausesBefore(machine::Warp& warp, const machine::Op& op) override;
  void onStep(machine::Warp& warp, const machine::Step& step) override;
  void onExit(machine::Warp& warp, LaneMask lanes) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& /*ticket*/) override {
    onAccess(warp, op, access, footprint);
  }
  void onFinding(const findings::Finding& /*finding*/) override { hasFinding_ = breakpoints_.atFindings; }

  schedule::Launch prepare(std::vector<std::string> words);
  bool isChosen(const machine::Warp& warp) const { return warp.index == warp_ && warp.block->index == block_; }
  machine::Warp* findWarp(unsigned warp, std::uint64_t block) const;
  /// Throws Error if it has not begun, or has ended.
  machine::Warp& chosenWarp() const;
  void showPause();
  void showNews();
  bool holds(const std::string& condition, const machine::Warp& warp);

  static std::string describeWarp(const machine::Warp& warp);
  /// Those of the frame in which the warp's running group is.
  Values registersOf(const machine::Warp& warp) const;
  ir::Type elementTypeIn(const machine::Region& region) const;
  void markRecorded(State& state) const;
  void setRegister(machine::Warp& warp, const Value& former, Value value);

  State state_;
  const Breakpoints& breakpoints_;
  Environment& environment_;
  Workspace workspace_;
  lower::Program& program_;
  Buffers buffersBefore_;
  std::size_t history_ = 0;
  std::optional<Recorder> recorder_;
  std::unique_ptr<runtime::ActiveLaunch> run_;

  unsigned warp_ = 0;
  std::uint64_t block_ = 0;
  Goal goal_;
  std::uint64_t steps_ = 0; ///< Of chosen warps.
  bool showsWrites_ = false;
  std::vector<Watch> watches_;
  std::string news_; ///< Why it is about to pause.
  bool hasFinding_ = false;
  bool chosenHasEnded_ = false;
  /// The registers that the chosen warp wrote while it stepped, and in which lanes.
  std::map<std::string, LaneMask> written_;
  std::size_t findingsShown_ = 0;
  std::size_t printedShown_ = 0;
};

} // namespace ptxi::repl

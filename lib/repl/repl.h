#pragma once

#include "paste/readers/language.h"
#include "repl/debugger/debugger.h"

/// The dialogue of `ptxi repl`, without the terminal.
namespace ptxi::repl {

struct Settings {
  std::optional<arch::Arch> arch;
  schedule::RunOptions options;
  runtime::Policy policy;
  bool json = false;
  /// For `ptxi run`, whose file is all that there is, and may not write other files.
  bool isBatch = false;
  /// Whether C may be handed to clang or nvcc.
  bool mayCompile = true;
};

/// Takes commands and code, one input at a time. Nothing that it is given makes it throw: a failed input is reported,
/// and changes nothing.
class Repl {
public:
  struct Command {
    std::string_view name;
    std::string_view arguments;
    std::string_view summary;
    void (Repl::*run)(std::string_view arguments);
    std::string_view details; ///< For `:help NAME`.
  };

  Repl(Host& host, const Settings& settings);

  /// A line that begins with a colon.
  void command(std::string_view line, const Location& location = {});
  void code(const paste::SourcePtr& source);
  /// Commands, and the code between them.
  void script(const std::string& name, std::string_view text);
  /// Warns of what the inputs have left hanging.
  void finish();

  /// Makes a buffer, as `--arg` and `:buffer` do. Throws Error.
  void addBuffer(const std::string& name, const launch::Array& array);

  paste::Completeness completenessOf(std::string_view text) const;
  const State& state() const { return state_; }
  /// The worst of the inputs'.
  Status status() const { return console_.status; }
  bool hasQuit() const { return hasQuit_; }

  /// The names that :print knows now.
  std::vector<std::string> names();
  static std::span<const Command> commands();

private:
  struct Checkpoint {
    State state;
    std::size_t scriptLength = 0;
  };

  void guarded(const Location& location, const std::function<void()>& action);
  /// `entry` is what a script would say to get from the present state to `next`.
  void commit(State next, std::string entry);
  void remember(Checkpoint checkpoint);
  /// A copy of the state to work on. Throws Error while a kernel is paused.
  State draft() const;
  void runCode(const paste::SourcePtr& source);
  Debugger& paused();
  void startKernel(std::string_view arguments, bool pausesAtOnce);
  void resumeKernel(Debugger::Goal goal);
  void write(std::string_view path, std::string_view text);

  void doSet(std::string_view arguments);
  void doBuffer(std::string_view arguments);
  void doMbarrier(std::string_view arguments);
  void doTensorMap(std::string_view arguments);
  void doPrint(std::string_view arguments);
  void doWhy(std::string_view arguments);
  void doExplain(std::string_view arguments);
  void doAgain(std::string_view arguments);
  void doUndo(std::string_view arguments);
  void doReset(std::string_view arguments);
  void doArch(std::string_view arguments);
  void doThreads(std::string_view arguments);
  void doLoad(std::string_view arguments);
  void doSave(std::string_view arguments);
  void doExport(std::string_view arguments);
  void doRun(std::string_view arguments);
  void doLaunch(std::string_view arguments);
  void doDebug(std::string_view arguments);
  void doBreak(std::string_view arguments);
  void doDelete(std::string_view arguments);
  void doStep(std::string_view arguments);
  void doNext(std::string_view arguments);
  void doFinish(std::string_view arguments);
  void doWatch(std::string_view arguments);
  void doList(std::string_view arguments);
  void doWhere(std::string_view arguments);
  void doContinue(std::string_view arguments);
  void doWarp(std::string_view arguments);
  void doGroups(std::string_view arguments);
  void doStop(std::string_view arguments);
  void doHelp(std::string_view arguments);
  void doQuit(std::string_view arguments);

  Console console_;
  Environment environment_;
  bool isBatch_;
  State initial_;
  State state_;
  std::deque<Checkpoint> checkpoints_;
  std::vector<std::string> script_;
  paste::SourcePtr lastCode_;
  unsigned loadDepth_ = 0;
  bool hasQuit_ = false;

  Breakpoints breakpoints_;
  std::unique_ptr<Debugger> debugger_;
  std::string launchEntry_;
};

/// Whether a line is a command, if no statement is open: a colon and a letter.
bool looksLikeCommand(std::string_view line);

/// Cuts a script into inputs as its lines come: each command, and all the text between two.
class ScriptReader {
public:
  ScriptReader(Repl& repl, std::string name) : repl_(repl), name_(std::move(name)) {}

  /// `line` has no newline.
  void feed(std::string_view line);
  void flush();

private:
  Repl& repl_;
  std::string name_;
  std::string pending_;
  unsigned line_ = 0;
  unsigned pendingLine_ = 1;
};

} // namespace ptxi::repl

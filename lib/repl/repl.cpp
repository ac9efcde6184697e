#include "repl/repl.h"

#include "repl/code.h"
#include "repl/display/changes.h"
#include "support/encoding.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::repl {
namespace {

const Repl::Command& commandNamed(std::string_view word) {
  // The commonest commands win their first letters.
  constexpr std::string_view kPreferred[] = {"print", "step", "continue", "break", "quit",
                                             "help",  "undo", "again",    "why"};
  std::vector<std::string_view> names;
  std::vector<const Repl::Command*> matches;
  for (const Repl::Command& command : Repl::commands()) {
    names.push_back(command.name);
    const bool isPreferred =
        word.size() == 1 && command.name.starts_with(word) && std::ranges::count(kPreferred, command.name) != 0;
    if (command.name == word || isPreferred || (word == "exit" && command.name == "quit"))
      return command;
    if (command.name.starts_with(word))
      matches.push_back(&command);
  }
  // These yield an abbreviation that they share to the other command, since scripts may use it for that one.
  if (const auto yields =
          [](const Repl::Command* command) {
            return isAnyOf(command->name, {"explain", "watch", "list", "where", "tensormap"});
          };
      !std::ranges::all_of(matches, yields))
    std::erase_if(matches, yields);
  if (matches.size() == 1)
    return *matches[0];
  // Two letters that have changed places are two edits apart, as many other commands are.
  const auto swapped =
      std::ranges::find_if(names, [&](std::string_view name) { return std::ranges::is_permutation(name, word); });
  const std::string hint = didYouMean(swapped != names.end() ? *swapped : word, names);
  throw Error(Status::Invalid,
              concat("unknown command ", quote(concat(':', word)), hint.empty() ? "; :help lists them" : hint));
}

/// Whether the text is a line such as `help` or `print x`, which as code would only wait for its semicolon.
bool lacksColon(std::string_view text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find(' '));
  return text.find_first_of(";=\n") == std::string_view::npos &&
         (word == "exit" || std::ranges::count(Repl::commands(), word, &Repl::Command::name) != 0);
}

} // namespace

Repl::Repl(Host& host, const Settings& settings)
    : console_(host, settings.json, settings.policy.strict), environment_{console_, settings.options, settings.policy,
                                                                          !settings.isBatch},
      isBatch_(settings.isBatch), initial_{settings.arch.value_or(arch::defaultArch()), settings.arch.has_value()},
      state_(initial_) {
  environment_.mayCompile = settings.mayCompile;
}

void Repl::guarded(const Location& location, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    environment_.shown.clear();
    for (Diagnostic diagnostic : error.diagnostics()) {
      if (diagnostic.location.file.empty())
        diagnostic.location = location;
      environment_.showOnce(diagnostic);
    }
    console_.status = std::max(console_.status, error.status());
  } catch (const std::bad_alloc&) {
    console_.show({Severity::Error, location, "the host is out of memory"});
    console_.status = Status::Unsupported;
  }
  console_.rewording = nullptr;
}

void Repl::command(std::string_view line, const Location& location) {
  guarded(location, [&] {
    line = trim(line).substr(1);
    const std::size_t end = std::min(line.find_first_of(" \t"), line.size());
    const Command& found = commandNamed(line.substr(0, end));
    const std::string_view arguments = trim(line.substr(end));
    const bool needsArguments = !found.arguments.empty() && !found.arguments.starts_with('[');
    if (arguments.empty() ? needsArguments : found.arguments.empty())
      throw Error(Status::Invalid, concat("usage: :", found.name, found.arguments.empty() ? "" : " ", found.arguments));
    (this->*found.run)(arguments);
  });
}

void Repl::code(const paste::SourcePtr& source) {
  if (paste::tokenize(source->text(), paste::Language::C).empty())
    return;
  guarded({}, [&] {
    if (const std::string_view text = trim(source->text()); lacksColon(text))
      throw Error(
          Status::Invalid,
          concat("a command begins with a colon, as in ", quote(concat(':', text)), ", and PTX ends in a semicolon"),
          source->locate(rangeWithin(source->text(), text)));
    lastCode_ = source;
    runCode(source);
  });
}

paste::Completeness Repl::completenessOf(std::string_view text) const {
  return lacksColon(text) ? paste::Completeness::Complete : paste::completenessOf(text, state_.definitions.macros);
}

void Repl::runCode(const paste::SourcePtr& source) {
  State next = draft();
  environment_.shown.clear();
  if (!repl::runCode(next, source, environment_)) {
    // A function that fails on invented inputs may well work when it is called.
    const bool defines = next.definitions.code != state_.definitions.code;
    if (!isBatch_)
      console_.note(defines ? "the input failed, so only its definitions are kept"
                            : "the input failed, so it has changed nothing");
    if (!defines)
      return;
    paste::Definitions definitions = std::move(next.definitions);
    next = state_;
    next.definitions = std::move(definitions);
  }
  commit(std::move(next), std::string(source->text()));
}

void Repl::script(const std::string& name, std::string_view text) {
  ScriptReader reader(*this, name);
  for (const std::string_view line : split(text, '\n'))
    reader.feed(line);
  reader.flush();
}

void Repl::finish() {
  for (const auto& [label, threads] : state_.waiting)
    console_.show({Severity::Warning,
                   {},
                   concat("the label ", quote(label), " never came, so ", describeThreadsIn(threads),
                          " stopped at the branch to it")});
}

State Repl::draft() const {
  if (debugger_)
    throw Error(Status::Invalid, "a kernel is paused; :continue or :stop it first");
  return state_;
}

void Repl::remember(Checkpoint checkpoint) {
  constexpr std::size_t kMostCheckpoints = 100;
  checkpoints_.push_back(std::move(checkpoint));
  if (checkpoints_.size() > kMostCheckpoints)
    checkpoints_.pop_front();
}

void Repl::commit(State next, std::string entry) {
  if (next.module != state_.module)
    breakpoints_.clear();
  std::swap(state_, next);
  if (loadDepth_ == 0)
    remember({std::move(next), script_.size()});
  script_.push_back(std::move(entry));
  environment_.warp = std::min(environment_.warp, warpsFor(state_.threads) - 1);
}

void Repl::addBuffer(const std::string& name, const launch::Array& array) {
  repl::addBuffer(state_, name, ir::Space::Global, array, environment_.policy);
}

std::vector<std::string> Repl::names() {
  try {
    return debugger_ ? debugger_->view().names() : state_.names();
  } catch (const Error&) {
    return {};
  }
}

bool looksLikeCommand(std::string_view line) {
  return line.size() > 1 && line[0] == ':' && std::isalpha(static_cast<unsigned char>(line[1])) != 0;
}

void ScriptReader::feed(std::string_view line) {
  if (++line_ == 1)
    line = withoutByteOrderMark(line);
  if (repl_.hasQuit())
    return;
  if (!looksLikeCommand(line) || (!pending_.empty() && repl_.completenessOf(pending_) == paste::Completeness::Open)) {
    pendingLine_ = pending_.empty() ? line_ : pendingLine_;
    pending_ += concat(line, '\n');
    return;
  }
  flush();
  repl_.command(line, {.file = name_, .line = line_, .column = 1});
}

void ScriptReader::flush() {
  if (pending_.empty())
    return;
  // Empty lines stand in for what came before, so that places are those of the whole script.
  const auto whole = std::make_shared<SourceFile>(name_, std::string(pendingLine_ - 1, '\n') + pending_);
  paste::MappedText part;
  part.append(pending_, {pendingLine_ - 1, static_cast<std::uint32_t>(pending_.size())});
  pending_.clear();
  repl_.code(std::move(part).finish(whole));
}

} // namespace ptxi::repl

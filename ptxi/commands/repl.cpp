#include "ptxi/commands/command.h"
#include "ptxi/repl_host.h"
#include "ptxi/reporting.h"
#include "ptxi/terminal/line_editor.h"
#include "ptxi/terminal/terminal.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/text.h"

#include <csignal>
#include <unistd.h>

namespace ptxi::cli {
namespace {

std::atomic<bool> inputInterrupted;

/// Without SA_RESTART, Ctrl-C also ends the wait for a key.
void catchInterrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { inputInterrupted = true; };
  sigaction(SIGINT, &action, nullptr);
}

std::string historyPath() {
  if (const char* chosen = std::getenv("PTXI_HISTORY"))
    return chosen;
  const char* home = std::getenv("HOME");
  return home != nullptr ? concat(home, "/.ptxi_history") : "";
}

/// Gathers what is typed and pasted into inputs.
class Conversation {
public:
  explicit Conversation(repl::Repl& repl)
      : repl_(repl),
        editor_(historyPath(), [&repl](std::string_view line) { return repl::complete(line, repl.names()); }) {}

  void run() {
    using Kind = LineEditor::Entry::Kind;
    while (!repl_.hasQuit()) {
      const LineEditor::Entry entry = editor_.read(pending_.empty() ? LineEditor::kPrompt : LineEditor::kContinuation);
      if (entry.kind == Kind::End)
        return submit();
      if (entry.kind == Kind::Interrupted)
        pending_.clear();
      else
        take(entry.text, entry.kind == Kind::Pasted);
    }
  }

private:
  void take(const std::string& text, bool isPasted) {
    const bool isOpen = repl_.completenessOf(pending_) == paste::Completeness::Open;
    if (!isOpen && text.find('\n') == std::string::npos && repl::looksLikeCommand(trim(text))) {
      submit();
      editor_.remember(text);
      inputInterrupted = false;
      return repl_.command(text);
    }
    pending_ += text + '\n';
    // An empty line ends any input, unless it is part of a paste that has no brackets.
    const bool isForced = trim(text).empty() && !LineEditor::hasInputWaiting();
    const paste::Completeness completeness = repl_.completenessOf(pending_);
    if (isForced || (isPasted ? completeness != paste::Completeness::Open
                              : completeness == paste::Completeness::Complete && !continuesModule()))
      submit();
  }

  /// One function's closing brace need not be the last of a module.
  bool continuesModule() const { return LineEditor::hasInputWaiting() && paste::isModule(pending_); }

  void submit() {
    const std::string text = std::exchange(pending_, {});
    editor_.remember(std::string(trim(text)));
    inputInterrupted = false;
    repl_.script("<input>", text);
  }

  repl::Repl& repl_;
  LineEditor editor_;
  std::string pending_;
};

/// Line by line, so that another program can hold the other end of the dialogue.
void readPiped(repl::Repl& repl) {
  protectInput("-");
  const int first = std::getc(stdin);
  std::ungetc(first, stdin);
  const bool isUtf16 = first == 0xff || first == 0xfe;
  repl::ScriptReader reader(repl, inputName("-"));
  std::string line;
  for (int byte = 0, previous = 0; !repl.hasQuit() && (byte = std::getc(stdin)) != EOF; previous = byte) {
    if (line.size() > kMaxTextBytes)
      throw Error(Status::Unsupported, concat("a line of the input is longer than ", byteSize(kMaxTextBytes)));
    if ((byte != '\n' && byte != '\r') || isUtf16) {
      line += static_cast<char>(byte);
      continue;
    }
    if (byte == '\r' || previous != '\r')
      reader.feed(std::exchange(line, {}));
    std::fflush(stdout);
  }
  if (isUtf16)
    return repl.script(inputName("-"), decodeText(std::move(line)));
  reader.feed(line);
  reader.flush();
}

class ReplCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    options.flag("json", "Make every line of standard output a JSON object", json_);
    execution_.declare(options);
    reporting_.declare(options, execution_.policy);
    execution_.declareLimits(options);
  }

  Status run(const Operands& operands) override {
    operands.exactly({});
    Outputs outputs;
    reporting_.open(outputs);
    const Status status = converse();
    // Each input has shown its own findings, so a dialogue needs no summary line.
    reporting_.finish(reporting_.report(findings::View::Ptx), true);
    return status;
  }

private:
  Status converse() {
    const bool isInteractive = isatty(STDIN_FILENO) != 0 && !json_;
    if (execution_.archs.size() > 1)
      throw Error(Status::Invalid, "--arch: the REPL runs under one architecture at a time; :arch changes it");
    repl::Settings settings = replSettings(execution_, execution_.archs.empty() ? nullptr : execution_.archs.data());
    settings.json = json_;
    settings.options.interrupt = &inputInterrupted;
    ReplHost host;
    repl::Repl repl(host, settings);
    if (!isInteractive) {
      readPiped(repl);
      repl.finish();
      return repl.status();
    }
    catchInterrupts();
    print("Paste an asm statement or PTX. :help lists the commands, and Ctrl-D leaves.\n");
    Conversation(repl).run();
    return Status::Ok;
  }

  ExecutionOptions execution_;
  Reporting reporting_;
  bool json_ = false;
};

} // namespace

const Subcommand kReplCommand = {
    .name = "repl",
    .operands = "[OPTION...]",
    .summary = "Paste inline asm or PTX, and see what each lane gets",
    .description = "Runs inline asm as you paste it, and shows what changed in each lane. It also takes the C around "
                   "the asm, lines of PTX and whole modules. Variables and memory last from one input to the next. "
                   "Type :help for the commands, and Ctrl-D to leave.\n'ptxi' alone starts the REPL too. With piped "
                   "input there is no prompt, and the exit code is the worst of any input.",
    .examples = "ptxi\n"
                "ptxi repl --arch sm_61\n"
                "ptxi repl --json < session.ptxi",
    .create = createCommand<ReplCommand>,
};

} // namespace ptxi::cli

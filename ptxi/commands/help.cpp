#include "ptxi/commands/help.h"

#include "ptxi/terminal/terminal.h"
#include "support/text.h"

#include <utility>

namespace ptxi::cli {
namespace {

constexpr std::string_view kAbout =
    "ptxi runs CUDA kernels on a machine with no GPU, by interpreting their PTX a warp at a time. It gives the GPU's "
    "exact bits, and reports the mistakes that a GPU lets through, such as data races, undefined values and wrong "
    "masks. Each such report is called a finding.";

constexpr std::string_view kFirstSteps = "ptxi run kernel.ptx\n"
                                         "ptxi run kernel.cu --block 64 --arg 'out=f32[64]'\n"
                                         "ptxi exec -- ./app\n"
                                         "ptxi run --help";

constexpr std::pair<std::string_view, std::string_view> kExitCodes[] = {
    {"0", "There was no error finding; for diff, the traces are the same"},
    {"1", "There was an error finding; for diff, the traces differ"},
    {"2", "The PTX, a file or the command line is invalid"},
    {"3", "The input needs something that ptxi lacks, or it reached a limit"},
};

/// Lays help out for a terminal or for `man`.
class Page {
public:
  virtual ~Page() = default;

  virtual void heading(std::string_view title) = 0;
  virtual void paragraph(std::string_view words) = 0;
  virtual void verbatim(std::string_view lines) = 0;
  virtual void entry(std::string_view term, std::string_view meaning) = 0;
  /// Continues the last entry with a line that is not wrapped.
  virtual void entryLine(std::string_view line) = 0;

  std::string text;
};

class TerminalPage final : public Page {
public:
  explicit TerminalPage(std::size_t meaningColumn) : meaningColumn_(meaningColumn) {}

  void heading(std::string_view title) override { text += concat(text.empty() ? "" : "\n", title, ":\n"); }

  void paragraph(std::string_view words) override {
    text += '\n';
    wrap("", words, 0);
  }

  void verbatim(std::string_view lines) override {
    for (const std::string_view line : split(lines, '\n'))
      text += concat("  ", line, '\n');
  }

  void entry(std::string_view term, std::string_view meaning) override {
    std::string start = concat("  ", term);
    if (start.size() + 2 > meaningColumn_)
      text += std::exchange(start, {}) + '\n';
    wrap(start, meaning, meaningColumn_);
  }

  void entryLine(std::string_view line) override { text += concat(std::string(meaningColumn_, ' '), line, '\n'); }

private:
  void wrap(std::string line, std::string_view words, std::size_t indent) {
    constexpr std::size_t kWidth = 80;
    line.resize(indent, ' ');
    for (const std::string_view word : split(words, ' ')) {
      if (line.size() > indent && line.size() + 1 + word.size() > kWidth)
        text += std::exchange(line, std::string(indent, ' ')) + '\n';
      line += concat(line.size() > indent ? " " : "", word);
    }
    text += line + '\n';
  }

  std::size_t meaningColumn_;
};

class ManualPage final : public Page {
public:
  void chapter(std::string_view title) { text += concat(".SH ", title, '\n'); }
  void heading(std::string_view title) override { text += concat(".SS ", escaped(title)); }
  void paragraph(std::string_view words) override { text += concat(".PP\n", escaped(words)); }
  void verbatim(std::string_view lines) override { text += concat(".EX\n", escaped(lines), ".EE\n"); }
  void entry(std::string_view term, std::string_view meaning) override {
    text += concat(".TP\n.B ", escaped(term), escaped(meaning));
  }
  void entryLine(std::string_view line) override { verbatim(line); }

private:
  static std::string escaped(std::string_view plain) {
    std::string roff = "\\&";
    for (const char character : plain)
      switch (character) {
      case '\\': roff += "\\e"; break;
      case '-': roff += "\\-"; break;
      case '\'': roff += "\\(aq"; break;
      case '\n': roff += "\n\\&"; break;
      default: roff += character;
      }
    return roff + '\n';
  }
};

void describeSubcommand(const Subcommand& subcommand, Page& page) {
  page.heading("Usage");
  page.verbatim(concat("ptxi ", subcommand.name, ' ', subcommand.operands));
  for (const std::string_view paragraph : split(subcommand.description, '\n'))
    page.paragraph(paragraph);
  OptionTable table;
  const std::unique_ptr<Command> command = subcommand.create();
  command->declare(table);
  for (const OptionTable::Section& section : table.sections()) {
    page.heading(section.title);
    for (const Option& option : section.options) {
      const std::vector<std::string_view> lines = split(option.help, '\n');
      page.entry(concat(option.letter != 0 ? concat('-', option.letter, ", ") : "", "--", option.name,
                        option.value.empty() ? "" : " ", option.value),
                 lines.front());
      for (const std::string_view line : std::span(lines).subspan(1))
        page.entryLine(line);
    }
  }
  if (!subcommand.examples.empty()) {
    page.heading("Examples");
    page.verbatim(subcommand.examples);
  }
}

void describeProgram(Page& page) {
  page.heading("Usage");
  page.verbatim("ptxi COMMAND [ARGUMENT...]\nptxi COMMAND --help\nptxi --version");
  page.paragraph(kAbout);
  page.heading("Commands");
  for (const Subcommand* subcommand : subcommands())
    page.entry(subcommand->name, subcommand->summary);
  page.heading("Exit codes");
  for (const auto& [code, meaning] : kExitCodes)
    page.entry(code, meaning);
  page.heading("Examples");
  page.verbatim(kFirstSteps);
}

std::string overview() {
  constexpr std::size_t kMeaningColumn = 11;
  TerminalPage page(kMeaningColumn);
  describeProgram(page);
  return page.text;
}

std::string manual() {
  ManualPage page;
  page.text = ".TH PTXI 1 \"\" \"ptxi " PTXI_VERSION "\"\n.SH NAME\nptxi \\- assemble, run and check PTX with no GPU\n";
  page.chapter("DESCRIPTION");
  describeProgram(page);
  for (const Subcommand* subcommand : subcommands()) {
    page.chapter(concat("ptxi ", subcommand->name));
    describeSubcommand(*subcommand, page);
  }
  page.chapter("ENVIRONMENT");
  page.entry("NO_COLOR", "When it is set and not empty, nothing is coloured.");
  page.entry("CUDACXX", "The compiler for .cu files and for the C in pastes. Without it, ptxi looks for nvcc on the "
                        "PATH, in CUDA_HOME, in CUDA_PATH and in /usr/local/cuda, and for clang++ on the PATH.");
  page.entry("PTXI_HISTORY",
             "The file of the REPL's history, in place of ~/.ptxi_history. When it is empty, none is kept.");
  page.entry("PTXI_BASELINE", "When it is 1, kernels run without AVX2 and AVX-512, and when it is avx2, without "
                              "AVX-512. The results are the same.");
  return page.text;
}

class HelpCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    options.flag("man", "Print the help of every command as a page for 'man'", manual_);
  }

  Status run(const Operands& operands) override {
    if (operands.words.empty())
      print(manual_ ? manual() : overview());
    else
      print(helpFor(subcommandNamed(operands.exactly({"COMMAND"}).front())));
    return Status::Ok;
  }

private:
  bool manual_ = false;
};

} // namespace

std::string helpFor(const Subcommand& subcommand) {
  constexpr std::size_t kMeaningColumn = 24;
  TerminalPage page(kMeaningColumn);
  describeSubcommand(subcommand, page);
  return page.text;
}

const Subcommand kHelpCommand = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "Explain a command",
    .description = "Lists the commands, or explains one.",
    .examples = "ptxi help run\nptxi help --man | man -l -",
    .create = createCommand<HelpCommand>,
};

} // namespace ptxi::cli

#include "ptxi/commands/command.h"
#include "ptxi/options/compare_options.h"
#include "ptxi/outputs.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"
#include "trace/view/page.h"

namespace ptxi::cli {
namespace {

class DiffCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    declareCompareOptions(options, compare_);
    options.flag("json", "Print the verdict as one line of JSON", json_);
    options.text("page", "PAGE.html", "Draw both traces at their first difference, as 'ptxi view' would", pagePath_);
  }

  Status run(const Operands& operands) override {
    const std::vector<std::string> paths = operands.exactly({"A", "B"});
    for (const std::string& path : paths)
      protectInput(path);
    Outputs outputs;
    OutputFile* page = outputs.open(pagePath_);
    const trace::Verdict verdict = trace::compareFiles(paths[0], paths[1], compare_);
    if (pagePath_ == "-")
      showText(json_ ? trace::toJson(verdict) : trace::render(verdict, wantsColour(stderr)));
    else if (json_)
      print(trace::toJson(verdict));
    else
      printStyled(trace::render(verdict, wantsColour(stdout)));
    if (page != nullptr && verdict.difference) {
      page->write(trace::drawDifference(verdict, {paths[0], paths[1]}).html);
      page->commit();
    } else if (page != nullptr) {
      showNote(concat("there is no difference to draw, so ", quote(pagePath_), " was not written"));
    }
    return verdict.difference ? Status::Finding : Status::Ok;
  }

private:
  trace::CompareOptions compare_;
  bool json_ = false;
  std::string pagePath_;
};

} // namespace

const Subcommand kDiffCommand = {
    .name = "diff",
    .operands = "A B [OPTION...]",
    .summary = "Compare two traces, and explain their first difference",
    .description = "Compares two traces that 'ptxi run --trace' wrote, and shows the first difference that matters: "
                   "the thread, the instruction and the value on each side, and the steps that led there. Comments, "
                   "line numbers and file names never count. Exits with 0 if they are the same, 1 if they differ, and "
                   "2 if one is not a whole trace.",
    .examples = "ptxi diff before.jsonl after.jsonl --page difference.html\n"
                "ptxi diff sm_61.jsonl sm_75.jsonl --by thread\n"
                "ptxi diff O3.jsonl G.jsonl --by result --ulps 2",
    .create = createCommand<DiffCommand>,
};

} // namespace ptxi::cli

#include "launch/data/values.h"
#include "ptxi/commands/command.h"
#include "ptxi/options/filter_options.h"
#include "ptxi/terminal/terminal.h"
#include "support/files.h"
#include "support/text.h"
#include "trace/format/trace_file.h"
#include "trace/view/page.h"

#include <filesystem>

namespace ptxi::cli {
namespace {

class ViewCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    options.text("output", "PAGE.html", "Where to write the page (default: the trace's name with .html)", output_, 'o');
    options.add({"max-steps", "N", concat("Draw at most N steps (default ", page_.stepLimit, ')'),
                 [this](const std::string& text) { page_.stepLimit = launch::parseCount(text, 1); }});
    options.add({"first-step", "N", "Begin at the trace's Nth step",
                 [this](const std::string& text) { page_.firstStep = launch::parseCount(text, 1); }});
    declareFilterOptions(options, "", page_.selection);
  }

  Status run(const Operands& operands) override {
    const std::string input = operands.exactly({"TRACE"}).front();
    protectInput(input);
    OutputFile file(outputFor(input));
    const trace::Page page = trace::drawTrace(input, page_);
    file.write(page.html);
    file.commit();
    if (page.narrowedToFindings)
      showNote("the trace is too long for one page, which therefore shows only the blocks that have findings");
    if (page.stepsLeftOut != 0)
      showNote(concat("the page leaves out ", counted(page.stepsLeftOut, "step"),
                      "; choose some with --blocks, --warps, --lines or --first-step, or raise --max-steps"));
    if (output_.empty() && input != "-")
      showNote(concat("wrote ", file.path()));
    return Status::Ok;
  }

private:
  std::string outputFor(const std::string& input) const {
    if (!output_.empty())
      return output_;
    std::filesystem::path path = input;
    if (path.extension() == trace::kCompressedSuffix)
      path.replace_extension();
    return input == "-" ? input : path.replace_extension(".html").string();
  }

  std::string output_;
  trace::PageOptions page_;
};

} // namespace

const Subcommand kViewCommand = {
    .name = "view",
    .operands = "TRACE [-o PAGE.html] [OPTION...]",
    .summary = "Draw a trace as a web page",
    .description = "Writes one HTML file that needs nothing else. It shows the lanes of each warp against time, beside "
                   "the source and the PTX. Click a finding to see the instructions behind it, or any step to see its "
                   "values and the memory that it touched.",
    .examples = "ptxi run kernel.ptx --trace kernel.jsonl\n"
                "ptxi view kernel.jsonl -o kernel.html\n"
                "ptxi view kernel.jsonl -o first.html --blocks 0 --warps 0-1",
    .create = createCommand<ViewCommand>,
};

} // namespace ptxi::cli

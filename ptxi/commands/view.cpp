#include "launch/data/values.h"
#include "ptxi/commands/command.h"
#include "ptxi/options/filter_options.h"
#include "ptxi/terminal/terminal.h"
#include "support/files.h"
#include "support/text.h"
#include "trace/filter.h"
#include "trace/reader.h"
#include "trace/view/page.h"

#include <filesystem>

namespace ptxi::cli {
namespace {

class ViewCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    options.text("output", "PAGE.html", "Where to write the page (default: the trace's name with .html)", output_, 'o');
    options.add({"max-steps", "N", concat("Draw at most N steps (default ", trace::Page::kDefaultStepLimit, ')'),
                 [this](const std::string& text) { stepLimit_ = launch::parseCount(text, 1); }});
    declareFilterOptions(options, "", selection_);
  }

  Status run(const Operands& operands) override {
    const std::string input = operands.exactly({"TRACE"}).front();
    trace::Reader reader(input);
    OutputFile file(outputFor(input));
    trace::Page page(stepLimit_);
    trace::FilteredSink filtered(trace::Filter(selection_), page);
    reader.copyTo(filtered);
    page.writeHtml([&](std::string_view text) { file.write(text); });
    file.commit();
    if (page.stepsLeftOut() != 0)
      showNote(concat("the page leaves out the last ", counted(page.stepsLeftOut(), "step"),
                      "; choose some with --blocks, --warps or --lines, or raise --max-steps"));
    if (output_.empty() && input != "-")
      showNote(concat("wrote ", file.path()));
    return Status::Ok;
  }

private:
  std::string outputFor(const std::string& input) const {
    if (!output_.empty())
      return output_;
    return input == "-" ? input : std::filesystem::path(input).replace_extension(".html").string();
  }

  std::string output_;
  std::uint64_t stepLimit_ = trace::Page::kDefaultStepLimit;
  trace::Selection selection_;
};

} // namespace

const Subcommand kViewCommand = {
    .name = "view",
    .operands = "TRACE [-o PAGE.html] [OPTION...]",
    .summary = "Draw a trace as a web page",
    .description = "Writes one self-contained HTML page: the lanes of each warp against time, beside the source, with "
                   "splits, waits, barriers and findings marked, and each lane's values on hover.",
    .examples = "ptxi run kernel.ptx --trace kernel.jsonl\n"
                "ptxi view kernel.jsonl -o kernel.html\n"
                "ptxi view kernel.jsonl -o first.html --blocks 0 --warps 0-1",
    .create = createCommand<ViewCommand>,
};

} // namespace ptxi::cli

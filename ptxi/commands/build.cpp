#include "ptxi/commands/command.h"
#include "ptxi/commands/watched_command.h"
#include "ptxi/terminal/terminal.h"

namespace ptxi::cli {
namespace {

class BuildCommand final : public Command {
public:
  void declare(OptionTable& /*options*/) override {}

  Status run(const Operands& operands) override {
    std::vector<std::string> words = operands.words;
    words.insert(words.end(), operands.afterDashes.begin(), operands.afterDashes.end());
    if (words.empty())
      throw Error(Status::Invalid, "missing COMMAND; --help shows the usage");
    WatchedCommand command;
    command.set(loader::kBuildVariable, "1");
    // Caches go by the flags that the build asked for, so they would mix these files up with ordinary ones.
    command.set("CCACHE_DISABLE", "1");
    command.set("PIP_NO_CACHE_DIR", "1");
    command.run(std::move(words));
    const Status status = command.exitStatus();
    if (status == Status::Ok && command.processesThatSaw(loader::Record::Event::RanNvcc).empty())
      showNote("the command never ran nvcc; if the build was up to date, clean it first");
    return status;
  }
};

} // namespace

const Subcommand kBuildCommand = {
    .name = "build",
    .operands = "-- COMMAND [ARGUMENT...]",
    .summary = "Run a build so that its programs have PTX and line information",
    .description = "Runs nvcc, make, CMake, pip or any other build with no edit. Wherever it starts nvcc, that keeps "
                   "the PTX of each architecture and adds line information, and strip keeps the names that 'ptxi "
                   "exec' needs. The exit code is the command's own.",
    .examples = "ptxi build -- nvcc -gencode arch=compute_80,code=sm_80 app.cu -o app\n"
                "ptxi build -- cmake --build build --clean-first\n"
                "ptxi build -- pip install .",
    .create = createCommand<BuildCommand>,
};

} // namespace ptxi::cli

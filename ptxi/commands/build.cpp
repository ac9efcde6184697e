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
    .description = "Runs a build command, such as nvcc, make, CMake or pip, so that 'ptxi exec' can run the programs "
                   "that it makes. Wherever the build starts nvcc, ptxi makes it keep the PTX and add line "
                   "information. The project needs no edit, and the programs still run on a GPU.\nStart from a clean "
                   "tree, because files that are up to date are not built again. The exit code is that of the command.",
    .examples = "ptxi build -- nvcc -gencode arch=compute_80,code=sm_80 app.cu -o app\n"
                "ptxi build -- cmake --build build --clean-first\n"
                "ptxi build -- pip install .",
    .create = createCommand<BuildCommand>,
};

} // namespace ptxi::cli

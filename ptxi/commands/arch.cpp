#include "launch/files/rules.h"
#include "ptxi/commands/command.h"
#include "ptxi/terminal/terminal.h"

namespace ptxi::cli {
namespace {

std::string presetTable() {
  const std::vector<std::string> keys = {"name",     "scheduling",       "member_masks",
                                         "barriers", "max_shared_bytes", "max_blocks_per_cluster"};
  std::vector<std::vector<std::string>> rows = {keys};
  for (const arch::Arch& arch : arch::archPresets()) {
    rows.emplace_back();
    for (const std::string& key : keys)
      rows.back().push_back(launch::ruleText(arch, key));
  }
  return tabulate(rows);
}

class ArchCommand final : public Command {
public:
  void declare(OptionTable& /*options*/) override {}

  Status run(const Operands& operands) override {
    if (operands.words.empty() && operands.afterDashes.empty())
      print(presetTable());
    else
      print(launch::rulesJson(launch::ArchChoice(operands.exactly({"NAME"}).front()).resolve()));
    return Status::Ok;
  }
};

} // namespace

const Subcommand kArchCommand = {
    .name = "arch",
    .operands = "[sm_NN | RULES.json]",
    .summary = "List the architectures, or print the rules of one as JSON",
    .description = "Lists the architectures that --arch can name. Given one, it prints its rules as JSON: how its "
                   "warps are scheduled, what its limits are, and so on.\nA rules file names an architecture as its "
                   "\"base\", and changes any of those keys. --arch takes such a file in place of a name.",
    .examples = "ptxi arch sm_75\n"
                "echo '{\"base\": \"sm_75\", \"scheduling\": \"lockstep\"}' > rules.json\n"
                "ptxi arch rules.json",
    .create = createCommand<ArchCommand>,
};

} // namespace ptxi::cli

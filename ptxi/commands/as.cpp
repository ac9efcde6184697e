#include "assemble/assemble.h"
#include "assemble/json.h"
#include "ir/print.h"
#include "launch/files/rules.h"
#include "ptxi/commands/command.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"
#include "toolchain/module_file.h"

#include <set>

namespace ptxi::cli {
namespace {

/// One error for each spelling, at its first use.
std::vector<Diagnostic> outsideSubset(const ir::Module& module) {
  std::vector<Diagnostic> errors;
  std::set<const ir::Mnemonic*> seen;
  for (const ir::Function& function : module.functions)
    for (const ir::Instruction& instruction : function.body)
      if (instruction.form == ir::Instruction::kNone && errors.size() < assemble::kMostErrors &&
          seen.insert(instruction.mnemonic).second)
        errors.push_back({Severity::Error, module.source->locate(instruction.range),
                          concat(quote(instruction.mnemonic->text), " is outside the subset that ptxi runs")});
  return errors;
}

class AsCommand final : public Command {
public:
  void declare(OptionTable& options) override {
    options.add({"arch", "ARCH",
                 "The target for loose lines of PTX, which have no .target of their own (default sm_90)",
                 [this](const std::string& text) { snippetTarget_ = launch::ArchChoice(text).resolve().target; }});
    options.add({"emit", "ptx|json", "Print the assembled module, either as equivalent PTX or as JSON",
                 [this](const std::string& text) {
                   if (text != "ptx" && text != "json")
                     throw Error(Status::Invalid, concat("expected ptx or json, not ", quote(text)));
                   emit_ = text == "ptx" ? ir::printPtx : assemble::printJson;
                 }});
  }

  Status run(const Operands& operands) override {
    const assemble::Assembly assembly =
        toolchain::assembleSource(toolchain::readSource(operands.exactly({"FILE"}).front()), snippetTarget_);
    show(assembly.diagnostics);
    const std::vector<Diagnostic> unsupported = outsideSubset(*assembly.module);
    if (emit_ != nullptr)
      print(emit_(*assembly.module));
    show(unsupported);
    return unsupported.empty() ? Status::Ok : Status::Unsupported;
  }

private:
  ir::Target snippetTarget_;
  std::string (*emit_)(const ir::Module&) = nullptr;
};

} // namespace

const Subcommand kAsCommand = {
    .name = "as",
    .operands = "FILE [OPTION...]",
    .summary = "Check that PTX is valid, without running it",
    .description = "Checks that PTX is valid, as NVIDIA's ptxas would, and prints nothing if all is well. Valid PTX "
                   "that ptxi cannot run is reported too, with exit code 3.\nFILE is a module, or loose lines of PTX "
                   "with no header. Give - to read standard input.",
    .examples = "ptxi as kernel.ptx\nptxi as kernel.ptx --emit json | jq '.functions[].name'",
    .create = createCommand<AsCommand>,
};

} // namespace ptxi::cli

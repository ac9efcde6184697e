#include "ptxi/module_file.h"

#include "assemble/assemble.h"
#include "assemble/matching/gates.h"
#include "ptxi/terminal/terminal.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cli {

std::shared_ptr<const SourceFile> readSource(const std::string& path) {
  return std::make_shared<SourceFile>(inputName(path), readText(path));
}

std::shared_ptr<const ir::Module> assembleSource(std::shared_ptr<const SourceFile> source, ir::Target snippetTarget) {
  assemble::Assembly assembly =
      assemble::assemble(std::move(source), {.snippetTarget = snippetTarget, .inferRegisters = true});
  show(assembly.diagnostics);
  return std::move(assembly.module);
}

const arch::Arch& ownArchOf(const ir::Module& module) {
  return module.version > assemble::kNewestVersion ? arch::archPresets().back() : arch::archFor(module.target);
}

void noteArchMismatch(const ir::Module& module, const arch::Arch& arch, bool chosen) {
  if (module.version > assemble::kNewestVersion)
    showNote(concat("PTX ", ir::versionName(module.version), " is newer than ptxi's ",
                    ir::versionName(assemble::kNewestVersion), "; the module runs under the rules of ", arch.name));
  if (module.isSnippet || arch.target.sm >= module.target.sm)
    return;
  const std::string target = targetName(module.target);
  showNote(chosen ? concat("the module is for ", target, ", and runs under the older rules of ", arch.name)
                  : concat("ptxi has no rules for ", target, ", so the module runs under those of ", arch.name));
}

void noteUnmeasuredTensorCores(const ir::Module& module, const arch::Arch& arch) {
  const auto sumsFloats = [](const std::unique_ptr<ir::Mnemonic>& mnemonic) {
    return mnemonic->opcode.ends_with("mma") && mnemonic->types.size() > 1 && ir::isFloat(mnemonic->types[0]) &&
           mnemonic->types[0] != ir::Type::F64;
  };
  if (!arch.tensorCore.measured && std::ranges::any_of(module.mnemonics, sumsFloats))
    showNote(concat("the tensor-core rules of ", arch.name,
                    " were not measured on a GPU, so the last bits of a sum may differ"));
}

} // namespace ptxi::cli

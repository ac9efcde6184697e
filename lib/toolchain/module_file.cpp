#include "toolchain/module_file.h"

#include "analysis/needs.h"
#include "assemble/matching/gates.h"
#include "support/files.h"
#include "support/text.h"

#include <numeric>

namespace ptxi::toolchain {

std::shared_ptr<const SourceFile> readSource(const std::string& path) {
  return std::make_shared<SourceFile>(inputName(path), readText(path));
}

assemble::Assembly assembleSource(std::shared_ptr<const SourceFile> source, ir::Target snippetTarget) {
  return assemble::assemble(std::move(source), {.snippetTarget = snippetTarget, .inferRegisters = true});
}

std::vector<Diagnostic> notesOnArchMismatch(const ir::Module& module, const arch::Arch& arch, bool chosen) {
  std::vector<Diagnostic> notes;
  const auto note = [&](std::string message) { notes.push_back({Severity::Note, {}, std::move(message)}); };
  if (module.version > assemble::kNewestVersion)
    note(concat("PTX ", ir::versionName(module.version), " is newer than ptxi's ",
                ir::versionName(assemble::kNewestVersion), "; the module runs under the rules of ", arch.name));
  const std::string target = targetName(module.target);
  if (!module.isSnippet && arch.target.sm < module.target.sm)
    note(chosen ? concat("the module is for ", target, ", and runs under the older rules of ", arch.name)
                : concat("ptxi has no rules for ", target, ", so the module runs under those of ", arch.name));
  return notes;
}

std::vector<Diagnostic> notesOnTensorCores(const ir::Module& module, const arch::Arch& arch) {
  analysis::Reach all{std::vector<std::uint32_t>(module.functions.size())};
  std::iota(all.functions.begin(), all.functions.end(), 0);
  if (arch.tensorCore.measured || !analysis::needsOf(module, all).floatTensorSums)
    return {};
  return {{Severity::Note,
           {},
           concat("the tensor-core rules of ", arch.name,
                  " were not measured on a GPU, so the last bits of a sum may differ")}};
}

} // namespace ptxi::toolchain

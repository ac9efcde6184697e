#include "probes/record.h"

#include "probes/approximations.h"
#include "probes/tensor.h"
#include "support/text.h"

namespace ptxi::hardware {
namespace {

constexpr std::uint64_t kRecordedOperands = 1 << 16;
constexpr std::uint32_t kRecordedBlocks = 28;

/// FNV-1a, a word at a time.
std::string digestLine(std::string_view name, std::span<const std::uint32_t> results) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const std::uint32_t result : results)
    digest = (digest ^ result) * 0x100000001b3;
  return concat(hex(digest, 16), " ", name, "\n");
}

} // namespace

std::string digestAllForms(gpu::Card* device) {
  const Sweep sweep = Sweep::spread(kRecordedOperands);
  std::string text;
  for (const Approximation& form : approximations())
    text += device != nullptr ? digestLine(form.mnemonic, GpuSweeper(*device, form, sweep.count).run(sweep))
                              : digestLine(form.mnemonic, sweepOnHost(form, sweep));
  for (const std::string& form : tensorForms())
    text += digestLine(form, runTensorForm(form, kRecordedBlocks, device));
  return text;
}

} // namespace ptxi::hardware

#include "arch/arch.h"

namespace ptxi::arch {
namespace {

// Each generation changes the rules of the one before. Tensor cores other than Hopper's follow the models that go with
// "MMA-Sim" (arXiv 2511.10909), and a generation without any gets Volta's.

Arch fermiRules() {
  Arch arch;
  arch.scheduling = Scheduling::Lockstep;
  arch.memberMasks = MemberMaskRule::Converged;
  arch.barriers = BarrierRule::PerWarp;
  arch.convergedLanesOrdered = true;
  arch.maxGrid.x = 65535;
  arch.tensorCore = {
      .blockSize = 4, .alignmentBits = 23, .widensFp8Mma = false, .emulatesM8n8k4 = false, .measured = false};
  return arch;
}

Arch keplerRules() {
  Arch arch = fermiRules();
  arch.maxGrid = Arch().maxGrid;
  return arch;
}

Arch pascalRules() {
  Arch arch = keplerRules();
  arch.cooperativeLaunch = true;
  return arch;
}

Arch voltaRules() {
  Arch arch = pascalRules();
  arch.scheduling = Scheduling::Independent;
  arch.memberMasks = MemberMaskRule::Waiting;
  arch.barriers = BarrierRule::PerThread;
  arch.convergedLanesOrdered = false;
  arch.maxParameterBytes = 32764;
  return arch;
}

Arch turingRules() {
  Arch arch = voltaRules();
  arch.tensorCore.blockSize = 8;
  arch.tensorCore.alignmentBits = 24;
  return arch;
}

Arch ampereRules() {
  Arch arch = turingRules();
  arch.reservedSharedBytes = 1024;
  arch.tensorCore.emulatesM8n8k4 = true;
  return arch;
}

Arch hopperRules() {
  Arch arch = ampereRules();
  arch.restsOn = Evidence::Hardware;
  arch.maxBlocksPerCluster = 16;
  arch.tensorCore = {};
  return arch;
}

/// The Blackwells that have tensor memory.
Arch blackwellRules() {
  Arch arch = hopperRules();
  arch.restsOn = Evidence::Documents;
  arch.tensorMemoryColumns = 512;
  arch.tensorCore.fp8AlignmentBits = 25;
  arch.tensorCore.measured = false;
  return arch;
}

Arch b200Rules() {
  Arch arch = blackwellRules();
  arch.restsOn = Evidence::Recordings;
  arch.tensorCore.measured = true;
  return arch;
}

Arch rtxBlackwellRules() {
  Arch arch = blackwellRules();
  arch.maxBlocksPerCluster = kLargestPortableCluster;
  arch.tensorMemoryColumns = 0;
  arch.tensorCore.widensFp8Mma = false;
  return arch;
}

/// Limits are from the CUDA programming guide; the multiprocessors are those of a well-known card of each kind.
struct Preset {
  std::uint16_t sm;
  Arch (*rules)();
  std::uint32_t sharedKiBPerBlock;
  std::uint32_t sharedKiBPerMultiprocessor;
  std::uint32_t multiprocessors;
  std::uint32_t blocksPerMultiprocessor;
  std::uint32_t threadsPerMultiprocessor;
};

// clang-format off
constexpr Preset kPresets[] = {
    { 20, fermiRules,         48,  48,  16,  8, 1536},
    { 30, keplerRules,        48,  48,   8, 16, 2048},
    { 32, keplerRules,        48,  48,   1, 16, 2048},
    { 35, keplerRules,        48,  48,  15, 16, 2048},
    { 37, keplerRules,        48, 112,  13, 16, 2048},
    { 50, keplerRules,        48,  64,   5, 32, 2048},
    { 52, keplerRules,        48,  96,  24, 32, 2048},
    { 53, keplerRules,        48,  64,   2, 32, 2048},
    { 60, pascalRules,        48,  64,  56, 32, 2048},
    { 61, pascalRules,        48,  96,  28, 32, 2048},
    { 62, pascalRules,        48,  64,   2, 32, 2048},
    { 70, voltaRules,         96,  96,  80, 32, 2048},
    { 72, voltaRules,         96,  96,   8, 32, 2048},
    { 75, turingRules,        64,  64,  68, 16, 1024},
    { 80, ampereRules,       163, 164, 108, 32, 2048},
    { 86, ampereRules,        99, 100,  82, 16, 1536},
    { 87, ampereRules,       163, 164,  16, 16, 1536},
    { 89, ampereRules,        99, 100, 128, 24, 1536},
    { 90, hopperRules,       227, 228, 132, 32, 2048},
    {100, b200Rules,         227, 228, 148, 32, 2048},
    {103, blackwellRules,    227, 228, 148, 32, 2048},
    {110, blackwellRules,    227, 228,  20, 24, 1536},
    {120, rtxBlackwellRules,  99, 100, 170, 24, 1536},
    {121, rtxBlackwellRules,  99, 100,  48, 24, 1536},
};
// clang-format on

Arch expand(const Preset& preset, ir::Target target) {
  Arch arch = preset.rules();
  arch.name = ir::targetName(target);
  arch.target = target;
  arch.maxSharedBytes = preset.sharedKiBPerBlock << 10;
  arch.maxSharedBytesPerMultiprocessor = preset.sharedKiBPerMultiprocessor << 10;
  arch.multiprocessors = preset.multiprocessors;
  arch.maxBlocksPerMultiprocessor = preset.blocksPerMultiprocessor;
  arch.maxThreadsPerMultiprocessor = preset.threadsPerMultiprocessor;
  return arch;
}

} // namespace

const std::vector<Arch>& archPresets() {
  static const std::vector<Arch> presets = [] {
    std::vector<Arch> all;
    for (const Preset& preset : kPresets)
      for (const char suffix : {'\0', 'f', 'a'})
        if (const ir::Target target{preset.sm, suffix}; suffix == 0 || ir::featureSetNamed(target))
          all.push_back(expand(preset, target));
    return all;
  }();
  return presets;
}

std::optional<Arch> archNamed(std::string_view name) {
  for (const Arch& arch : archPresets())
    if (arch.name == name)
      return arch;
  return std::nullopt;
}

const Arch& archFor(ir::Target target) {
  target = ir::renamed(target);
  const Arch* best = &archPresets().front();
  for (const Arch& arch : archPresets()) {
    if (arch.target == target)
      return arch;
    if (arch.target.sm <= target.sm)
      best = &arch;
  }
  return *best;
}

const Arch& defaultArch() { return archFor({90, 'a'}); }

} // namespace ptxi::arch

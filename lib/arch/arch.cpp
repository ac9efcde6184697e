#include "arch/arch.h"

namespace ptxi::arch {
namespace {

Arch fermiRules() {
  Arch arch;
  arch.scheduling = Scheduling::Lockstep;
  arch.memberMasks = MemberMaskRule::Converged;
  arch.barriers = BarrierRule::PerWarp;
  arch.convergedLanesOrdered = true;
  arch.maxGrid.x = 65535;
  return arch;
}

Arch keplerRules() {
  Arch arch = fermiRules();
  arch.maxGrid = Arch().maxGrid;
  return arch;
}

Arch voltaRules() {
  Arch arch;
  arch.maxParameterBytes = 32764;
  return arch;
}

Arch hopperRules() {
  Arch arch = voltaRules();
  arch.maxBlocksPerCluster = 16;
  return arch;
}

/// Limits are from the CUDA programming guide; the multiprocessors are those of a well-known card of each kind.
struct Preset {
  ir::Target target;
  Arch (*rules)();
  std::uint32_t sharedKiB;
  std::uint32_t multiprocessors;
  std::uint32_t blocksPerMultiprocessor;
  std::uint32_t threadsPerMultiprocessor;
};

constexpr Preset kPresets[] = {
    {{20}, fermiRules, 48, 16, 8, 1536},     {{30}, keplerRules, 48, 8, 16, 2048},
    {{32}, keplerRules, 48, 1, 16, 2048},    {{35}, keplerRules, 48, 15, 16, 2048},
    {{37}, keplerRules, 48, 13, 16, 2048},   {{50}, keplerRules, 48, 5, 32, 2048},
    {{52}, keplerRules, 48, 24, 32, 2048},   {{53}, keplerRules, 48, 2, 32, 2048},
    {{60}, keplerRules, 48, 56, 32, 2048},   {{61}, keplerRules, 48, 28, 32, 2048},
    {{62}, keplerRules, 48, 2, 32, 2048},    {{70}, voltaRules, 96, 80, 32, 2048},
    {{72}, voltaRules, 96, 8, 32, 2048},     {{75}, voltaRules, 64, 68, 16, 1024},
    {{80}, voltaRules, 163, 108, 32, 2048},  {{86}, voltaRules, 99, 82, 16, 1536},
    {{87}, voltaRules, 163, 16, 16, 1536},   {{89}, voltaRules, 99, 128, 24, 1536},
    {{90}, hopperRules, 227, 132, 32, 2048}, {{90, 'a'}, hopperRules, 227, 132, 32, 2048},
};

/// Only Hopper's were measured here. The others are from the models that go with "MMA-Sim" (arXiv 2511.10909). An
/// architecture without tensor cores gets Volta's.
numeric::TensorCore tensorCoreOf(ir::Target target) {
  if (target.sm >= 90)
    return {};
  return {.blockSize = target.sm >= 75 ? 8U : 4U,
          .alignmentBits = target.sm >= 75 ? 24U : 23U,
          .widensFp8Mma = false,
          .emulatesM8n8k4 = target.sm >= 80,
          .measured = false};
}

Arch expand(const Preset& preset) {
  Arch arch = preset.rules();
  arch.name = ir::targetName(preset.target);
  arch.target = preset.target;
  arch.maxSharedBytes = preset.sharedKiB << 10;
  arch.multiprocessors = preset.multiprocessors;
  arch.maxBlocksPerMultiprocessor = preset.blocksPerMultiprocessor;
  arch.maxThreadsPerMultiprocessor = preset.threadsPerMultiprocessor;
  arch.tensorCore = tensorCoreOf(preset.target);
  return arch;
}

} // namespace

const std::vector<Arch>& archPresets() {
  static const std::vector<Arch> presets = [] {
    std::vector<Arch> all;
    for (const Preset& preset : kPresets)
      all.push_back(expand(preset));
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
  const Arch* best = &archPresets().front();
  for (const Arch& arch : archPresets()) {
    if (arch.target == target)
      return arch;
    if (arch.target.sm <= target.sm)
      best = &arch;
  }
  return *best;
}

} // namespace ptxi::arch

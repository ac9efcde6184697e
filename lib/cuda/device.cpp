#include "cuda/device.h"

#include "assemble/assemble.h"
#include "cuda/properties.h"
#include "findings/rules/control.h"
#include "findings/rules/memory.h"
#include "runtime/default_arch.h"
#include "runtime/verdict.h"
#include "schedule/validate.h"
#include "support/text.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace ptxi::cuda {
namespace {

/// A cudaLimit.
enum Limit : std::uint8_t { kStack, kPrintfBuffer, kHeap, kPendingLaunches = 4, kL2Fetch, kPersistingL2 };

/// A GPU's buffer holds about this much. ptxi prints early instead of losing text.
constexpr std::size_t kPrintfBytes = 1 << 20;

std::vector<std::vector<std::uint8_t>> argumentsOf(const ir::Module& module, const ir::Function& kernel,
                                                   const LaunchRequest& request) {
  std::vector<std::vector<std::uint8_t>> arguments;
  std::uint64_t offset = 0;
  for (const ir::Operand& operand : kernel.parameters) {
    const ir::Variable& parameter = module.variables[operand.index];
    offset = machine::alignUp(offset, parameter.alignment);
    require(request.arguments != nullptr || offset + parameter.size <= request.packedArguments.size());
    const auto* bytes = request.arguments != nullptr
                            ? static_cast<const std::uint8_t*>(request.arguments[arguments.size()])
                            : request.packedArguments.data() + offset;
    require(bytes != nullptr);
    arguments.emplace_back(bytes, bytes + parameter.size);
    offset += parameter.size;
  }
  return arguments;
}

/// A kernel that would hang a GPU ends as one does under a watchdog.
Code codeOf(const schedule::Outcome& outcome) {
  if (outcome.end != schedule::Outcome::End::Faulted)
    return outcome.end == schedule::Outcome::End::Completed ? Code::Success : Code::Timeout;
  const findings::Finding& fault = outcome.findings.back();
  switch (fault.kind) {
  case findings::FindingKind::OutOfBounds: return Code::IllegalAddress;
  case findings::FindingKind::Misaligned: return Code::MisalignedAddress;
  case findings::FindingKind::Trap:
    return fault.rule == &findings::kControlRules["failed-assertion"] ? Code::Assert : Code::LaunchFailure;
  case findings::FindingKind::InvalidFree: return Code::LaunchFailure;
  default: return Code::Timeout;
  }
}

} // namespace

LaunchRequest& LaunchRequest::with(std::span<const LaunchAttribute> attributes) {
  enum : std::uint8_t { kCooperative = 2, kCluster = 4, kProgrammaticEvent = 7, kCompletionEvent = 12 };
  for (const LaunchAttribute& attribute : attributes) {
    if (attribute.id == kCooperative)
      cooperative = attribute.value[0] != 0;
    else if (attribute.id == kCluster)
      cluster = {attribute.value[0], attribute.value[1], attribute.value[2]};
    else if (attribute.id == kProgrammaticEvent || attribute.id == kCompletionEvent)
      throw Error(Status::Unsupported, "ptxi lacks the launch attributes that record an event");
  }
  return *this;
}

Device::Device(Host& host)
    : host_(host), runtimeVersion_(host.runtimeVersion()),
      context_(host.arch(runtime::defaultArchForProgram(registry().newestTarget())), host.policy()),
      memory_(context_), limits_{{kStack, 1024},
                                 {kPrintfBuffer, kPrintfBytes},
                                 {kHeap, arch().heapBytes},
                                 {kPendingLaunches, 2048},
                                 {kL2Fetch, 64},
                                 {kPersistingL2, 0}} {}

lower::Program& Device::load(Module& module) {
  if (module.program != nullptr)
    return *module.program;
  const auto [assembled, notes] = module.code.assemble(module.name, arch().target);
  for (const Diagnostic& note : notes)
    host_.warn(note);
  module.program = context_.load(assembled, placeManagedVariables(module, *assembled));
  return *module.program;
}

void Device::unload(Module& module) {
  if (module.program != nullptr)
    freeManagedVariables(*module.program);
  registry().remove(module);
}

void Device::freeManagedVariables(const lower::Program& program) {
  for (std::uint32_t index = 0; index < program.module().variables.size(); ++index)
    if (program.module().variables[index].managed)
      memory_.free(MemoryKind::Device, program.regionOf(index)->base);
}

lower::Imports Device::placeManagedVariables(Module& module, const ir::Module& assembled) {
  lower::Imports imports;
  for (const ir::Variable& variable : assembled.variables) {
    if (!variable.managed)
      continue;
    if (!variable.relocations.empty())
      throw Error(Status::Unsupported, "ptxi cannot initialise a managed variable with an address",
                  assembled.source->locate(variable.range));
    machine::Region& region = memory_.allocateManaged(variable.name, variable.size);
    machine::GlobalMemory::write(region, 0, variable.initialiser);
    imports[variable.name] = &region;
    if (const auto pointer = module.managedPointers.find(variable.name); pointer != module.managedPointers.end())
      *pointer->second = region.bytes;
  }
  return imports;
}

Kernel& Device::kernel(const void* handle) {
  Kernel& kernel = registry().kernel(handle);
  load(*kernel.module);
  return kernel;
}

machine::Region& Device::variable(Module& module, const std::string& name, Code ifAbsent) {
  machine::Region* region = load(module).symbol(name);
  require(region != nullptr, ifAbsent);
  return *region;
}

void Device::checkResources(const Kernel& kernel, const LaunchRequest& request) const {
  const KernelAttributes attributes = attributesOf(kernel);
  if (std::cmp_greater(request.sharedBytes, attributes.maxDynamicSharedBytes))
    throw Failure{Code::InvalidValue,
                  concat("the kernel may have ", counted(attributes.maxDynamicSharedBytes, "byte"),
                         " of dynamic shared memory, not ", request.sharedBytes, "; cudaFuncSetAttribute raises that")};
  if (request.cluster && request.cluster->volume() > kLargestPortableCluster && !kernel.allowsLargeClusters)
    throw Failure{Code::InvalidClusterSize, "so large a cluster needs cudaFuncAttributeNonPortableClusterSizeAllowed"};
  if (!request.cooperative)
    return;
  const std::uint64_t resident =
      std::uint64_t{occupancyOf(kernel, request.block.volume(), request.sharedBytes)} * arch().multiprocessors;
  if (request.grid.volume() > resident)
    throw Failure{Code::CooperativeLaunchTooLarge, concat(arch().name, " holds ", counted(resident, "such block"),
                                                          " at once, not ", request.grid.volume())};
}

schedule::Launch Device::prepare(const Kernel& kernel, const LaunchRequest& request, Code badShape) {
  const ir::Module& module = kernel.module->program->module();
  const std::uint32_t index = runtime::findKernel(module, kernel.name);
  schedule::Launch launch{index,
                          request.grid,
                          request.block,
                          request.cluster,
                          static_cast<std::uint32_t>(request.sharedBytes),
                          argumentsOf(module, module.functions[index], request)};
  try {
    schedule::validateLaunch(module, arch(), launch);
  } catch (const schedule::LaunchError& error) {
    using enum schedule::LaunchError::Cause;
    const Code code = error.cause() == Cluster ? Code::InvalidClusterSize : Code::InvalidValue;
    throw Failure{error.cause() == Shape ? badShape : code, error.diagnostics().front().message};
  }
  checkResources(kernel, request);
  if (request.cooperative) { // A grid counts its arrivals in a workspace, whose address is in %envreg1 and 2.
    if (gridWorkspace_ == nullptr)
      gridWorkspace_ = context_.allocate({"grid workspace", 2 * sizeof(std::uint32_t), true});
    std::ranges::fill(gridWorkspace_->contents(), 0);
    launch.environment[1] = static_cast<std::uint32_t>(gridWorkspace_->base >> 32);
    launch.environment[2] = static_cast<std::uint32_t>(gridWorkspace_->base);
  }
  return launch;
}

void Device::launch(const void* handle, const LaunchRequest& request, Code badShape) {
  require(stickyError_ == Code::Success, stickyError_);
  timeline_.stream(request.stream);
  const Kernel& target = kernel(handle);
  const schedule::Launch launch = prepare(target, request, badShape);
  if (fault_ != Code::Success)
    return;
  const schedule::Outcome outcome = host_.run(context_, *target.module->program, launch, [&](std::string_view text) {
    printed_ += text;
    if (printed_.size() > kPrintfBytes)
      flushPrinted();
  });
  timeline_.advance(outcome.statistics.warpInstructions);
  fault_ = codeOf(outcome);
}

void Device::copy(Pitched to, Pitched from, Extent extent, std::optional<Handle> stream) {
  if (stream)
    timeline_.stream(*stream);
  else
    synchronise();
  const std::optional<std::string> complaint = memory_.copy(to, from, extent);
  if (!complaint || !host_.tracksDefinedness())
    return;
  std::vector<findings::Finding> found = {findings::makeFinding(findings::kMemoryRules["undefined-copy"], *complaint)};
  runtime::judge(found, context_.policy());
  for (const findings::Finding& finding : found)
    host_.report(finding);
}

void Device::set(Pitched to, std::span<const std::uint8_t> pattern, Extent extent, Handle stream) {
  timeline_.stream(stream);
  memory_.set(to, pattern, extent);
}

void Device::synchronise(Handle stream) {
  timeline_.stream(stream);
  flushPrinted();
  requireHealthy();
}

void Device::requireHealthy() {
  stickyError_ = fault_;
  if (fault_ != Code::Success)
    flushPrinted();
  require(stickyError_ == Code::Success, stickyError_);
}

void Device::flushPrinted() {
  if (printed_.empty())
    return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

void Device::reset() {
  flushPrinted();
  std::vector<Module*> withManagedVariables;
  for (Module& module : registry().modules())
    if (std::exchange(module.program, nullptr) != nullptr && !module.managedPointers.empty())
      withManagedVariables.push_back(&module);
  memory_.freeAll();
  timeline_ = {};
  forgetFault();
  hints_ = {};
  for (Module* module : withManagedVariables)
    load(*module); // The host goes on using its pointers to them.
}

std::uint64_t Device::limit(int which) const {
  require(limits_.contains(which), Code::UnsupportedLimit);
  return limits_.at(which);
}

void Device::setLimit(int which, std::uint64_t value) {
  require(limits_.contains(which), Code::UnsupportedLimit);
  limits_[which] = value;
  context_.resizeHeap(static_cast<std::uint32_t>(std::min<std::uint64_t>(limits_[kHeap], UINT32_MAX)));
}

} // namespace ptxi::cuda

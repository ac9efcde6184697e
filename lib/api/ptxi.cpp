#include <ptxi/ptxi.h>

#include "assemble/assemble.h"
#include "findings/stack.h"
#include "launch/binding.h"
#include "launch/checks.h"
#include "launch/files/rules.h"
#include "report/sarif.h"
#include "report/suppression_file.h"
#include "runtime/tracer.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/setting.h"
#include "support/text.h"
#include "trace/diff/compare.h"

#include <algorithm>
#include <mutex>

namespace ptxi {
namespace {

std::string_view cureByMember(Setting setting) {
  switch (setting) {
  case Setting::Checks: return "; leave data-race out of Launch::checks";
  case Setting::ClusterSize: return ", or set Launch::cluster";
  case Setting::Kernel: return "; choose one with Launch::kernel";
  case Setting::MaxMemory: return "; the Device's maxMemory raises the limit";
  case Setting::MaxSteps: return "; Launch::maxSteps raises the limit";
  case Setting::SharedBytes: return ": set Launch::sharedBytes";
  default: return "";
  }
}

std::string textOf(std::span<const Diagnostic> diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics)
    text += render(withCures(diagnostic, cureByMember));
  return text;
}

/// Error is ours to change, so it must not reach the user.
template <class Action>
auto translatingErrors(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Exception(textOf(error.diagnostics()), error.status() == Status::Unsupported);
  }
}

/// A handle has no state if it was made by its default constructor or moved from.
template <class State>
State& stateOf(const std::shared_ptr<State>& state, std::string_view handle) {
  if (!state)
    throw Exception(concat("error: the ", handle, " is empty\n"), false);
  return *state;
}

void checkBounds(const machine::Region& region, std::size_t count, std::size_t offset) {
  if (offset > region.size || count > region.size - offset)
    throw Exception(concat("error: ", counted(count, "byte"), " at offset ", offset, " do not fit in ",
                           region.describe(), ", which has ", region.size, '\n'),
                    false);
}

std::optional<ir::Dim3> toDim3(const std::optional<Extent>& extent) {
  return extent ? std::optional(ir::Dim3{extent->x, extent->y, extent->z}) : std::nullopt;
}

schedule::RunOptions toRunOptions(const Launch& launch) {
  schedule::RunOptions options = {.checks = launch::parseChecks(launch.checks),
                                  .schedule = launch.seed ? schedule::Schedule::Random : schedule::Schedule::Default,
                                  .seed = launch.seed.value_or(0)};
  options.limits.stepsPerWarp = launch.maxSteps.value_or(options.limits.stepsPerWarp);
  return options;
}

Result toResult(schedule::Outcome outcome) {
  Result result = {.completed = outcome.end == schedule::Outcome::End::Completed,
                   .printed = std::move(outcome.printed)};
  for (const findings::Finding& finding : outcome.findings) {
    const std::vector<Location> stack = findings::stackOf(finding);
    const Location source = stack.empty() ? Location() : *findings::ownLine(stack);
    result.findings.push_back({std::string(nameOf(finding.kind)), finding.severity == Severity::Error,
                               finding.location.line, finding.message, std::string(finding.rule->id), source.file,
                               source.line});
    result.diagnostics += render(withCures(toDiagnostic(finding), cureByMember));
  }
  result.diagnostics += textOf(outcome.diagnostics);
  return result;
}

/// The part of a device that its buffers keep alive.
struct DeviceMemory {
  DeviceMemory(arch::Arch arch, const runtime::Policy& policy) : context(std::move(arch), policy) {}

  runtime::Context context;
  /// Buffers without a handle that a kernel may still reach by address. They stay until the room is needed.
  std::deque<runtime::Allocation> abandoned;
  /// The last handle of a buffer may die on any thread.
  std::mutex lock;
};

} // namespace

struct Module::State {
  std::shared_ptr<const ir::Module> module;
};

struct Buffer::State {
  ~State();

  std::shared_ptr<DeviceMemory> device;
  machine::Region& region;
  /// One of these two owns the region.
  runtime::Allocation allocation;
  runtime::LoadedModule module;
  mutable std::atomic<bool> addressTaken = false;
};

Buffer::State::~State() {
  const std::lock_guard lock(device->lock);
  if (allocation && addressTaken)
    device->abandoned.push_back(std::move(allocation));
  allocation.reset();
  module.reset();
}

struct Device::State : DeviceMemory {
  using DeviceMemory::DeviceMemory;

  const runtime::LoadedModule& load(const Module& handle) {
    const std::shared_ptr<const ir::Module>& module = stateOf(handle.state_, "Module").module;
    unloadAbandonedModules();
    runtime::LoadedModule& loaded = modules[handle.state_];
    if (!loaded)
      loaded = context.load(module);
    return loaded;
  }

  void unloadAbandonedModules() {
    std::erase_if(modules, [](const auto& entry) { return entry.first.expired(); });
  }

  report::Report report() {
    const std::lock_guard guard(lock);
    return {*context.policy().ledger, cureByMember, findings::View::Ptx};
  }

  runtime::Allocation allocate(const std::string& name, std::size_t size) {
    unloadAbandonedModules();
    while (!abandoned.empty() && size > context.memory().limit() - context.memory().bytesInUse())
      abandoned.pop_front();
    return context.allocate({name, size});
  }

  launch::Argument toArgument(const Argument& argument) const {
    const auto valueOf = [](ir::Type type, std::vector<std::uint8_t> bytes) {
      return launch::Argument{
          .array = {type, bytes.size() / ir::bytesOf(type), launch::Array::Listed{std::move(bytes)}}};
    };
    if (argument.buffer_) {
      if (stateOf(argument.buffer_->state_, "Buffer").device.get() != this)
        throw Error(Status::Invalid, "a buffer among the arguments belongs to another device");
      return valueOf(ir::Type::U64, runtime::argument(argument.buffer_->state_->region.base));
    }
    constexpr ir::TypeKind kKinds[] = {ir::TypeKind::None, ir::TypeKind::Unsigned, ir::TypeKind::Float};
    const ir::Type type = ir::typeWith(kKinds[static_cast<std::size_t>(argument.kind_)], 8 * argument.bytes_.size());
    return valueOf(type == ir::Type::None ? ir::Type::B8 : type, argument.bytes_);
  }

  std::map<std::weak_ptr<const Module::State>, runtime::LoadedModule, std::owner_less<>> modules;
};

Module Module::fromText(const std::string& ptx, const std::string& name) {
  return translatingErrors([&] {
    Module module;
    module.state_ =
        std::make_shared<State>(State{assemble::assemble(std::make_shared<SourceFile>(name, decodeText(ptx))).module});
    return module;
  });
}

Module Module::fromFile(const std::string& path) {
  return translatingErrors([&] { return fromText(readText(path), inputName(path)); });
}

std::uint64_t Buffer::address() const {
  const State& state = stateOf(state_, "Buffer");
  state.addressTaken = true;
  return state.region.base;
}

std::size_t Buffer::size() const { return stateOf(state_, "Buffer").region.size; }

void Buffer::readBytes(void* to, std::size_t count, std::size_t offset) const {
  const machine::Region& region = stateOf(state_, "Buffer").region;
  checkBounds(region, count, offset);
  std::copy_n(region.bytes + offset, count, static_cast<std::uint8_t*>(to));
}

void Buffer::writeBytes(const void* from, std::size_t count, std::size_t offset) const {
  machine::Region& region = stateOf(state_, "Buffer").region;
  checkBounds(region, count, offset);
  machine::GlobalMemory::write(region, offset, {static_cast<const std::uint8_t*>(from), count});
}

bool Result::ok() const { return completed && std::ranges::none_of(findings, &Finding::isError); }

Device::Device(const std::string& arch, std::uint64_t maxMemory)
    : state_(translatingErrors([&] {
        return std::make_shared<State>(
            launch::ArchChoice(arch).resolve(),
            runtime::Policy{.memoryLimit = maxMemory, .ledger = std::make_shared<runtime::Ledger>()});
      })) {}

Buffer Device::allocateBytes(const std::string& name, std::size_t size) {
  return translatingErrors([&] {
    State& device = stateOf(state_, "Device");
    const std::lock_guard lock(device.lock);
    runtime::Allocation allocation = device.allocate(name, size);
    Buffer buffer;
    buffer.state_.reset(new Buffer::State{state_, *allocation, std::move(allocation)});
    return buffer;
  });
}

Buffer Device::symbol(const Module& module, const std::string& name) {
  return translatingErrors([&] {
    State& device = stateOf(state_, "Device");
    const std::lock_guard lock(device.lock);
    const runtime::LoadedModule& loaded = device.load(module);
    Buffer buffer;
    buffer.state_.reset(new Buffer::State{state_, launch::findSymbol(*loaded, name), nullptr, loaded});
    return buffer;
  });
}

Result Device::launch(const Module& module, const Launch& launch, const std::vector<Argument>& arguments) {
  return translatingErrors([&] {
    State& device = stateOf(state_, "Device");
    launch::Spec spec = {.kernel = launch.kernel,
                         .grid = toDim3(launch.grid),
                         .block = toDim3(launch.block),
                         .cluster = toDim3(launch.cluster),
                         .sharedBytes = launch.sharedBytes,
                         .argumentsComplete = true};
    for (const Argument& argument : arguments)
      spec.arguments.push_back(device.toArgument(argument));
    const std::lock_guard lock(device.lock);
    lower::Program& program = *device.load(module);
    launch::Plan plan = launch::makePlan(module.state_->module, std::move(spec));
    for (const launch::Argument& argument : plan.arguments)
      plan.launch.arguments.push_back(argument.array.bytes());
    schedule::RunOptions options = toRunOptions(launch);
    std::optional<OutputFile> traceFile;
    runtime::Tracer tracer({.file = launch.trace.empty() ? nullptr : &traceFile.emplace(launch.trace)});
    tracer.watch(options);
    schedule::Outcome outcome = device.context.launch(program, plan.launch, options);
    tracer.finish(outcome.end);
    return toResult(std::move(outcome));
  });
}

void Device::setCheckOptions(const CheckOptions& options) {
  translatingErrors([&] {
    State& device = stateOf(state_, "Device");
    const std::lock_guard lock(device.lock);
    runtime::Policy policy = device.context.policy();
    policy.strict = options.strict;
    policy.keepGoing = options.keepGoing;
    policy.checkedKernels = options.checkKernels;
    policy.checkedLaunches = options.checkLaunches;
    policy.suppressions.clear();
    for (const std::string& path : options.suppress)
      for (findings::Suppression& suppression : report::readSuppressions(path))
        policy.suppressions.push_back(std::move(suppression));
    device.context.setPolicy(std::move(policy));
  });
}

std::string Device::summary() const { return stateOf(state_, "Device").report().summary(); }

void Device::writeReport(const std::string& path) const {
  translatingErrors([&] { writeFile(path, stateOf(state_, "Device").report().json()); });
}

void Device::writeSarif(const std::string& path) const {
  translatingErrors([&] { writeFile(path, report::sarifText(stateOf(state_, "Device").report())); });
}

void Device::writeSuppressions(const std::string& path) const {
  translatingErrors([&] {
    State& device = stateOf(state_, "Device");
    writeFile(path, report::suppressionsText(device.context.policy().suppressions, device.report()));
  });
}

std::optional<std::string> v1::compareTraces(const std::string& a, const std::string& b, CompareBy by) {
  constexpr trace::By kWays[] = {trace::By::Step, trace::By::Thread, trace::By::Result};
  return translatingErrors([&] {
    const trace::Verdict verdict = trace::compareFiles(a, b, {.by = kWays[static_cast<std::size_t>(by)]});
    return verdict.difference ? std::optional(trace::render(verdict)) : std::nullopt;
  });
}

} // namespace ptxi

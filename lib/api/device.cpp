#include "api/states.h"
#include "launch/binding.h"
#include "launch/checks.h"
#include "launch/coverage_text.h"
#include "launch/data/values.h"
#include "launch/files/rules.h"
#include "report/sarif.h"
#include "report/suppression_file.h"
#include "runtime/tracer.h"
#include "support/files.h"

#include <algorithm>

namespace ptxi {
namespace {

std::optional<ir::Dim3> toDim3(const std::optional<Extent>& extent) {
  return extent ? std::optional(ir::Dim3{extent->x, extent->y, extent->z}) : std::nullopt;
}

schedule::RunOptions toRunOptions(const Launch& launch) {
  schedule::RunOptions options = {.checks = launch::parseChecks(launch.checks),
                                  .schedule = launch.seed ? schedule::Schedule::Random : schedule::Schedule::Default,
                                  .seed = launch.seed.value_or(0)};
  if (!launch.schedule.empty()) { // Only an exploration can give the script that Replay follows.
    const auto names = std::span(schedule::kScheduleNames).first(static_cast<std::size_t>(schedule::Schedule::Replay));
    options.schedule = static_cast<schedule::Schedule>(launch::parseChoice(launch.schedule, names));
  }
  options.limits.raceMemory = launch.maxRaceMemory;
  if (!launch.replay.empty()) {
    options.schedule = schedule::Schedule::Replay;
    options.script = schedule::Script::parse(launch.replay);
  }
  options.explore = {launch.explore, launch.exploreAll, launch.maxExecutions.value_or(options.explore.maxExecutions)};
  options.explore.commandFor = [](const schedule::Script& script) {
    return "set the launch's replay to " + script.text();
  };
  options.interrupt = launch.interrupt;
  options.limits.stepsPerWarp = launch.maxSteps.value_or(options.limits.stepsPerWarp);
  return options;
}

Result toResult(schedule::Outcome outcome, findings::View view) {
  Result result = {.completed = outcome.end == schedule::Outcome::End::Completed,
                   .printed = std::move(outcome.printed)};
  for (const findings::Finding& finding : outcome.findings)
    result.diagnostics += result.findings.emplace_back(api::toPublic(finding, view)).text;
  result.diagnostics += api::textOf(outcome.diagnostics);
  result.decidesEverySchedule = outcome.certificate && outcome.certificate->holds();
  result.resultsDiffer = outcome.exploration && outcome.exploration->differing != 0;
  if (outcome.exploration)
    result.schedules = launch::describe(*outcome.exploration);
  else if (outcome.certificate)
    result.schedules = launch::describe(*outcome.certificate) + '\n';
  return result;
}

} // namespace

struct Device::State : api::DeviceMemory {
  using DeviceMemory::DeviceMemory;

  const runtime::LoadedModule& load(const Module& handle) {
    const std::shared_ptr<const ir::Module>& module = api::stateOf(handle.state_, "Module").module;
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
    return {*context.policy().ledger, api::cureByMember, findings::View::Ptx};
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
      if (api::stateOf(argument.buffer_->state_, "Buffer").device.get() != this)
        throw Error(Status::Invalid, "a buffer among the arguments belongs to another device");
      return valueOf(ir::Type::U64, runtime::argument(argument.buffer_->state_->region.base + argument.offset_));
    }
    constexpr ir::TypeKind kKinds[] = {ir::TypeKind::None, ir::TypeKind::Unsigned, ir::TypeKind::Float};
    const ir::Type type = ir::typeWith(kKinds[static_cast<std::size_t>(argument.kind_)], 8 * argument.bytes_.size());
    return valueOf(type == ir::Type::None ? ir::Type::B8 : type, argument.bytes_);
  }

  std::map<std::weak_ptr<const Module::State>, runtime::LoadedModule, std::owner_less<>> modules;
};

bool Result::ok() const { return completed && std::ranges::none_of(findings, &Finding::isError); }

Device::Device(const std::string& arch, std::uint64_t maxMemory)
    : state_(api::translatingErrors([&] {
        return std::make_shared<State>(
            launch::ArchChoice(arch).resolve(),
            runtime::Policy{.memoryLimit = maxMemory, .ledger = std::make_shared<runtime::Ledger>()});
      })) {}

Buffer Device::allocateBytes(const std::string& name, std::size_t size) {
  return api::translatingErrors([&] {
    State& device = api::stateOf(state_, "Device");
    const std::lock_guard lock(device.lock);
    runtime::Allocation allocation = device.allocate(name, size);
    Buffer buffer;
    buffer.state_.reset(new Buffer::State{state_, *allocation, std::move(allocation)});
    return buffer;
  });
}

Buffer Device::borrow(const std::string& name, void* bytes, std::size_t size) {
  return api::translatingErrors([&] {
    State& device = api::stateOf(state_, "Device");
    const std::lock_guard lock(device.lock);
    runtime::Allocation allocation = device.context.allocate(
        {.name = name, .size = size, .zeroed = true, .borrowed = static_cast<std::uint8_t*>(bytes)});
    Buffer buffer;
    buffer.state_.reset(new Buffer::State{state_, *allocation, std::move(allocation), nullptr, true});
    return buffer;
  });
}

Buffer Device::symbol(const Module& module, const std::string& name) {
  return api::translatingErrors([&] {
    State& device = api::stateOf(state_, "Device");
    const std::lock_guard lock(device.lock);
    const runtime::LoadedModule& loaded = device.load(module);
    Buffer buffer;
    buffer.state_.reset(new Buffer::State{state_, launch::findSymbol(*loaded, name), nullptr, loaded});
    return buffer;
  });
}

Result Device::launch(const Module& module, const Launch& launch, const std::vector<Argument>& arguments) {
  return api::translatingErrors([&] {
    State& device = api::stateOf(state_, "Device");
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
    return toResult(std::move(outcome), module.state_->view);
  });
}

void Device::setCheckOptions(const CheckOptions& options) {
  api::translatingErrors([&] {
    State& device = api::stateOf(state_, "Device");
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

std::string Device::summary() const { return api::stateOf(state_, "Device").report().summary(); }

void Device::writeReport(const std::string& path) const {
  api::translatingErrors([&] { writeFile(path, api::stateOf(state_, "Device").report().json()); });
}

void Device::writeSarif(const std::string& path) const {
  api::translatingErrors([&] { writeFile(path, report::sarifText(api::stateOf(state_, "Device").report())); });
}

void Device::writeSuppressions(const std::string& path) const {
  api::translatingErrors([&] {
    State& device = api::stateOf(state_, "Device");
    writeFile(path, report::suppressionsText(device.context.policy().suppressions, device.report()));
  });
}

} // namespace ptxi

#include "test/recorded/harness/run.h"

#include "assemble/assemble.h"
#include "runtime/context.h"

#include <algorithm>
#include <cstring>

namespace ptxi::recording {
namespace {

using runtime::argument;

std::vector<std::uint8_t> bytesOf(std::span<const Column> columns) {
  std::vector<std::uint8_t> bytes;
  for (const Column& column : columns)
    for (const std::optional<std::uint64_t>& value : column.values)
      std::ranges::copy(argument(value.value_or(0)), std::back_inserter(bytes));
  return bytes;
}

std::vector<Column> filledFrom(const std::uint8_t* bytes, std::vector<Column> columns) {
  for (Column& column : columns)
    for (std::optional<std::uint64_t>& value : column.values) {
      std::memcpy(&value.emplace(), bytes, sizeof(std::uint64_t));
      bytes += sizeof(std::uint64_t);
    }
  return columns;
}

/// Never zero, which a driver refuses.
std::uint64_t bufferSize(const Case& test) {
  return std::max(test.inputs.size(), test.outputs.size()) * test.threads() * sizeof(std::uint64_t);
}

[[noreturn]] void fail(schedule::Outcome outcome) {
  for (const findings::Finding& finding : outcome.findings)
    outcome.diagnostics.push_back(toDiagnostic(finding));
  throw Error(outcome.status(), outcome.diagnostics);
}

} // namespace

std::vector<Column> interpret(const Case& test, const schedule::RunOptions& options) {
  const auto module = assemble::assemble(std::make_shared<SourceFile>("recorded.ptx", moduleOf(test))).module;
  runtime::Context context(arch::archFor(module->target));
  const runtime::LoadedModule program = context.load(module);
  machine::Region& in = context.memory().allocate({"in", bufferSize(test)});
  const machine::Region& out = context.memory().allocate({"out", bufferSize(test)});
  machine::GlobalMemory::write(in, 0, bytesOf(test.inputs));
  const schedule::Launch launch{.kernel = runtime::findKernel(*module),
                                .block = {test.threads(), 1, 1},
                                .arguments = {argument(in.base), argument(out.base)}};
  schedule::Outcome outcome = context.launch(*program, launch, options);
  if (outcome.status() != Status::Ok)
    fail(std::move(outcome));
  return filledFrom(out.bytes, test.outputs);
}

std::vector<Column> runOn(gpu::Card& device, const Case& test, bool optimise) {
  const std::unique_ptr<gpu::LoadedModule> module = device.compile(moduleOf(test), optimise);
  const gpu::DeviceAddress in = module->allocate(bufferSize(test));
  const gpu::DeviceAddress out = module->allocate(bufferSize(test));
  module->write(in, bytesOf(test.inputs));
  const gpu::LaunchResult result = module->launch(
      {.kernel = "recorded", .block = {test.threads(), 1, 1}, .arguments = {argument(in), argument(out)}});
  if (result.fault)
    throw Error(Status::Finding, result.fault->message);
  std::vector<std::uint8_t> bytes(bufferSize(test));
  module->read(out, bytes);
  return filledFrom(bytes.data(), test.outputs);
}

std::string verify(const Case& test) {
  try {
    return firstDifference(test, interpret(test));
  } catch (const Error& error) {
    return error.what();
  }
}

} // namespace ptxi::recording

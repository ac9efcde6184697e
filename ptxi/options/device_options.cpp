#include "ptxi/options/device_options.h"

#include "analysis/reach.h"
#include "gpu/fusion.h"
#include "gpu/run.h"
#include "launch/data/values.h"
#include "ptxi/terminal/terminal.h"
#include "support/text.h"

namespace ptxi::cli {

void DeviceOptions::declare(OptionTable& options) {
  static constexpr std::string_view kDevices[] = {"interpreter", "gpu"};
  options.section("A real GPU");
  options.add({"device", "DEVICE", "Where the kernel runs: interpreter (the default) or gpu",
               [this](const std::string& text) { onGpu_ = kDevices[launch::parseChoice(text, kDevices)] == "gpu"; }});
  options.add({"gpu-log", "BYTES",
               "The memory in which the GPU's threads log their steps for --trace (default: at most 256M)",
               [this](const std::string& text) { logBytes_ = launch::parseByteCount(text); }});
}

void DeviceOptions::check(const Operands& operands) const {

  if (!onGpu_ && logBytes_)
    throw Error(Status::Invalid, "--gpu-log needs --device gpu");
  for (const auto& [name, value] : operands.options)
    if (onGpu_ && isAnyOf(name, {"checks", "schedule", "seed", "threads", "explore", "replay", "witness",
                                 "max-executions", "profile", "max-steps", "max-call-depth", "max-race-memory"}))
      throw Error(Status::Invalid, concat("--", name, " is for the interpreter, and cannot be used with --device gpu"));
}

schedule::Outcome DeviceOptions::run(launch::Instance& instance, const schedule::RunOptions& options, Tracing& tracing,
                                     trace::BufferTypes types) const {
  gpu::RunOptions onDevice{.interrupt = options.interrupt};
  if (tracing.records())
    onDevice.trace = {&tracing.tracer(), trace::Filter(tracing.tracer().selection()), std::move(types), logBytes_};
  schedule::Outcome outcome = gpu::run(*gpu::openDevice(), instance.program(), instance.launch(), onDevice);
  options.print(outcome.printed);
  return outcome;
}

void noteFusableArithmetic(const launch::Plan& plan) {
  if (const auto note =
          gpu::noteFusablePairs(*plan.module, analysis::reachOf(*plan.module, plan.launch.kernel).functions))
    show(*note);
}

} // namespace ptxi::cli

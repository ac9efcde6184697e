#include "ptxi/commands/run_coverage.h"

#include "launch/coverage_text.h"
#include "ptxi/coverage.h"
#include "ptxi/terminal/terminal.h"
#include "runtime/tracer.h"

namespace ptxi::cli {

void showCoverage(const Job& job, const schedule::Outcome& outcome, const trace::BufferTypes& types) {
  if (outcome.exploration) {
    const std::string text = launch::describe(*outcome.exploration, {types.begin(), types.end()});
    job.quiet ? showAsNote(text) : print(text);
  } else if (outcome.certificate && !job.quiet && outcome.status() == Status::Ok) {
    showNote(launch::describe(*outcome.certificate));
  }
}

void traceWitness(const Job& job, const arch::Arch& arch, const schedule::Outcome& outcome,
                  const trace::BufferTypes& types, OutputFile& file) {
  if (!outcome.exploration || !outcome.exploration->witness || ProgressWatch::interrupted())
    return showNote("there is no witness, so no trace of one was written");
  schedule::RunOptions options = job.execution.runOptions();
  options.schedule = schedule::Schedule::Replay;
  options.script = outcome.exploration->witness->script;
  options.explore = {};
  runtime::Tracer tracer({.file = &file});
  tracer.watch(options, types);
  ProgressWatch progress;
  progress.watch(options);
  // Its findings are in the report already.
  runtime::Policy policy = job.execution.policy;
  policy.ledger = nullptr;
  tracer.finish(launch::Instance(job.plan, arch, policy).run(options).end);
}

} // namespace ptxi::cli

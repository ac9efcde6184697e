#pragma once

#include "ptxi/job.h"
#include "trace/recorder.h"

// What `ptxi run` says about the schedules that its launch did not take.
namespace ptxi::cli {

/// Shows the exploration if there was one, and otherwise the certificate.
void showCoverage(const Job& job, const schedule::Outcome& outcome, const trace::BufferTypes& types);

/// Runs the job afresh under the exploration's witness, and writes its trace.
void traceWitness(const Job& job, const arch::Arch& arch, const schedule::Outcome& outcome,
                  const trace::BufferTypes& types, OutputFile& file);

} // namespace ptxi::cli

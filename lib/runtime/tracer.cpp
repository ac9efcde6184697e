#include "runtime/tracer.h"

namespace ptxi::runtime {

Tracer::Tracer(TraceRequest request) : request_(std::move(request)) {
  if (!request_.golden.empty()) {
    golden_.emplace(request_.golden);
    comparison_.emplace(*golden_, "this run", request_.comparison);
    if (request_.selection == trace::Selection{})
      request_.selection = golden_->header().filter;
  }
  if (request_.file != nullptr)
    file_.emplace(*request_.file);
  if (request_.newGolden != nullptr)
    newGolden_.emplace(*request_.newGolden);
  if (file_ || newGolden_)
    writer_.emplace([this](std::string_view text) {
      if (file_)
        file_->write(text);
      if (newGolden_)
        newGolden_->write(text);
    });
}

void Tracer::watch(schedule::RunOptions& options, trace::BufferTypes types) {
  if (records() && !recorder_)
    recorder_.emplace(*this, trace::Filter(request_.selection), std::move(types));
  if (recorder_)
    options.observers.push_back(&*recorder_);
  if (request_.profile)
    options.observers.push_back(&profiler_);
}

void Tracer::write(const trace::Event& event) {
  try {
    if (writer_ && !failure_)
      writer_->write(event);
    if (comparison_ && !failure_)
      comparison_->write(event);
  } catch (const Error&) { // Thrown through the launch, it would pass for the kernel's fault.
    failure_ = std::current_exception();
  }
  hasStep_ = hasStep_ || std::holds_alternative<trace::Step>(event);
  hasEnded_ = std::holds_alternative<trace::End>(event);
}

TraceResult Tracer::finish(schedule::Outcome::End end) {
  if (recorder_ && recorder_->started())
    recorder_->finish(end);
  if (failure_)
    std::rethrow_exception(failure_);
  if (!records())
    return {};
  if (!hasEnded_)
    throw Error(Status::Invalid, "no kernel was launched, so there is no trace");
  TraceResult result = {.selectedNothing = !hasStep_ && selection() != trace::Selection{} &&
                                           trace::Filter(selection()).keepsKind(trace::Step::kName)};
  if (file_)
    file_->commit();
  if (end == schedule::Outcome::End::Interrupted)
    return result;
  if (newGolden_ && end != schedule::Outcome::End::GaveUp) {
    newGolden_->commit();
    result.wroteGolden = true;
  }
  if (comparison_)
    result.verdict = comparison_->finish();
  return result;
}

} // namespace ptxi::runtime

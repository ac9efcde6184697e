#include "cuda/timeline.h"

namespace ptxi::cuda {

Handle Timeline::createStream(Stream stream) {
  require(stream.flags <= 1);
  streams_[next_] = stream;
  return next_++;
}

Timeline::Stream Timeline::stream(Handle stream) const {
  if (stream < kFirstHandle)
    return {};
  require(streams_.contains(stream), Code::InvalidHandle);
  return streams_.at(stream);
}

Handle Timeline::createEvent(unsigned flags) {
  constexpr unsigned kDisableTiming = 2;
  constexpr unsigned kAllFlags = 7;
  require(flags <= kAllFlags);
  events_[next_] = {(flags & kDisableTiming) == 0};
  return next_++;
}

void Timeline::record(Handle event, Handle stream) {
  constexpr std::uint64_t kRecordingNanoseconds = 1000; // Programs divide by an elapsed time.
  requireEvent(event);
  this->stream(stream);
  advance(kRecordingNanoseconds);
  events_[event].time = now_;
}

float Timeline::millisecondsBetween(Handle start, Handle end) const {
  const auto timeOf = [&](Handle handle) {
    requireEvent(handle);
    const Event& event = events_.at(handle);
    if (!event.timed || !event.time)
      throw Failure{Code::InvalidHandle, "an event has not been recorded, or has timing disabled"};
    return static_cast<double>(*event.time);
  };
  return static_cast<float>((timeOf(end) - timeOf(start)) / 1e6);
}

} // namespace ptxi::cuda

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

/// The one flag of a record or a wait.
bool isExternal(unsigned flags) {
  require(flags <= 1);
  return flags == 1;
}

void measureBetween(Device& device, float* milliseconds, Handle start, Handle end) {
  require(milliseconds != nullptr);
  std::vector<runtime::Ticket> records;
  for (const Handle event : {start, end}) {
    const std::vector<runtime::Ticket> last = device.streams().lastOfEvent(event);
    if (last.empty() || !device.streams().event(event)->timed)
      throw Failure{Code::InvalidHandle, "an event has not been recorded, or has timing disabled"};
    records.push_back(last.front());
  }
  require(device.queue().poll(records), Code::NotReady);
  *milliseconds =
      static_cast<float>((static_cast<double>(records[1]->time) - static_cast<double>(records[0]->time)) / 1e6);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_TWINS(cudaEventCreateWithFlags, cuEventCreate, (Out<Handle> event, unsigned flags),
           call([&](Device& device) { put(event, device.streams().createEvent(flags)); }))

PTXI_ENTRY Code cudaEventCreate(Out<Handle> event) { return cudaEventCreateWithFlags(event, 0); }

PTXI_TWINS(cudaEventDestroy, cuEventDestroy_v2, (Handle event),
           call([&](Device& device) { device.streams().destroyEvent(event); }))

PTXI_TWINS(cudaEventRecord, cuEventRecord, (Handle event, Handle stream),
           call([&](Device& device) { device.streams().record(event, stream); }))

PTXI_TWINS(cudaEventRecordWithFlags, cuEventRecordWithFlags, (Handle event, Handle stream, unsigned flags),
           call([&](Device& device) { device.streams().record(event, stream, isExternal(flags)); }))

PTXI_TWINS(cudaStreamWaitEvent, cuStreamWaitEvent, (Handle stream, Handle event, unsigned flags),
           call([&](Device& device) { device.streams().waitFor(event, stream, isExternal(flags)); }))

PTXI_TWINS(cudaEventSynchronize, cuEventSynchronize, (Handle event),
           call([&](Device& device) { device.synchronise(device.streams().lastOfEvent(event)); }))

PTXI_TWINS(cudaEventQuery, cuEventQuery, (Handle event),
           call([&](Device& device) { device.query(device.streams().lastOfEvent(event)); }))

PTXI_TWINS(cudaEventElapsedTime, cuEventElapsedTime, (Out<float> milliseconds, Handle start, Handle end),
           call([&](Device& device) { measureBetween(device, milliseconds, start, end); }))

PTXI_TWINS(cudaEventElapsedTime_v2, cuEventElapsedTime_v2, (Out<float> milliseconds, Handle start, Handle end),
           call([&](Device& device) { measureBetween(device, milliseconds, start, end); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

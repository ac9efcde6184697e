// Streams, events and host functions.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

Code createStream(Handle* stream, Timeline::Stream settings, const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& device) { put(stream, device.timeline().createStream(settings)); }, AfterFault::Fails, entry);
}

Code awaitStream(Handle stream, const char* entry = __builtin_FUNCTION()) {
  return call([&](Device& device) { device.synchronise(stream); }, AfterFault::Fails, entry);
}

Code awaitEvent(Handle event, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        device.timeline().requireEvent(event);
        device.synchronise();
      },
      AfterFault::Fails, entry);
}

// The program's functions run outside the lock, since they may wait for its other threads.

Code runHostFunction(Code streamState, void (*function)(void*), void* data) {
  if (streamState == Code::Success)
    function(data);
  return streamState;
}

/// Unlike a host function, it runs after a fault too.
Code runCallback(Code streamState, Handle stream, void (*callback)(Handle, Code, void*), void* data) {
  if (streamState == Code::InvalidHandle || streamState == Code::InvalidContext || streamState == Code::NotInitialised)
    return streamState;
  callback(stream, streamState, data);
  return Code::Success;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaStreamCreate(Out<Handle> stream) { return createStream(stream, {}); }

PTXI_TWINS(cudaStreamCreateWithFlags, cuStreamCreate, (Out<Handle> stream, unsigned flags),
           createStream(stream, {flags}))

PTXI_TWINS(cudaStreamCreateWithPriority, cuStreamCreateWithPriority, (Out<Handle> stream, unsigned flags, int priority),
           createStream(stream, {flags, priority}))

PTXI_TWINS(cudaStreamDestroy, cuStreamDestroy_v2, (Handle stream),
           call([&](Device& device) { device.timeline().destroyStream(stream); }))

PTXI_TWINS(cudaStreamGetFlags, cuStreamGetFlags, (Handle stream, Out<unsigned> flags),
           call([&](Device& device) { put(flags, device.timeline().stream(stream).flags); }))

PTXI_TWINS(cudaStreamGetPriority, cuStreamGetPriority, (Handle stream, Out<int> priority),
           call([&](Device& device) { put(priority, device.timeline().stream(stream).priority); }))

PTXI_TWINS(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange, (Out<int> least, Out<int> greatest),
           call([&](Device& /*device*/) {
             offer(least, 0);
             offer(greatest, 0);
           }))

PTXI_TWINS(cudaStreamGetDevice, cuStreamGetDevice, (Handle /*stream*/, Out<int> number),
           query([&](Device& /*device*/) { put(number, 0); }))

PTXI_TWINS(cudaStreamIsCapturing, cuStreamIsCapturing, (Handle /*stream*/, Out<int> status),
           call([&](Device& /*device*/) { put(status, 0); }))

PTXI_TWINS(cudaStreamSynchronize, cuStreamSynchronize, (Handle stream), awaitStream(stream))
PTXI_TWINS(cudaStreamQuery, cuStreamQuery, (Handle stream), awaitStream(stream))

PTXI_TWINS(cudaStreamWaitEvent, cuStreamWaitEvent, (Handle stream, Handle event), call([&](Device& device) {
             device.timeline().stream(stream);
             device.timeline().requireEvent(event);
           }))

PTXI_TWINS(cudaLaunchHostFunc, cuLaunchHostFunc, (Handle stream, void (*function)(void*), void* data),
           runHostFunction(awaitStream(stream), function, data))

PTXI_TWINS(cudaStreamAddCallback, cuStreamAddCallback,
           (Handle stream, void (*callback)(Handle, Code, void*), void* data),
           runCallback(awaitStream(stream), stream, callback, data))

PTXI_TWINS(cudaEventCreateWithFlags, cuEventCreate, (Out<Handle> event, unsigned flags),
           call([&](Device& device) { put(event, device.timeline().createEvent(flags)); }))

PTXI_ENTRY Code cudaEventCreate(Out<Handle> event) { return cudaEventCreateWithFlags(event, 0); }

PTXI_TWINS(cudaEventDestroy, cuEventDestroy_v2, (Handle event),
           call([&](Device& device) { device.timeline().destroyEvent(event); }))

PTXI_TWINS(cudaEventRecord, cuEventRecord, (Handle event, Handle stream),
           call([&](Device& device) { device.timeline().record(event, stream); }))

PTXI_TWINS(cudaEventRecordWithFlags, cuEventRecordWithFlags, (Handle event, Handle stream),
           call([&](Device& device) { device.timeline().record(event, stream); }))

PTXI_TWINS(cudaEventSynchronize, cuEventSynchronize, (Handle event), awaitEvent(event))
PTXI_TWINS(cudaEventQuery, cuEventQuery, (Handle event), awaitEvent(event))

PTXI_TWINS(cudaEventElapsedTime, cuEventElapsedTime, (Out<float> milliseconds, Handle start, Handle end),
           call([&](Device& device) { put(milliseconds, device.timeline().millisecondsBetween(start, end)); }))

PTXI_TWINS(cudaEventElapsedTime_v2, cuEventElapsedTime_v2, (Out<float> milliseconds, Handle start, Handle end),
           call([&](Device& device) { put(milliseconds, device.timeline().millisecondsBetween(start, end)); }))
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

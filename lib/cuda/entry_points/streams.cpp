// Streams, their attributes, and the commands that only streams have.

#include "cuda/entry.h"

namespace ptxi::cuda {
namespace {

Code createStream(Handle* stream, unsigned flags, int priority, const char* entry = __builtin_FUNCTION()) {
  return call(
      [&](Device& device) {
        require(stream != nullptr);
        *stream = device.streams().create(flags, priority);
      },
      AfterFault::Fails, entry);
}

/// All of them are hints.
AttributeValue& attributeOfStream(Stream& stream, int id) {
  using enum LaunchAttribute::Id;
  require(id == kAccessPolicyWindow || id == kSynchronisationPolicy || (id >= kPriority && id <= kSyncDomain));
  const auto initial = static_cast<std::uint32_t>(id == kSynchronisationPolicy ? -1 : 0);
  AttributeValue& value = stream.attributes.try_emplace(id, AttributeValue{initial}).first->second;
  if (id == kPriority)
    value[0] = stream.priority;
  return value;
}

void setStreamAttribute(Stream& stream, int id, const std::uint32_t* value) {
  require(value != nullptr);
  std::copy_n(value, LaunchAttribute::wordsIn(id), attributeOfStream(stream, id).begin());
  if (id == LaunchAttribute::kPriority)
    stream.priority = std::clamp(static_cast<int>(*value), Streams::kHighestPriority, 0);
}

Handle contextOfStream(Device& device, Handle stream) {
  const Handle context = device.streams()[stream].context;
  return context != 0 ? context : currentContext();
}

/// Unlike a host function, it runs after a fault too.
void addCallback(Device& device, Handle stream, void (*callback)(Handle, Code, void*), void* data, unsigned flags) {
  require(callback != nullptr && flags == 0);
  device.streams().requireNotCapturing(stream);
  const auto run = [&device, stream, callback, data] {
    const Code state = [&] {
      const auto lock = lockEntryPoints();
      return device.faultCode();
    }();
    callback(stream, state, data);
  };
  device.enqueue(stream, runtime::HostCall{run, true});
}

template <class Word>
void waitForValue(Device& device, Handle stream, Address address, Word wanted, unsigned flags) {
  enum : std::uint8_t { kAtLeast, kEqual, kAnyBitOf, kAnyBitOfNeither };
  constexpr unsigned kFlush = 1 << 30;
  const unsigned test = flags & ~kFlush;
  require(test <= kAnyBitOfNeither);
  const auto passes = [test, wanted](std::uint64_t seen) {
    const auto value = static_cast<Word>(seen);
    const std::array<bool, 4> results = {static_cast<std::make_signed_t<Word>>(value - wanted) >= 0, value == wanted,
                                         (value & wanted) != 0, static_cast<Word>(~(value | wanted)) != 0};
    return results[test];
  };
  const runtime::Fill word = device.makeFill({address}, runtime::argument(wanted), {sizeof(Word)});
  device.enqueue(stream, runtime::WaitValue{word.to, passes});
}

template <class Word>
void writeValue(Device& device, Handle stream, Address address, Word value) {
  runtime::Fill word = device.makeFill({address}, runtime::argument(value), {sizeof(Word)});
  word.signals = true;
  device.enqueue(stream, std::move(word));
}

/// A CUstreamBatchMemOpParams.
struct MemoryOperation {
  enum : std::uint8_t { kWait32 = 1, kWrite32, kFlush, kWait64, kWrite64, kBarrier };

  unsigned kind;
  Address address;
  std::uint64_t value;
  unsigned flags;
  std::array<std::uint64_t, 2> unused;
};

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cudaStreamCreate(Out<Handle> stream) { return createStream(stream, 0, 0); }

PTXI_TWINS(cudaStreamCreateWithFlags, cuStreamCreate, (Out<Handle> stream, unsigned flags),
           createStream(stream, flags, 0))

PTXI_TWINS(cudaStreamCreateWithPriority, cuStreamCreateWithPriority, (Out<Handle> stream, unsigned flags, int priority),
           createStream(stream, flags, priority))

PTXI_TWINS(cudaStreamDestroy, cuStreamDestroy_v2, (Handle stream),
           call([&](Device& device) { device.streams().destroy(stream); }))

PTXI_TWINS(cudaStreamGetFlags, cuStreamGetFlags, (Handle stream, Out<unsigned> flags),
           call([&](Device& device) { put(flags, !device.streams()[stream].blocking); }))

PTXI_TWINS(cudaStreamGetPriority, cuStreamGetPriority, (Handle stream, Out<int> priority),
           call([&](Device& device) { put(priority, device.streams()[stream].priority); }))

PTXI_TWINS(cudaStreamGetId, cuStreamGetId, (Handle stream, Out<std::uint64_t> id),
           call([&](Device& device) { put(id, device.streams().resolve(stream)); }))

PTXI_TWINS(cudaStreamGetDevice, cuStreamGetDevice, (Handle stream, Out<int> number), query([&](Device& device) {
             device.streams().resolve(stream);
             put(number, 0);
           }))

PTXI_ENTRY Code cuStreamGetCtx(Handle stream, Out<Handle> context) {
  return query([&](Device& device) { put(context, contextOfStream(device, stream)); });
}

PTXI_ENTRY Code cuStreamGetCtx_v2(Handle stream, Out<Handle> context, Out<Handle> greenContext) {
  offer(greenContext, 0);
  return query([&](Device& device) { offer(context, contextOfStream(device, stream)); });
}

PTXI_TWINS(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange, (Out<int> least, Out<int> greatest),
           call([&](Device& /*device*/) {
             offer(least, 0);
             offer(greatest, Streams::kHighestPriority);
           }))

PTXI_TWINS(cudaStreamSetAttribute, cuStreamSetAttribute, (Handle stream, int id, const std::uint32_t* value),
           call([&](Device& device) { setStreamAttribute(device.streams()[stream], id, value); }))

PTXI_TWINS(cudaStreamGetAttribute, cuStreamGetAttribute, (Handle stream, int id, std::uint32_t* value),
           call([&](Device& device) {
             require(value != nullptr);
             std::copy_n(attributeOfStream(device.streams()[stream], id).begin(), LaunchAttribute::wordsIn(id), value);
           }))

PTXI_TWINS(cudaStreamCopyAttributes, cuStreamCopyAttributes, (Handle to, Handle from), call([&](Device& device) {
             device.streams()[to].attributes = device.streams()[from].attributes;
             device.streams()[to].priority = device.streams()[from].priority;
           }))

PTXI_TWINS(cudaStreamSynchronize, cuStreamSynchronize, (Handle stream),
           call([&](Device& device) { device.synchronise(device.streams().lastOfStream(stream)); }))

PTXI_TWINS(cudaStreamQuery, cuStreamQuery, (Handle stream),
           call([&](Device& device) { device.query(device.streams().lastOfStream(stream)); }))

PTXI_TWINS(cudaLaunchHostFunc, cuLaunchHostFunc, (Handle stream, void (*function)(void*), void* data),
           call([&](Device& device) {
             device.enqueue(stream, HostFunction{function, data}.action());
           }))

PTXI_TWINS(cudaStreamAddCallback, cuStreamAddCallback,
           (Handle stream, void (*callback)(Handle, Code, void*), void* data, unsigned flags),
           call([&](Device& device) { addCallback(device, stream, callback, data, flags); }))

PTXI_ENTRY Code cuStreamWaitValue32_v2(Handle stream, Address address, std::uint32_t value, unsigned flags) {
  return call([&](Device& device) { waitForValue(device, stream, address, value, flags); });
}

PTXI_ENTRY Code cuStreamWaitValue64_v2(Handle stream, Address address, std::uint64_t value, unsigned flags) {
  return call([&](Device& device) { waitForValue(device, stream, address, value, flags); });
}

PTXI_ENTRY Code cuStreamWriteValue32_v2(Handle stream, Address address, std::uint32_t value) {
  return call([&](Device& device) { writeValue(device, stream, address, value); });
}

PTXI_ENTRY Code cuStreamWriteValue64_v2(Handle stream, Address address, std::uint64_t value) {
  return call([&](Device& device) { writeValue(device, stream, address, value); });
}

PTXI_ENTRY Code cuStreamBatchMemOp_v2(Handle stream, unsigned count, const MemoryOperation* operations) {
  return call([&](Device& device) {
    require(operations != nullptr);
    for (const MemoryOperation& each : std::span(operations, count)) {
      const auto narrow = static_cast<std::uint32_t>(each.value);
      switch (each.kind) {
      case MemoryOperation::kWait32: waitForValue(device, stream, each.address, narrow, each.flags); break;
      case MemoryOperation::kWait64: waitForValue(device, stream, each.address, each.value, each.flags); break;
      case MemoryOperation::kWrite32: writeValue(device, stream, each.address, narrow); break;
      case MemoryOperation::kWrite64: writeValue(device, stream, each.address, each.value); break;
      default: require(each.kind == MemoryOperation::kFlush || each.kind == MemoryOperation::kBarrier);
      }
    }
  });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda

#pragma once

#include "cuda/objects/graphs.h"

#include <thread>

namespace ptxi::cuda {

/// A cudaStreamCaptureMode.
enum class CaptureMode : int { Global, ThreadLocal, Relaxed }; // NOLINT(performance-enum-size): C has an int.

/// The calling thread's, which says whose captures forbid it the calls that cannot be captured.
CaptureMode& threadCaptureMode();

/// Whether the calling thread is in an entry point for which stream 0 is the thread's own default stream.
bool& usesPerThreadStream();

/// Streams whose commands go into a graph instead of running.
struct Capture {
  std::uint64_t id = 0;
  Handle graph = 0;
  bool ownsGraph = false;
  CaptureMode mode = CaptureMode::Global;
  std::thread::id thread = std::this_thread::get_id();
  /// The first began the capture.
  std::vector<Handle> streams;
  bool invalidated = false;
};

struct Stream : runtime::Stream {
  Handle context = 0;
  int priority = 0;
  /// Hints, by their numbers in cudaLaunchAttributeID.
  std::map<int, AttributeValue> attributes;

  std::shared_ptr<Capture> capture;
  /// During a capture, the nodes that the next one depends on.
  std::vector<Handle> frontier;
};

struct Event : runtime::Event {
  Handle handle = 0;
  Handle context = 0;
  bool timed = true;
  /// If it was last recorded in a capture, it stands for these nodes until that ends, and for nothing afterwards.
  std::optional<std::weak_ptr<Capture>> capture;
  std::vector<Handle> frontier;
};

/// Streams, events and captures. Every function throws Failure.
class Streams {
public:
  static constexpr Handle kLegacy = 1;
  static constexpr Handle kPerThread = 2;
  static constexpr int kHighestPriority = -5;

  Streams(runtime::Queue& queue, Graphs& graphs);

  Handle create(unsigned flags, int priority);
  void destroy(Handle stream);
  /// Gives the default streams their own handles, and checks the others.
  Handle resolve(Handle stream);
  Stream& operator[](Handle stream) { return streams_[resolve(stream)]; }
  void destroyAllOf(Handle context);

  /// Issues the command, or captures it and returns null.
  runtime::Ticket enqueue(Handle handle, runtime::Command command, bool awaited = false);
  /// The commands to wait for, so as to wait for the stream or the event.
  std::vector<runtime::Ticket> lastOfStream(Handle stream);
  std::vector<runtime::Ticket> lastOfEvent(Handle handle);

  Handle createEvent(unsigned flags);
  void destroyEvent(Handle event) { events_.destroy(event); }
  const std::shared_ptr<Event>& event(Handle event) { return events_[event]; }
  /// In a capture, an `external` record or wait becomes a node, and any other only makes edges.
  void record(Handle event, Handle stream, bool external = false);
  void waitFor(Handle event, Handle stream, bool external = false);

  /// Makes a new graph if `graph` is 0.
  void beginCapture(Handle handle, CaptureMode mode, Handle graph = 0, std::vector<Handle> frontier = {});
  Handle endCapture(Handle stream);
  /// Null unless it is capturing. Fails for the legacy stream while a stream that it would wait for is.
  const Capture* captureOf(Handle stream);
  /// For what cannot be done in a capturing stream.
  void requireNotCapturing(Handle handle);
  /// For a call that a capture could not replay. The modes of the thread and the capture may allow it, unless it is
  /// `neverSafe`.
  void requireSafeDuringCaptures(bool neverSafe = false);

private:
  Capture* captureInLegacysWay();
  /// The stream that is about to get a command.
  Stream& streamForWork(Handle handle);
  runtime::Stream& inQueue(Stream& stream);
  bool isJoined(const Capture& capture);
  void leave(Capture& capture);

  runtime::Queue& queue_;
  Graphs& graphs_;
  HandleTable<Stream, Code::InvalidHandle> streams_;
  HandleTable<std::shared_ptr<Event>, Code::InvalidHandle> events_;
  std::vector<std::shared_ptr<Capture>> captures_;
  std::uint64_t streamsMade_ = 0;
  std::uint64_t capturesMade_ = 0;
};

} // namespace ptxi::cuda

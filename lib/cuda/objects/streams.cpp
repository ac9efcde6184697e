#include "cuda/objects/streams.h"

#include "cuda/objects/contexts.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cuda {
namespace {

[[noreturn]] void invalidate(Capture& capture, Code code, std::string reason) {
  capture.invalidated = true;
  throw Failure{code, std::move(reason)};
}

} // namespace

CaptureMode& threadCaptureMode() {
  thread_local CaptureMode mode = CaptureMode::Global;
  return mode;
}

bool& usesPerThreadStream() {
  thread_local bool uses = false;
  return uses;
}

Streams::Streams(runtime::Queue& queue, Graphs& graphs) : queue_(queue), graphs_(graphs) {
  streams_.emplace(kLegacy, Stream());
}

Handle Streams::create(unsigned flags, int priority) {
  require(flags <= 1);
  return streams_.add(
      {{concat("stream ", ++streamsMade_), flags == 0}, currentContext(), std::clamp(priority, kHighestPriority, 0)});
}

void Streams::destroy(Handle stream) {
  require(stream > kPerThread, Code::InvalidHandle);
  if (const std::shared_ptr<Capture> capture = streams_[stream].capture; capture && capture->streams.front() == stream)
    leave(*capture);
  else if (capture)
    std::erase(capture->streams, stream);
  streams_.destroy(stream);
}

Handle Streams::resolve(Handle stream) {
  if (stream == 0)
    stream = usesPerThreadStream() ? kPerThread : kLegacy;
  if (stream == kPerThread) {
    thread_local Handle own = 0;
    if (!streams_.contains(own))
      own = streams_.add({{concat("a thread's default stream ", ++streamsMade_)}, currentContext()});
    return own;
  }
  require(streams_.contains(stream), Code::InvalidHandle);
  return stream;
}

void Streams::destroyAllOf(Handle context) {
  std::vector<Handle> owned;
  for (const auto& [handle, stream] : streams_)
    if (stream.context == context)
      owned.push_back(handle);
  for (const Handle handle : owned)
    destroy(handle);
  std::erase_if(events_, [&](const auto& entry) { return entry.second->context == context; });
}

Capture* Streams::captureInLegacysWay() {
  for (const std::shared_ptr<Capture>& capture : captures_)
    if (std::ranges::any_of(capture->streams, [&](Handle member) { return streams_[member].blocking; }))
      return capture.get();
  return nullptr;
}

Stream& Streams::streamForWork(Handle handle) {
  if (Capture* capture = resolve(handle) == kLegacy ? captureInLegacysWay() : nullptr)
    invalidate(*capture, Code::CaptureImplicit, "the default stream would wait for a stream that is being captured");
  Stream& stream = (*this)[handle];
  require(!stream.capture || !stream.capture->invalidated, Code::CaptureInvalidated);
  return stream;
}

runtime::Stream& Streams::inQueue(Stream& stream) {
  return &stream == &streams_[kLegacy] ? queue_.legacyStream() : stream;
}

runtime::Ticket Streams::enqueue(Handle handle, runtime::Command command, bool awaited) {
  Stream& stream = streamForWork(handle);
  if (!stream.capture)
    return queue_.enqueue(inQueue(stream), std::move(command), awaited);
  const auto* launch = std::get_if<runtime::KernelLaunch>(&command.action);
  std::vector<runtime::Graph::Edge> edges;
  for (const Handle node : stream.frontier)
    edges.push_back({node, launch != nullptr && launch->overlapsPredecessor &&
                               std::holds_alternative<runtime::KernelLaunch>(graphs_.node(node).command.action)});
  stream.frontier = {graphs_.addNode(stream.capture->graph, std::move(edges), std::move(command))};
  return nullptr;
}

std::vector<runtime::Ticket> Streams::lastOfStream(Handle stream) {
  requireNotCapturing(stream);
  requireSafeDuringCaptures();
  runtime::Stream& queued = inQueue((*this)[stream]);
  // A stream that has had no command since the legacy stream's last does not wait for that.
  return &queued == &queue_.legacyStream() ? queue_.lastOf(queued)
                                           : std::vector<runtime::Ticket>(queued.last ? 1 : 0, queued.last);
}

std::vector<runtime::Ticket> Streams::lastOfEvent(Handle handle) {
  const Event& event = *events_[handle];
  if (const std::shared_ptr<Capture> capture = event.capture ? event.capture->lock() : nullptr)
    invalidate(*capture, Code::CapturedEvent, "the event was recorded in a stream that is being captured");
  require(!event.capture);
  requireSafeDuringCaptures();
  return std::vector<runtime::Ticket>(event.record ? 1 : 0, event.record);
}

Handle Streams::createEvent(unsigned flags) {
  constexpr unsigned kDisableTiming = 2;
  constexpr unsigned kInterprocess = 4;
  constexpr unsigned kAllFlags = 7;
  const bool timed = (flags & kDisableTiming) == 0;
  require(flags <= kAllFlags && !(timed && (flags & kInterprocess) != 0));
  const auto event = std::make_shared<Event>(Event{{}, 0, currentContext(), timed});
  return event->handle = events_.add(event);
}

void Streams::record(Handle eventHandle, Handle streamHandle, bool external) {
  const std::shared_ptr<Event> event = events_[eventHandle];
  const Stream& stream = streamForWork(streamHandle);
  require(stream.capture || !external, Code::IllegalState);
  if (stream.capture && !external) {
    event->capture = stream.capture;
    event->frontier = stream.frontier;
    return;
  }
  event->capture.reset();
  enqueue(streamHandle, {runtime::RecordEvent{event}});
}

void Streams::waitFor(Handle eventHandle, Handle streamHandle, bool external) {
  const std::shared_ptr<Event> event = events_[eventHandle];
  Stream& stream = streamForWork(streamHandle);
  if (external || !event->capture) {
    if (stream.capture && !external && event->record)
      invalidate(*stream.capture, Code::CaptureIsolation, "the event was recorded outside the capture");
    if (!stream.capture || external)
      enqueue(streamHandle, {runtime::WaitEvent{event}});
    return;
  }
  const std::shared_ptr<Capture> capture = event->capture->lock();
  require(capture != nullptr);
  if (resolve(streamHandle) == kLegacy)
    invalidate(*capture, Code::CaptureImplicit, "the default stream cannot be captured");
  if (stream.capture && stream.capture != capture)
    invalidate(*stream.capture, Code::CaptureMerge, "the event belongs to another capture");
  if (std::exchange(stream.capture, capture) == nullptr)
    capture->streams.push_back(resolve(streamHandle));
  for (const Handle node : event->frontier)
    if (std::ranges::count(stream.frontier, node) == 0)
      stream.frontier.push_back(node);
}

void Streams::beginCapture(Handle handle, CaptureMode mode, Handle graph, std::vector<Handle> frontier) {
  require(mode >= CaptureMode::Global && mode <= CaptureMode::Relaxed);
  if (resolve(handle) == kLegacy)
    throw Failure{Code::CaptureUnsupported, "the default stream cannot be captured"};
  Stream& stream = (*this)[handle];
  require(!stream.capture, Code::IllegalState);
  for (const Handle node : frontier)
    require(graphs_.graphOf(node) == graph);
  stream.capture =
      captures_.emplace_back(std::make_shared<Capture>(Capture{.id = ++capturesMade_,
                                                               .graph = graph != 0 ? graph : graphs_.create(),
                                                               .ownsGraph = graph == 0,
                                                               .mode = mode,
                                                               .streams = {resolve(handle)}}));
  stream.frontier = std::move(frontier);
}

/// Whether the first stream is ordered after the last nodes of all the others.
bool Streams::isJoined(const Capture& capture) {
  std::vector<Handle> unvisited = streams_[capture.streams.front()].frontier;
  std::set<Handle> reached;
  while (capture.streams.size() > 1 && !unvisited.empty()) {
    const Handle node = unvisited.back();
    unvisited.pop_back();
    if (reached.insert(node).second)
      for (const runtime::Graph::Edge& edge : graphs_.node(node).dependencies)
        unvisited.push_back(edge.from);
  }
  return std::all_of(capture.streams.begin() + 1, capture.streams.end(), [&](Handle member) {
    return std::ranges::all_of(streams_[member].frontier, [&](Handle node) { return reached.contains(node); });
  });
}

void Streams::leave(Capture& capture) {
  for (const Handle member : capture.streams) {
    streams_[member].capture = nullptr;
    streams_[member].frontier.clear();
  }
  std::erase_if(captures_, [&](const std::shared_ptr<Capture>& other) { return other.get() == &capture; });
}

Handle Streams::endCapture(Handle stream) {
  const std::shared_ptr<Capture> capture = (*this)[stream].capture;
  require(capture != nullptr, Code::IllegalState);
  if (capture->streams.front() != resolve(stream))
    invalidate(*capture, Code::CaptureUnmatched, "the capture began in another stream");
  if (capture->mode != CaptureMode::Relaxed && capture->thread != std::this_thread::get_id())
    invalidate(*capture, Code::CaptureWrongThread, "the capture began in another thread");
  const bool isWhole = !capture->invalidated && isJoined(*capture);
  leave(*capture);
  if (isWhole)
    return capture->graph;
  if (capture->ownsGraph)
    graphs_.destroy(capture->graph);
  require(!capture->invalidated, Code::CaptureInvalidated);
  throw Failure{Code::CaptureUnjoined, "the stream that began the capture must wait for the others that joined it"};
}

const Capture* Streams::captureOf(Handle stream) {
  require(resolve(stream) != kLegacy || captureInLegacysWay() == nullptr, Code::CaptureImplicit);
  return (*this)[stream].capture.get();
}

void Streams::requireNotCapturing(Handle handle) {
  if (const Stream& stream = streamForWork(handle); stream.capture)
    invalidate(*stream.capture, Code::CaptureUnsupported, "the stream is being captured");
}

void Streams::requireSafeDuringCaptures(bool neverSafe) {
  const CaptureMode own = threadCaptureMode();
  for (const std::shared_ptr<Capture>& capture : captures_) {
    const bool forbids = capture->thread == std::this_thread::get_id()
                             ? own != CaptureMode::Relaxed && capture->mode != CaptureMode::Relaxed
                             : own == CaptureMode::Global && capture->mode == CaptureMode::Global;
    if (forbids || neverSafe)
      invalidate(*capture, Code::CaptureUnsupported, "a stream is being captured, and no graph could repeat this call");
  }
}

} // namespace ptxi::cuda

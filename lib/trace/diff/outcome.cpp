#include "trace/diff/outcome.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ptxi::trace {
namespace {

void appendElements(std::vector<std::uint8_t>& bytes, const BufferDump::Elements& elements, unsigned size) {
  std::size_t offset = bytes.size();
  bytes.resize(offset + elements.values.size() * size);
  for (const std::uint64_t value : elements.values) {
    std::memcpy(&bytes[offset], &value, size);
    offset += size;
  }
}

} // namespace

Outcome::Outcome(const Party& party) : party_(party) {}

void Outcome::take(const Event& event) {
  if (const auto* step = std::get_if<Step>(&event)) {
    ++steps_;
    takeStores(step->at, step->accesses, step->text, step->source);
  } else if (const auto* async = std::get_if<Async>(&event)) {
    takeStores(async->at, async->accesses, async->operation, {});
  } else if (const auto* buffer = std::get_if<BufferDump>(&event)) {
    takeBuffer(*buffer);
  } else if (const auto* print = std::get_if<Print>(&event)) {
    takePrint(*print);
  } else if (std::holds_alternative<Launch>(event) || std::holds_alternative<End>(event)) {
    for (auto& [thread, open] : std::exchange(openLines_, {}))
      addLine(std::move(open.first), open.second);
    if (const Launch* launch = launchOf(event))
      party_.launch = *launch;
  }
}

const Outcome::Contents* Outcome::find(std::string_view name) const {
  const auto found = std::ranges::find(buffers_, name, &Contents::name);
  return found == buffers_.end() ? nullptr : &*found;
}

void Outcome::takeStores(const Site& at, const std::vector<Access>& accesses, const std::string& text,
                         const std::string& source) {
  const Launch& launch = party_.launch;
  for (const Access& access : accesses) {
    if (access.kind == AccessKind::Load || access.space != ir::Space::Global)
      continue;
    const auto instruction =
        instructions_.try_emplace({launch.file, at.line, text}, Moment{launch.file, at.line, source, text}).first;
    stores_.push_back({at, &instruction->second, launch.block, steps_});
    for (const unsigned lane : Lanes(access.addresses.lanes)) {
      const auto address = static_cast<std::uint64_t>(access.addresses[lane]);
      if (const Region* region = launch.regionAt(access.space, address))
        markWritten(*region, address - region->address, access.size, stores_.size() * kWarpSize + lane);
    }
  }
}

void Outcome::markWritten(const Region& region, std::uint64_t offset, unsigned size, std::uint64_t writer) {
  Writers& writers = writers_[region.name];
  writers.elementSize = std::max(1U, ir::bytesOf(region.type));
  for (std::uint64_t element = offset / writers.elementSize; element * writers.elementSize < offset + size; ++element)
    writers.pages[element / kPageElements][element % kPageElements] = writer;
}

std::optional<Side> Outcome::lastWriter(const std::string& buffer, std::uint64_t offset) const {
  const auto writers = writers_.find(buffer);
  if (writers == writers_.end())
    return std::nullopt;
  const std::uint64_t element = offset / writers->second.elementSize;
  const auto page = writers->second.pages.find(element / kPageElements);
  const std::uint64_t writer = page == writers->second.pages.end() ? 0 : page->second[element % kPageElements];
  if (writer == 0)
    return std::nullopt;
  const Store& store = stores_[writer / kWarpSize - 1];
  return Side{.trace = party_.name,
              .thread = Thread::of({.block = store.blockShape}, store.at, writer % kWarpSize),
              .at = *store.instruction,
              .step = store.step};
}

void Outcome::takeBuffer(const BufferDump& buffer) {
  if (buffer.first == 0) { // A later launch replaces what an earlier one left.
    filling_ = std::ranges::find(buffers_, buffer.name, &Contents::name) - buffers_.begin();
    buffers_.resize(std::max(buffers_.size(), filling_ + 1));
    buffers_[filling_] = {buffer.name, buffer.type};
  }
  Contents& contents = buffers_[filling_];
  const unsigned size = ir::bytesOf(contents.type);
  if (!buffer.undefined.values.empty()) {
    contents.undefined.resize(contents.bytes.size());
    appendElements(contents.undefined, buffer.undefined, size);
  }
  appendElements(contents.bytes, buffer.values, size);
}

void Outcome::takePrint(const Print& print) {
  const ThreadKey thread = keyOf(print.at, print.at.lanes);
  auto open = openLines_.extract(thread);
  const std::string text = (open ? std::move(open.mapped().first) : "") + print.printed();
  std::size_t start = 0;
  for (std::size_t end = text.find('\n'); end != std::string::npos; start = end + 1, end = text.find('\n', start))
    addLine(text.substr(start, end + 1 - start), print.at);
  if (start < text.size())
    openLines_[thread] = {text.substr(start), print.at};
}

void Outcome::addLine(std::string line, const Site& at) {
  PrintedLine& printed = lines_[std::move(line)];
  if (printed.count++ == 0)
    printed.first = party_.sideAt(Print{at});
}

} // namespace ptxi::trace

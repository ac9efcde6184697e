#pragma once

// The keys of every object in a trace, stated once for the writer and the reader.
//
// `io(key, value)` is a key that is always there. `io(key, value, present)` is written only if `present`, and when it
// is missing the reader gives `value` its default. schemas/trace.schema.json says the same to other programs.

#include "trace/event.h"

#include <concepts>

namespace ptxi::trace {

/// T, which is const when writing.
template <class Actual, class T>
concept Is = std::same_as<std::remove_const_t<Actual>, T>;

/// An integer that is written as a hex string of all its digits.
template <class T>
struct AsHex {
  T& value;
};
template <class T>
AsHex(T&) -> AsHex<T>;

void fields(auto& io, Is<Region> auto& region) {
  io("name", region.name);
  io("space", region.space);
  io("type", region.type);
  io("address", AsHex{region.address});
  io("size", region.size);
  io("line", region.line, region.line != 0);
  io("digest", AsHex{region.digest}, region.digest != 0);
}

void fields(auto& io, Is<Banks> auto& banks) {
  io("count", banks.count);
  io("bytes", banks.bytes);
}

void fields(auto& io, Is<Launch> auto& launch) {
  io("kernel", launch.kernel);
  io("arch", launch.arch);
  io("grid", launch.grid);
  io("block", launch.block);
  io("cluster", launch.cluster, launch.cluster != ir::Dim3{});
  io("file", launch.file, !launch.file.empty());
  io("memory", launch.memory, true);
  io("banks", launch.banks, launch.banks != Banks{});
}

void fields(auto& io, Is<Selection> auto& selection) {
  io("blocks", selection.blocks, !selection.blocks.empty());
  io("warps", selection.warps, !selection.warps.empty());
  io("lines", selection.lines, !selection.lines.empty());
  io("events", selection.events, !selection.events.empty());
}

void fields(auto& io, Is<Header> auto& header) {
  io("format", header.format);
  io("version", header.version);
  fields(io, header.launch);
  io("device", header.device, !header.device.empty());
  io("filter", header.filter, header.filter != Selection{});
}

void fields(auto& io, Is<Source::Origin> auto& origin) {
  io("file", origin.file);
  io("line", origin.line);
  io("lines", origin.lines);
}

void fields(auto& io, Is<Source> auto& source) {
  io("line", source.line);
  io("lines", source.lines);
  io("origin", source.origin, !source.origin.lines.empty());
}

/// For the events that always belong to some threads.
void siteFields(auto& io, Is<Site> auto& site) {
  io("block", site.block);
  io("warp", site.warp);
  io("line", site.line);
  io("lanes", AsHex{site.lanes});
}

void fields(auto& io, Is<Site> auto& site) {
  io("block", site.block, site.lanes != 0);
  io("warp", site.warp, site.lanes != 0);
  io("line", site.line, site.line != 0);
  io("lanes", AsHex{site.lanes}, site.lanes != 0);
}

void fields(auto& io, Is<Write> auto& write) {
  io("name", write.name);
  io("type", write.type, write.type != ir::Type::None);
  io("lanes", write.values);
  io("undefined", write.undefined, write.undefined.lanes != 0);
  io("unstable", write.unstable, write.unstable);
}

void fields(auto& io, Is<Access> auto& access) {
  io("kind", access.kind);
  io("space", access.space);
  io("size", access.size);
  io("addresses", access.addresses);
}

void fields(auto& io, Is<TensorCells> auto& cells) {
  io("kind", cells.kind);
  io("rank", cells.rank);
  io("quarter", cells.quarter);
  io("lanes", AsHex{cells.lanes});
  io("column", cells.column);
  io("columns", cells.columns);
}

void fields(auto& io, Is<Step> auto& step) {
  io("block", step.at.block);
  io("warp", step.at.warp);
  io("line", step.at.line);
  io("source", step.source, !step.source.empty());
  io("text", step.text);
  io("active", AsHex{step.at.lanes});
  io("executed", AsHex{step.executed});
  io("writes", step.writes);
  io("accesses", step.accesses);
  io("tensor_memory", step.tensorMemory, !step.tensorMemory.empty());
}

void fields(auto& io, Is<Split::Arm> auto& arm) {
  io("lanes", AsHex{arm.lanes});
  io("line", arm.line);
}

void fields(auto& io, Is<Split> auto& split) {
  siteFields(io, split.at);
  io("arms", split.arms);
  io("join", split.join, split.join != 0);
}

void fields(auto& io, Is<Join> auto& join) { siteFields(io, join.at); }
void fields(auto& io, Is<Return> auto& done) { siteFields(io, done.at); }
void fields(auto& io, Is<Exit> auto& exit) { siteFields(io, exit.at); }
void fields(auto& io, Is<Overflow> auto& overflow) { siteFields(io, overflow.at); }

void fields(auto& io, Is<Wait> auto& wait) {
  siteFields(io, wait.at);
  io("reason", wait.reason);
  io("source", wait.source, !wait.source.empty());
  io("barrier", wait.barrier, wait.missing != 0);
  io("for_lanes", AsHex{wait.forLanes}, wait.forLanes != 0);
  io("for_warps", wait.forWarps, !wait.forWarps.empty());
  io("missing", wait.missing, wait.missing != 0);
  io("condition", wait.condition, !wait.condition.empty());
}

void fields(auto& io, Is<Barrier> auto& barrier) {
  siteFields(io, barrier.at);
  io("action", barrier.action);
  io("id", barrier.id);
}

void fields(auto& io, Is<Call> auto& call) {
  siteFields(io, call.at);
  io("function", call.function);
}

void fields(auto& io, Is<Async> auto& async) {
  siteFields(io, async.at);
  io("action", async.action);
  io("id", async.id);
  io("operation", async.operation);
  io("accesses", async.accesses, !async.accesses.empty());
  io("mbarrier", AsHex{async.mbarrier}, async.mbarrier != 0);
  io("async_proxy", async.asyncProxy, async.asyncProxy);
}

void fields(auto& io, Is<Print> auto& print) {
  fields(io, print.at);
  io("text", print.text);
  io("bytes", print.bytes, !print.bytes.empty());
}

void fields(auto& io, Is<Finding::Note> auto& note) {
  io("message", note.message);
  io("line", note.line, note.line != 0);
  io("source", note.source, !note.source.empty());
}

void fields(auto& io, Is<Finding::Memory> auto& memory) {
  io("name", memory.name);
  io("space", memory.space);
  io("size", memory.size);
}

void fields(auto& io, Is<Finding> auto& finding) {
  fields(io, finding.at);
  io("kind", finding.kind);
  io("severity", finding.severity);
  io("message", finding.message);
  io("rule", finding.rule, !finding.rule.empty());
  io("source", finding.source, !finding.source.empty());
  io("other", finding.other, finding.other.line != 0);
  io("memory", finding.memory, finding.memory.space != ir::Space::Generic);
  io("offset", finding.offset, finding.other.lanes != 0);
  io("culprits", AsHex{finding.culprits}, finding.culprits != 0);
  io("notes", finding.notes, !finding.notes.empty());
}

void fields(auto& io, Is<BufferDump> auto& buffer) {
  io("name", buffer.name);
  io("type", buffer.type);
  io("count", buffer.count);
  io("first", buffer.first);
  io("values", buffer.values);
  io("undefined", buffer.undefined, !buffer.undefined.values.empty());
}

void fields(auto& io, Is<Choice> auto& choice) {
  fields(io, choice.at);
  io("step", choice.step);
  io("text", choice.text);
}

void fields(auto& io, Is<End> auto& end) {
  io("stopped", end.stopped, !end.stopped.empty());
  io("waits", end.waits, !end.waits.empty());
  io("choices", end.choices, !end.choices.empty());
}

} // namespace ptxi::trace

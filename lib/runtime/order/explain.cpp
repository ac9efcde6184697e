#include "runtime/order/explain.h"

#include "findings/rules/streams.h"
#include "machine/finding_facts.h"
#include "support/text.h"

namespace ptxi::runtime {
namespace {

std::string subjectOf(const Party& party) {
  const Operation& operation = *party.operation;
  return operation.stream.empty() ? operation.what : concat(operation.what, " in ", operation.stream);
}

std::string_view verbOf(const Party& party) {
  if (party.operation->lifetime)
    return party.operation->lifetime == Lifetime::Change::Free ? "frees" : "allocates";
  return party.kind.use == Use::Atomic ? "updates" : (isWrite(party.kind.use) ? "writes" : "reads");
}

std::string describeBytes(const Conflict& conflict) {
  const Address base = conflict.region != nullptr ? conflict.region->base : 0;
  const std::string_view some = conflict.bytes <= conflict.last - conflict.first ? "some of " : "";
  if (conflict.region == nullptr)
    return concat(counted(conflict.bytes, "byte"), " of the host's memory");
  return concat(some, "bytes ", conflict.first - base, " to ", conflict.last - base, " of ",
                conflict.region->describe());
}

std::optional<findings::CodePlace> instructionOf(const Party& party) {
  if (party.op == nullptr)
    return std::nullopt;
  const ir::Module& module = party.operation->module->module();
  return findings::CodePlace{module.source->locate(party.op->instruction().range),
                             machine::sourcesOf(module, *party.op)};
}

void noteIssue(findings::Finding& finding, const Party& party) {
  const Operation& operation = *party.operation;
  noteCall(finding, concat(operation.what, " was issued"), operation.site.get(), operation.kernel);
}

void noteOtherSide(findings::Finding& finding, const Party& party) {
  finding.other = instructionOf(party);
  if (finding.other)
    finding.notes.push_back({.location = finding.other->instruction,
                             .message = concat(party.operation->what, ' ', verbOf(party), " them here"),
                             .sources = finding.other->sources});
  noteIssue(finding, party);
  if (const Operation& operation = *party.operation; !finding.other && operation.site != nullptr)
    if (const Location call = operation.site->place(operation.kernel).location; call.line != 0)
      finding.other = {call, {call}};
}

const findings::Rule& ruleOf(const Conflict& conflict) {
  if (conflict.lacksWait)
    return findings::kStreamRules["missing-grid-dependency-wait"];
  if (conflict.earlier.operation->lifetime || conflict.later.operation->lifetime)
    return findings::kStreamRules["use-unordered-with-lifetime"];
  return findings::kStreamRules["unordered-commands"];
}

std::string cureOf(const Conflict& conflict) {
  const Operation& earlier = *conflict.earlier.operation;
  const Operation& later = *conflict.later.operation;
  if (conflict.lacksWait)
    return "this launch may begin early: call cudaGridDependencySynchronize() before the access";
  if (later.stream.empty())
    return "work that a kernel issues comes after what the kernel did before, and after earlier work in the same "
           "stream; cudaStreamTailLaunch comes after all of the kernel and its children";
  if (earlier.stream == later.stream)
    return concat("the graph needs a path from ", earlier.what, " to ", later.what);
  return concat("record an event in ", earlier.stream, " after ", earlier.what, ", and make ", later.stream,
                " wait for it with cudaStreamWaitEvent");
}

} // namespace

void noteCall(findings::Finding& finding, std::string_view what, const CallSite* site, std::string_view kernel) {
  const CallSite::Place place = site != nullptr ? site->place(kernel) : CallSite::Place();
  if (place.location.line != 0)
    finding.notes.push_back({place.location, concat(what, " here")});
  else if (!place.function.empty())
    finding.notes.push_back({{}, concat(what, " in ", quote(place.function), "; build with -g to see the line")});
}

void placeAtCall(findings::Finding& finding, const CallSite* site, std::string_view kernel) {
  if (site != nullptr)
    finding.location = site->place(kernel).location;
  if (finding.location.line != 0)
    finding.sources = {finding.location};
}

findings::Finding findingAtCall(const findings::Rule& rule, std::string message, const CallSite* site) {
  findings::Finding finding = findings::makeFinding(rule, std::move(message));
  placeAtCall(finding, site);
  if (finding.location.line == 0)
    noteCall(finding, "this is", site);
  return finding;
}

void attachMemory(findings::Finding& finding, const machine::Region& region) {
  finding.memory = {
      .space = region.space, .name = region.name, .size = region.allocatedSize, .allocatedAt = region.whereAllocated()};
}

findings::Finding explainConflict(const Conflict& conflict) {
  const Operation& later = *conflict.later.operation;
  findings::Finding finding =
      findings::makeFinding(ruleOf(conflict), concat(subjectOf(conflict.later), ' ', verbOf(conflict.later), ' ',
                                                     describeBytes(conflict), ", which ", subjectOf(conflict.earlier),
                                                     ' ', verbOf(conflict.earlier), ", and nothing orders the two"));
  finding.kernel = later.kernel;
  if (const std::optional<findings::CodePlace> place = instructionOf(conflict.later)) {
    finding.location = place->instruction;
    finding.sources = place->sources;
  } else {
    placeAtCall(finding, later.site.get(), later.kernel);
  }
  if (conflict.later.op != nullptr || finding.location.line == 0)
    noteIssue(finding, conflict.later);
  noteOtherSide(finding, conflict.earlier);
  finding.notes.push_back({{}, cureOf(conflict)});
  if (conflict.region != nullptr)
    attachMemory(finding, *conflict.region);
  return finding;
}

findings::Finding explainHostTouch(const HostTouch& touch, const machine::Region* region) {
  const Party& command = touch.command;
  const std::string where =
      region != nullptr ? concat("byte ", touch.address - region->base, " of ", region->describe()) : "memory";
  findings::Finding finding =
      findingAtCall(findings::kStreamRules["host-does-not-wait"],
                    concat("the host ", isWrite(command.kind.use) ? "uses " : "writes ", where, ", which ",
                           subjectOf(command), ' ', verbOf(command), ", without waiting for it"),
                    touch.site.get());
  noteOtherSide(finding, command);
  finding.notes.push_back({{}, concat("call cudaStreamSynchronize on ", command.operation->stream, " first")});
  if (region != nullptr)
    attachMemory(finding, *region);
  return finding;
}

} // namespace ptxi::runtime

#include "trace/diff/compare.h"

#include "support/text.h"
#include "trace/diff/comparer.h"
#include "trace/diff/history.h"
#include "trace/filter.h"

#include <llvm/ADT/ScopeExit.h>

#include <filesystem>

namespace ptxi::trace {
namespace {

/// Refuses a trace that lacks what the comparison is about, since it would be the same as anything.
void checkSuits(const Party& party, By by) {
  const auto refuse = [&](const std::string& why) {
    throw Error(Status::Invalid, concat("cannot compare by ", nameOf(by), ": ", why), {.file = party.name});
  };
  const auto require = [&](std::string_view kind) {
    if (!Filter({.events = party.header.filter.events}).keepsKind(kind))
      refuse(concat("the trace was filtered to leave out the '", kind, "' events"));
  };
  if (by == By::Step && party.header.fromGpu())
    refuse("a trace from a GPU has no order of steps; compare by thread or by result");
  if (by == By::Thread)
    require(Step::kName);
  if (by == By::Result)
    require(BufferDump::kName);
}

std::unique_ptr<Comparer> makeComparer(Reader& reference, Party other, const CompareOptions& options) {
  checkSuits({reference.name(), reference.header()}, options.by);
  checkSuits(other, options.by);
  switch (options.by) {
  case By::Step: return compareBySteps(reference, std::move(other), options);
  case By::Thread: return compareByThreads(reference, std::move(other), options);
  case By::Result: break;
  }
  return compareByResults(reference, std::move(other), options);
}

/// Finds the steps that led to the last writer of an element, which one pass could know only by keeping every step.
void addWritersHistory(Side& side, const std::string& path, unsigned context) {
  if (std::error_code ignored; !side.thread || side.step == 0 || !std::filesystem::is_regular_file(path, ignored))
    return;
  Reader reader(path);
  Launch launch = reader.header().launch;
  History history;
  for (std::uint64_t steps = 0; !reader.ended();) {
    const Event& event = reader.next();
    if (const auto* next = std::get_if<Launch>(&event)) {
      launch = *next;
      history = {};
    }
    const auto* step = std::get_if<Step>(&event);
    if (step && ++steps == side.step)
      break;
    if (step && step->at.block == side.thread->block && step->at.warp == side.thread->warp)
      history.add(*step);
  }
  history.explain(side, launch, context);
}

} // namespace

Comparison::Comparison(Reader& reference, std::string name, const CompareOptions& options)
    : reference_(reference), name_(std::move(name)), options_(options) {}

Comparison::~Comparison() = default;

void Comparison::write(const Event& event) {
  if (const auto* header = std::get_if<Header>(&event))
    comparer_ = makeComparer(reference_, {name_, *header}, options_);
  else if (!comparer_->differs())
    comparer_->take(event);
}

Verdict Comparison::finish() { return comparer_->finish(); }

Verdict compare(Reader& a, Reader& b, const CompareOptions& options) {
  // The second side sets the order, and only the interpreter's order puts causes before their effects.
  const bool swapped = b.header().fromGpu() && !a.header().fromGpu();
  Reader& leader = swapped ? a : b;
  Comparison comparison(swapped ? b : a, leader.name(), options);
  if (options.by == By::Step)
    a.follow(&b);
  const auto unfollow = llvm::make_scope_exit([&] { a.follow(nullptr); });
  leader.copyTo(comparison);
  Verdict verdict = comparison.finish();
  if (swapped && verdict.difference)
    std::swap(verdict.difference->sides[0], verdict.difference->sides[1]);
  return verdict;
}

Verdict compareFiles(const std::string& a, const std::string& b, const CompareOptions& options) {
  if (a == "-" && b == "-")
    throw Error(Status::Invalid, "only one of the traces can come from standard input");
  Reader first(a);
  Reader second(b);
  Verdict verdict = compare(first, second, options);
  if (verdict.difference && verdict.difference->kind == "buffer") {
    addWritersHistory(verdict.difference->sides[0], a, options.context);
    addWritersHistory(verdict.difference->sides[1], b, options.context);
  }
  return verdict;
}

} // namespace ptxi::trace

#pragma once

// What the three ways of comparing have in common.

#include "trace/diff/compare.h"

namespace ptxi::trace {

/// Orders warps as the grid does; with a mask of one lane in the last place, threads.
using ThreadKey = std::array<std::uint32_t, 5>;

inline ThreadKey keyOf(const Site& site, LaneMask lanes = 0) {
  return {site.block.z, site.block.y, site.block.x, site.warp, lanes};
}

/// One of the two traces.
struct Party {
  std::string name;
  Header header;
  Launch launch = header.launch; ///< The current one.

  /// The side of a difference at `event`, as `lane` saw it; as the first of its lanes, if that one is not there.
  Side sideAt(const Event& event, unsigned lane = 0) const;
  Side sideSaying(std::string text) const { return {.trace = name, .at = {.effects = std::move(text)}}; }
};

using Parties = std::array<Party, 2>;

inline bool involvesGpu(const Party& a, const Party& b) { return a.header.fromGpu() || b.header.fromGpu(); }

/// It reads the first trace itself, and is given the events of the second, up to the first difference.
class Comparer {
public:
  Comparer(Reader& reference, Party other, const CompareOptions& options);
  virtual ~Comparer() = default;

  virtual void take(const Event& event) = 0;

  bool differs() const { return verdict_.difference.has_value(); }
  Verdict finish();

protected:
  /// "96 steps"
  virtual std::string extent() const = 0;

  /// Makes them the current launches, unless they differ in shape.
  void beginLaunches(const Launch& a, const Launch& b);
  void reportEvents(std::string kind, std::string message, const Event& a, const Event& b, unsigned lane = 0);
  void noteIfStopped(const Party& party, const Event& event);

  Reader& reference_;
  Parties parties_;
  CompareOptions options_;
  Verdict verdict_;

private:
  void noteChangedVariables();
};

std::unique_ptr<Comparer> compareBySteps(Reader& reference, Party other, const CompareOptions& options);
std::unique_ptr<Comparer> compareByThreads(Reader& reference, Party other, const CompareOptions& options);
std::unique_ptr<Comparer> compareByResults(Reader& reference, Party other, const CompareOptions& options);

} // namespace ptxi::trace

#include "ptxi/options/compare_options.h"

#include "launch/data/values.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

namespace ptxi::cli {
namespace {

double parseFraction(const std::string& text) {
  double fraction = 0;
  if (text.empty() || !llvm::to_float(text, fraction) || !(fraction >= 0 && fraction < 1))
    throw Error(Status::Invalid, concat("expected a fraction from 0 to below 1, such as 1e-5, not ", quote(text)));
  return fraction;
}

} // namespace

void declareCompareOptions(OptionTable& options, trace::CompareOptions& target) {
  options.add({"by", "step|thread|result",
               "What must be the same: every step in order (the default), what each thread did, or the final buffers "
               "and printed lines",
               [&](const std::string& word) {
                 target.by = static_cast<trace::By>(launch::parseChoice(word, trace::kByNames));
               }});
  options.add({"ulps", "N", "Let floats be up to N representable numbers apart",
               [&](const std::string& text) { target.tolerance.ulps = launch::parseCount(text); }});
  options.add({"relative", "FRACTION", "Let floats differ by this fraction of the larger one",
               [&](const std::string& text) { target.tolerance.relative = parseFraction(text); }});
  options.add({"context", "N", "Explain a difference with the thread's last N steps (default 5)",
               [&](const std::string& text) { target.context = launch::parseCount(text, 0, 1000); }});
}

} // namespace ptxi::cli

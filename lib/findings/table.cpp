#include "findings/table.h"

#include "findings/rules/barriers.h"
#include "findings/rules/collectives.h"
#include "findings/rules/control.h"
#include "findings/rules/copies.h"
#include "findings/rules/mbarriers.h"
#include "findings/rules/memory.h"
#include "findings/rules/printf.h"
#include "findings/rules/races.h"
#include "findings/rules/streams.h"
#include "findings/rules/tensor_memory.h"
#include "findings/rules/textures.h"

namespace ptxi::findings {
namespace {

template <std::size_t Size>
constexpr TopicView viewOf(const Topic<Size>& topic) {
  return {topic.title(), topic.rules()};
}

// clang-format off
constexpr TopicView kTopics[] = {
    viewOf(kMemoryRules),
    viewOf(kRaceRules),
    viewOf(kStreamRules),
    viewOf(kControlRules),
    viewOf(kCollectiveRules),
    viewOf(kBarrierRules),
    viewOf(kMbarrierRules),
    viewOf(kCopyRules),
    viewOf(kTextureRules),
    viewOf(kPrintfRules),
    viewOf(kTensorMemoryRules),
};
// clang-format on

} // namespace

std::span<const TopicView> allTopics() { return kTopics; }

std::vector<const Rule*> allRules() {
  std::vector<const Rule*> rules;
  for (const TopicView& topic : kTopics)
    for (const Rule& rule : topic.rules)
      rules.push_back(&rule);
  return rules;
}

const Rule* ruleNamed(std::string_view id) {
  for (const Rule* rule : allRules())
    if (rule->id == id)
      return rule;
  return nullptr;
}

} // namespace ptxi::findings

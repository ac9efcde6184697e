#include "native/allocate.h"

#include "native/order.h"

#include <optional>

namespace ptxi::native {
namespace {

constexpr std::uint32_t kNever = 0xffffffff;
constexpr std::uint8_t kNoRegister = 0xff;

/// One pass through the nodes. When registers run out, the value whose next use is furthest away gives up its own.
class Allocator {
public:
  Allocator(const Graph& graph, const std::vector<bool>& wanted)
      : graph_(graph), nodes_(graph.nodes()), wanted_(wanted), states_(nodes_.size()),
        vectors_(graph.hasAvx512() ? kAvx512Vectors : kAvx2Vectors) {}

  Steps run(const Order& order) {
    for (Value value = 1; value < nodes_.size(); ++value)
      states_[value].varies =
          loadsVaryingRow(nodes_[value]) ||
          std::ranges::any_of(nodes_[value].arguments, [&](Value argument) { return states_[argument].varies; });
    findUses(order);
    for (const Value value : order)
      if (!isLeaf(nodes_[value].opcode) && isNeeded(value))
        evaluate(value);
    return std::move(result_);
  }

  /// How many values had to give up their registers.
  std::size_t evictions() const { return evictions_; }

private:
  struct State {
    std::uint32_t nextUse = kNever;
    /// The uses that follow this node's own of each argument.
    std::array<std::uint32_t, 3> laterUses{};
    std::uint8_t holder = kNoRegister;
    /// It depends on a row that differs between lanes, and so serves one part of the warp only.
    bool varies = false;
    /// A Place in memory that has the value.
    std::optional<std::uint64_t> home;
  };

  bool isNeeded(Value value) const {
    return givesNothing(nodes_[value].opcode) ? wanted_[value] : states_[value].nextUse != kNever;
  }
  bool isMask(Value value) const { return graph_.hasAvx512() && givesMask(nodes_[value].opcode); }
  std::span<Value> registersFor(Value value) { return isMask(value) ? std::span<Value>(masks_) : vectors_; }

  void findUses(const Order& order) {
    for (auto time = static_cast<std::uint32_t>(order.size()); time-- != 0;) {
      const Value value = order[time];
      if (!isNeeded(value))
        continue;
      const Node& node = nodes_[value];
      for (std::size_t i = 0; i < node.arguments.size(); ++i)
        states_[value].laterUses[i] = states_[node.arguments[i]].nextUse;
      for (const Value argument : node.arguments)
        states_[argument].nextUse = time;
    }
    for (const Value value : order)
      if (nodes_[value].opcode == Opcode::Load && isNeeded(value))
        settle(value, nodes_[value].immediate);
  }

  void settle(Value value, std::uint64_t place) {
    states_[value].home = place;
    tenants_[place] = value;
  }

  void release(Value value) {
    if (const std::uint8_t holder = std::exchange(states_[value].holder, kNoRegister); holder != kNoRegister)
      registersFor(value)[holder] = 0;
  }

  bool canBeRemade(Value value) const {
    return states_[value].home || (isLeaf(nodes_[value].opcode) && nodes_[value].opcode != Opcode::Load);
  }

  void evict(Value value) {
    State& state = states_[value];
    ++evictions_;
    if (!canBeRemade(value)) {
      state.home = machine::packFlags(Place{.area = Place::kStack, .offset = result_.stackBytes});
      result_.stackBytes += graph_.vectorBytes();
      result_.steps.push_back(
          {isMask(value) ? Opcode::SpillMask : Opcode::Spill, false, 0, {state.holder}, *state.home});
    }
    release(value);
  }

  std::uint8_t claim(Value value) {
    // The first mask register cannot mask.
    const std::span<Value> registers = registersFor(value);
    const auto first = registers.begin() + (isMask(value) ? 1 : 0);
    auto chosen = std::find(first, registers.end(), 0);
    if (chosen == registers.end()) {
      chosen = std::max_element(first, registers.end(),
                                [&](Value a, Value b) { return states_[a].nextUse < states_[b].nextUse; });
      evict(*chosen);
    }
    *chosen = value;
    return states_[value].holder = chosen - registers.begin();
  }

  std::uint8_t fetch(Value value) {
    const State& state = states_[value];
    if (state.holder != kNoRegister)
      return state.holder;
    const Opcode reload = isMask(value) ? Opcode::LoadMask : Opcode::Load;
    const std::uint8_t holder = claim(value);
    result_.steps.push_back(
        {state.home ? reload : nodes_[value].opcode, false, holder, {}, state.home.value_or(nodes_[value].immediate)});
    return holder;
  }

  /// A store is about to overwrite the place.
  void vacate(std::uint64_t place) {
    if (const Value tenant = tenants_.lookup(place); tenant != 0 && states_[tenant].nextUse != kNever) {
      fetch(tenant);
      states_[tenant].home.reset();
    }
    tenants_.erase(place);
  }

  void evaluate(Value value) {
    const Node& node = nodes_[value];
    const std::array<std::uint32_t, 3>& laterUses = states_[value].laterUses;
    if (storesVector(node.opcode))
      vacate(node.immediate);
    // The arguments are needed sooner than any other value, so that none loses its register to the next.
    Step step{node.opcode, node.wide, 0, {}, node.immediate};
    const std::size_t count = std::ranges::find(node.arguments, 0) - node.arguments.begin();
    for (std::size_t i = 0; i < count; ++i)
      step.arguments[i] = fetch(node.arguments[i]);
    if (overwritesFirst(node.opcode) && laterUses[0] != kNever) {
      step.result = claim(value);
      result_.steps.push_back({Opcode::Move, false, step.result, {step.arguments[0]}});
    }
    for (std::size_t i = 0; i < count; ++i)
      if ((states_[node.arguments[i]].nextUse = laterUses[i]) == kNever)
        release(node.arguments[i]);
    if (overwritesFirst(node.opcode) && laterUses[0] == kNever)
      vectors_[step.result = states_[value].holder = step.arguments[0]] = value;
    else if (!overwritesFirst(node.opcode) && !givesNothing(node.opcode))
      step.result = claim(value);
    result_.steps.push_back(step);
    // The row lacks the inactive lanes, which another part of the warp might need.
    if (storesVector(node.opcode) && !canBeRemade(node.arguments[0]) && states_[node.arguments[0]].varies)
      settle(node.arguments[0], node.immediate);
  }

  const Graph& graph_;
  std::span<const Node> nodes_;
  const std::vector<bool>& wanted_;
  std::vector<State> states_;
  /// What each register holds.
  std::vector<Value> vectors_;
  std::array<Value, 8> masks_{};
  /// Whose home each place in a bank is.
  llvm::DenseMap<std::uint64_t, Value> tenants_;
  std::size_t evictions_ = 0;
  Steps result_;
};

} // namespace

Steps allocateRegisters(const Graph& graph, const std::vector<bool>& wanted) {
  constexpr std::size_t kStepsForEachEviction = 16;
  Allocator first(graph, wanted);
  Steps byOps = first.run(orderByOps(graph));
  if (first.evictions() * kStepsForEachEviction <= byOps.steps.size())
    return byOps;
  Steps byVectors = Allocator(graph, wanted).run(orderByVectors(graph));
  return byVectors.steps.size() < byOps.steps.size() ? std::move(byVectors) : std::move(byOps);
}

} // namespace ptxi::native

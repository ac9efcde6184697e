// The rows of loads, stores and cache hints.
#include "findings/rules/memory.h"
#include "isa/memory/discard.h"
#include "isa/memory/load_store.h"
#include "isa/memory/memory_order.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"
#include "machine/grid.h"
#include "machine/memory/footprint.h"
#include "machine/report.h"
#include "machine/teamwork.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

using machine::Access;

void awaitTurn(const Warp& warp, const Op& op) {
  if (warp.worker->teamwork != nullptr)
    warp.worker->teamwork->awaitTurn(op);
}

const Op* storeStrong(Warp& warp, const Op& op, LaneMask lanes) {
  awaitTurn(warp, op);
  return op.data<Handler>()(warp, op, lanes);
}

/// A load that is meant to see other threads' stores, and so may be a loop's way of waiting for them.
const Op* loadStrong(Warp& warp, const Op& op, LaneMask lanes) {
  const std::uint64_t address = warp.read(op.src[0], lowestLane(lanes)) + op.offset;
  awaitTurn(warp, op);
  op.data<Handler>()(warp, op, lanes);
  std::uint64_t seen = address;
  for (const unsigned lane : Lanes(lanes))
    seen = seen * 31 + warp.read(op.dst[0], lane);
  warp.notePoll(seen);
  return op.next();
}

Semantics accessSemantics(const Instruction& instruction, machine::AccessKind kind, Handler handler) {
  const machine::Order order = orderOf(instruction, machine::Order::Weak);
  const Access access{.size = ir::bytesOf(instruction.type()) * instruction.vectorLength(),
                      .kind = kind,
                      .space = instruction.space(),
                      .order = order,
                      .scope = scopeOf(instruction, machine::Scope::System)};
  return {.handler = handler,
          .flags = machine::packFlags(access),
          .flow = Flow::Custom,
          .ordersBlocks = order != machine::Order::Weak && !machine::hasShortAddresses(access.space)};
}

Semantics selectLoad(const Instruction& instruction) {
  Semantics semantics = accessSemantics(instruction, machine::AccessKind::Load, loadHandler(instruction));
  semantics.pure = instruction.space() == ir::Space::Param;
  if (orderOf(instruction, machine::Order::Weak) == machine::Order::Weak)
    semantics.refine = refineLoad;
  else
    semantics.data = std::make_shared<Handler>(std::exchange(semantics.handler, loadStrong));
  return semantics;
}

const Op* loadUniform(Warp& warp, const Op& op, LaneMask lanes) {
  LaneMask strays = 0;
  for (const unsigned lane : Lanes(lanes))
    strays |= warp.read(op.src[0], lane) != warp.read(op.src[0], lowestLane(lanes)) ? laneBit(lane) : 0;
  if (strays != 0)
    machine::report(
        warp, {findings::kMemoryRules["uniform-load-differs"], op, strays}, [&](findings::Finding& finding) {
          finding.message =
              concat("ldu has another address in ", describeLanes(strays), " than in lane ", lowestLane(lanes));
          finding.notes = {machine::remark("use ld.global.nc where the lanes read different places")};
        });
  return op.data<Handler>()(warp, op, lanes);
}

Semantics selectUniformLoad(const Instruction& instruction) {
  Semantics semantics = accessSemantics(instruction, machine::AccessKind::Load, loadUniform);
  semantics.data = std::make_shared<Handler>(loadHandler(instruction));
  return semantics;
}

Semantics selectStore(const Instruction& instruction) {
  Semantics semantics = accessSemantics(instruction, machine::AccessKind::Store, storeHandler(instruction));
  if (semantics.ordersBlocks)
    semantics.data = std::make_shared<Handler>(std::exchange(semantics.handler, storeStrong));
  else
    semantics.refine = refineStore;
  return semantics;
}

/// It reads nothing, but the byte that it names must exist.
Semantics selectValidPrefetch(const Instruction& /*instruction*/) {
  const Handler handler = [](Warp& warp, const Op& op, LaneMask lanes) {
    const Access access = {1, machine::AccessKind::Load, ir::Space::Global};
    forEachFootprint(warp, op, access, addressesOf(warp, {&op, warp, lanes}, op.src[0], op.offset, access.space), lanes,
                     [](const machine::Footprint& /*footprint*/) {});
    return op.next();
  };
  return {.handler = handler, .flow = Flow::Custom};
}

/// A policy is opaque, and nothing here looks into it.
Semantics selectPolicy(const Instruction& /*instruction*/) {
  return {.handler = [](Warp& warp, const Op& op, LaneMask lanes) {
    warp.fill(op.dst[0], lanes, 0);
    return op.next();
  }};
}

std::string checkModifiers(const Instruction& instruction) {
  if (instruction.has("proxy::readonly") && instruction.has("nc") && !instruction.has("global"))
    return ".nc needs .global";
  if (instruction.has("mmio") && instruction.vectorLength() > 1)
    return "an .mmio access cannot be a vector";
  if (instruction.opcode() == "ldu" && instruction.has("v8"))
    return "ldu loads at most four elements";
  const bool hasCacheOperator = instruction.choice({"ca", "cg", "cs", "lu", "cv", "wb", "wt"}) < 7;
  for (const std::string& modifier : instruction.mnemonic->modifiers)
    if (hasCacheOperator && modifier.starts_with("L1::"))
      return concat('.', modifier, " cannot be combined with a cache operator");
  return checkCacheHints(instruction, 2);
}

std::string checkAccess(const Instruction& instruction) {
  if (ir::bitsOf(instruction.type()) * instruction.vectorLength() > 128)
    return "a vector of more than 128 bits needs sm_100 and global memory, and is .v8 of 32 bits or .v4 of 64";
  return checkModifiers(instruction);
}

std::string checkPolicyFraction(const Instruction& instruction) {
  const ir::Operand& operand = instruction.operands[1];
  const auto fraction = std::bit_cast<float>(static_cast<std::uint32_t>(operand.value));
  const bool fits = !operand.is(ir::Operand::Kind::Immediate) || (fraction > 0 && fraction <= 1);
  return fits ? "" : "the fraction must be above 0 and at most 1";
}

std::string checkPolicyRange(const Instruction& instruction) {
  const ir::Operand &first = instruction.operands[2], &total = instruction.operands[3];
  const bool known = first.is(ir::Operand::Kind::Immediate) && total.is(ir::Operand::Kind::Immediate);
  return known && first.value > total.value ? "the primary size must be at most the total size" : "";
}

constexpr Effects kLoads = {ValueFlow::Loaded, {Role::Value, reads(Role::Data)}};
constexpr Effects kLoadsReadOnly = {.flow = kLoads.flow, .operands = kLoads.operands, .nonCoherent = true};
constexpr Effects kStores = {.operands = {writes(Role::Data), Role::Sent}};
constexpr Effects kHints = {.operands = {Role::Data}};
constexpr Effects kHintsAtMap = {.operands = {Role::TensorMap}};

#define PTXI_DATA "?v2|v4|v8 .b8|b16|b32|b64|b128@83/70|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"
#define PTXI_SHARED "shared|shared::cta@78/30|shared::cluster@78/90"
#define PTXI_SCOPE ".cta|cluster@78/90|gpu|sys"
#define PTXI_EVICTION                                                                                                  \
  "?L1::evict_normal@74/70|L1::evict_unchanged@74/70|L1::evict_first@74/70|L1::evict_last@74/70|L1::no_allocate@74/"   \
  "70 "                                                                                                                \
  "?L2::cache_hint@74/80"
#define PTXI_PREFETCH "?L2::64B@74/75|L2::128B@74/75|L2::256B@74/80"
#define PTXI_256_BITS(syntax, operands, effects, select)                                                               \
  {syntax " ?L2::evict_normal|L2::evict_first|L2::evict_last .v8 .b32|u32|s32|f32",                                    \
   operands,                                                                                                           \
   since(88, 100),                                                                                                     \
   effects,                                                                                                            \
   select,                                                                                                             \
   checkModifiers},                                                                                                    \
  {                                                                                                                    \
    syntax " ?L2::evict_normal|L2::evict_first|L2::evict_last .v4 .b64|u64|s64|f64", operands, since(88, 100),         \
        effects, select, checkModifiers                                                                                \
  }

} // namespace

std::span<const Form> memoryForms() {
  constexpr std::string_view kLoad = "d~_{v}, [a], cache:b64?";
  constexpr std::string_view kStore = "[a], b~{v}, cache:b64?";
  constexpr std::string_view kWideStore = "[a], b~_{v}, cache:b64?";
  static constexpr Form kForms[] = {
      {"ld ?weak@60/70 ?const|global|local|param|param::entry@83/10|param::func@83/10|" PTXI_SHARED
       " ?ca|cg|cs|lu|cv " PTXI_EVICTION " " PTXI_PREFETCH " " PTXI_DATA,
       kLoad, kAlways, kLoads, selectLoad, checkAccess},
      {"ld .global .nc ?ca|cg|cs " PTXI_EVICTION " " PTXI_PREFETCH " " PTXI_DATA, kLoad, since(31, 32), kLoadsReadOnly,
       selectLoad, checkAccess},
      {"ld .volatile ?global|local@91/10|" PTXI_SHARED " " PTXI_PREFETCH " " PTXI_DATA, kLoad, since(11, 10), kLoads,
       selectLoad, checkAccess},
      {"ld .relaxed|acquire " PTXI_SCOPE " ?global|" PTXI_SHARED " " PTXI_EVICTION " " PTXI_PREFETCH " " PTXI_DATA,
       kLoad, since(60, 70), kLoads, selectLoad, checkAccess},
      {"ld .mmio .relaxed|acquire@93/75 .sys ?global " PTXI_DATA, kLoad, since(82, 70), kLoads, selectLoad,
       checkAccess},
      {"ld .proxy::readonly ?global ?nc ?v2|v4|v8 .b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64", "d~_{v}, [a]",
       since(94, 90), kLoadsReadOnly, selectLoad, checkAccess},
      {"ldu ?global " PTXI_DATA, "d~_{v}, [a]", since(20, 10), kLoadsReadOnly, selectUniformLoad, checkAccess},

      {"st ?weak@60/70 ?global|local|param|param::func@83/10|" PTXI_SHARED " ?wb|cg|cs|wt " PTXI_EVICTION " " PTXI_DATA,
       kStore, kAlways, kStores, selectStore, checkAccess},
      {"st .volatile ?global|local@91/10|" PTXI_SHARED " " PTXI_DATA, kStore, since(11, 10), kStores, selectStore,
       checkAccess},
      {"st .relaxed|release " PTXI_SCOPE " ?global|" PTXI_SHARED " " PTXI_EVICTION " " PTXI_DATA, kStore, since(60, 70),
       kStores, selectStore, checkAccess},
      {"st .mmio .relaxed|release@93/75 .sys ?global " PTXI_DATA, kStore, since(82, 70), kStores, selectStore,
       checkAccess},

      PTXI_256_BITS("ld ?weak ?global ?ca|cg|cs|lu|cv " PTXI_EVICTION " " PTXI_PREFETCH, kLoad, kLoads, selectLoad),
      PTXI_256_BITS("ld .global .nc ?ca|cg|cs " PTXI_EVICTION " " PTXI_PREFETCH, kLoad, kLoadsReadOnly, selectLoad),
      PTXI_256_BITS("ld .volatile ?global " PTXI_PREFETCH, kLoad, kLoads, selectLoad),
      PTXI_256_BITS("ld .relaxed|acquire " PTXI_SCOPE " ?global " PTXI_EVICTION " " PTXI_PREFETCH, kLoad, kLoads,
                    selectLoad),
      PTXI_256_BITS("st ?weak ?global ?wb|cg|cs|wt " PTXI_EVICTION, kWideStore, kStores, selectStore),
      PTXI_256_BITS("st .volatile ?global", kWideStore, kStores, selectStore),
      PTXI_256_BITS("st .relaxed|release " PTXI_SCOPE " ?global " PTXI_EVICTION, kWideStore, kStores, selectStore),
      // Nothing can wait for this store, so it may as well be done at once.
      {"st.async ?mmio .release .gpu|sys ?global .b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64", "[a], b",
       since(87, 100), kStores, selectStore},

      {"prefetch ?global|local .L1|L2", "[a]", since(20, 20), kHints, withoutEffect},
      {"prefetch ?global .L2::evict_last|L2::evict_normal", "[a]", since(74, 80), kHints, withoutEffect},
      {"prefetch ?global .L1::32B .valid_addr", "[a]", since(94, 90), kHints, selectValidPrefetch},
      {"prefetch ?const|param .tensormap", "[a]", since(80, 90), kHintsAtMap, withoutEffect},
      {"prefetchu .L1", "[a]", since(20, 20), kHints, withoutEffect},
      {"applypriority ?global .L2::evict_normal", "[a], size:u32##128..128", since(74, 80), kHints, withoutEffect},
      {"discard ?global .L2",
       "[a], size:u32##128..128",
       since(74, 80),
       {.operands = {writes(Role::Data)}},
       selectDiscard},
      {"createpolicy.fractional .L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged "
       "?L2::evict_first|L2::evict_unchanged .b64",
       "d, fraction:f32?", since(74, 80), kMakesToken, selectPolicy, checkPolicyFraction},
      {"createpolicy.range ?global .L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged "
       "?L2::evict_first|L2::evict_unchanged .b64",
       "d, [a], first:u32, total:u32", since(74, 80), kMakesToken.with(1, Role::Data), selectPolicy, checkPolicyRange},
      {"createpolicy.cvt .L2 .b64", "d, a", since(74, 80), kMakesToken, selectPolicy},
  };
  return kForms;
}

#undef PTXI_256_BITS
#undef PTXI_DATA
#undef PTXI_SHARED
#undef PTXI_SCOPE
#undef PTXI_EVICTION
#undef PTXI_PREFETCH

} // namespace ptxi::isa

#include "isa/control/call.h"

#include "findings/rules/control.h"
#include "isa/control/device_runtime.h"
#include "isa/table/wide.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "machine/warp/control.h"
#include "machine/warp/definedness.h"
#include "support/text.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace ptxi::isa {
namespace {

using OperandKind = ir::Operand::Kind;

/// Where one argument, parameter or result lives: in a .param variable, or else in a row.
struct Holder {
  machine::Rows rows;
  const machine::LocalVariable* variable = nullptr;
  Slot slot;

  std::uint8_t* bytesOf(unsigned lane) const { return rows.frame->locals.bytes.data() + variable->storageOf(lane); }
  std::uint8_t* definedOf(unsigned lane) const { return rows.frame->locals.defined.data() + variable->storageOf(lane); }
  std::size_t scalarBytes() const { return std::min<std::size_t>(variable->region.size, sizeof(std::uint64_t)); }
};
using Holders = llvm::SmallVector<Holder, 8>;

struct PassedValue {
  std::uint64_t bits = 0;
  machine::Undefined undefined;
};

/// On the caller's side, where `slots` are those of the call for these operands.
Holders callerHolders(const machine::Rows& rows, const ir::Operand& list, std::span<const Slot> slots) {
  Holders holders;
  const Slot* slot = slots.data();
  for (const ir::Operand& operand : list.elements) {
    if (operand.is(OperandKind::Variable)) {
      holders.push_back({rows, &rows.frame->routine->local(operand.index)});
      continue;
    }
    const std::size_t count = ir::bitsOf(operand.type) == 128 ? 2 : std::max<std::size_t>(operand.elements.size(), 1);
    for (std::size_t i = 0; i < count; ++i)
      holders.push_back({rows, nullptr, *slot++});
  }
  return holders;
}

void addCalleeHolders(const machine::Rows& rows, std::span<const ir::Operand> operands, Holders& holders) {
  const machine::Routine& routine = *rows.frame->routine;
  for (const ir::Operand& operand : operands) {
    if (operand.is(OperandKind::Variable)) {
      holders.push_back({rows, &routine.local(operand.index)});
    } else if (operand.is(OperandKind::Register)) {
      holders.push_back({rows, nullptr, routine.registers[operand.index]});
      if (routine.function->registers[operand.index].type == ir::Type::B128)
        holders.push_back({rows, nullptr, highHalf(routine.registers[operand.index])});
    } else {
      addCalleeHolders(rows, operand.elements, holders);
    }
  }
}

Holders calleeHolders(const machine::Rows& rows, std::span<const ir::Operand> operands) {
  Holders holders;
  addCalleeHolders(rows, operands, holders);
  return holders;
}

PassedValue readHolder(const Warp& warp, const Op& op, const Holder& holder, unsigned lane) {
  if (holder.variable == nullptr)
    return {holder.rows.read(holder.slot, lane), undefinedIn(*holder.rows.frame, holder.slot, lane, &op)};
  PassedValue value;
  std::memcpy(&value.bits, holder.bytesOf(lane), holder.scalarBytes());
  if (!warp.tracksDefinedness)
    return value;
  std::uint64_t defined = ~std::uint64_t{0};
  std::memcpy(&defined, holder.definedOf(lane), holder.scalarBytes());
  const auto stored = warp.block->storedOrigins.find(holder.bytesOf(lane));
  value.undefined = {~defined, {.kind = machine::Origin::Kind::Memory, .op = &op, .region = &holder.variable->region}};
  if (stored != warp.block->storedOrigins.end())
    value.undefined.origin = stored->second;
  return value;
}

void writeHolder(Warp& warp, const Holder& holder, unsigned lane, const PassedValue& value) {
  if (holder.variable == nullptr) {
    holder.rows.write(holder.slot, lane, value.bits);
    setUndefined(*holder.rows.frame, holder.slot, lane, value.undefined);
    return;
  }
  std::memcpy(holder.bytesOf(lane), &value.bits, holder.scalarBytes());
  if (!warp.tracksDefinedness)
    return;
  const std::uint64_t defined = ~value.undefined.bits;
  std::memcpy(holder.definedOf(lane), &defined, holder.scalarBytes());
  if (value.undefined)
    warp.block->storedOrigins[holder.bytesOf(lane)] = value.undefined.origin;
}

/// Copies `size` bytes of each lane's copy of a variable. Most are one word or double word, and so are like a row.
void copyLanes(const std::uint8_t* from, std::size_t fromStride, std::uint8_t* to, std::size_t toStride,
               LaneMask lanes) {
  const auto asRow = [&]<class Word>(Word) {
    machine::assign(reinterpret_cast<Word*>(to), reinterpret_cast<const Word*>(from), lanes);
  };
  if (fromStride == toStride && toStride == sizeof(std::uint32_t))
    return asRow(std::uint32_t{});
  if (fromStride == toStride && toStride == sizeof(std::uint64_t))
    return asRow(std::uint64_t{});
  if (fromStride == toStride && lanes == kAllLanes)
    return static_cast<void>(std::memcpy(to, from, kWarpSize * toStride));
  for (const unsigned lane : Lanes(lanes))
    std::memcpy(to + lane * toStride, from + lane * fromStride, std::min(fromStride, toStride));
}

[[gnu::noinline]] void copyOrigins(machine::Block& block, const Holder& from, const Holder& to, LaneMask lanes) {
  const std::size_t size = std::min(from.variable->region.size, to.variable->region.size);
  auto& origins = block.storedOrigins;
  for (const unsigned lane : Lanes(lanes)) {
    const std::uint8_t* first = from.bytesOf(lane);
    for (auto each = origins.lower_bound(first); each != origins.end() && std::less()(each->first, first + size);
         ++each)
      origins[to.bytesOf(lane) + (each->first - first)] = each->second;
  }
}

void copyVariable(Warp& warp, machine::Frame& source, const machine::LocalVariable& from, machine::Frame& target,
                  const machine::LocalVariable& to, LaneMask lanes) {
  const auto copy = [&](const machine::RowStorage& held, machine::RowStorage& given) {
    copyLanes(held.data() + from.storage, from.region.size, given.data() + to.storage, to.region.size, lanes);
  };
  copy(source.locals.bytes, target.locals.bytes);
  if (!warp.tracksDefinedness)
    return;
  copy(source.locals.defined, target.locals.defined);
  if (!warp.block->storedOrigins.empty()) [[unlikely]]
    copyOrigins(*warp.block, {{.frame = &source}, &from}, {{.frame = &target}, &to}, lanes);
}

bool areVariables(std::span<const ir::Operand> operands) {
  return std::ranges::all_of(operands, [](const ir::Operand& operand) { return operand.is(OperandKind::Variable); });
}

/// A shortcut for `pass`, between two lists that `areVariables`.
void passVariables(Warp& warp, machine::Frame& source, std::span<const ir::Operand> from, machine::Frame& target,
                   std::span<const ir::Operand> to, LaneMask lanes) {
  const machine::Routine& routine = *source.routine;
  for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i)
    copyVariable(warp, source, routine.local(from[i].index), target, target.routine->local(to[i].index), lanes);
}

void pass(Warp& warp, const Op& op, const Holders& from, const Holders& to, LaneMask lanes) {
  for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    if (from[i].variable != nullptr && to[i].variable != nullptr)
      copyVariable(warp, *from[i].rows.frame, *from[i].variable, *to[i].rows.frame, *to[i].variable, lanes);
    else
      for (const unsigned lane : Lanes(lanes))
        writeHolder(warp, to[i], lane, readHolder(warp, op, from[i], lane));
  }
}

bool isIndirect(const Op& call) { return !call.instruction().operands[1].is(OperandKind::Function); }

Holders argumentsOf(const Warp& warp, const Op& call) {
  return callerHolders(warp, call.instruction().operands[2], call.sources().subspan(isIndirect(call) ? 1 : 0));
}

void callRuntime(Warp& warp, const Op& op, LaneMask lanes, const RuntimeFunction& function) {
  const Holders arguments = argumentsOf(warp, op);
  const Holders results = callerHolders(warp, op.instruction().operands[0], op.destinations());
  for (const unsigned lane : Lanes(lanes)) {
    RuntimeCall call{warp, op, lane};
    for (std::size_t i = 0; i < std::min(arguments.size(), call.arguments.size()); ++i) {
      const PassedValue value = readHolder(warp, op, arguments[i], lane);
      if (value.undefined)
        reportUse(warp, op, laneBit(lane), value.undefined.origin, concat("as an argument of ", function.name));
      call.arguments[i] = value.bits;
      if (arguments[i].variable != nullptr && arguments[i].variable->region.size == sizeof(ir::Dim3))
        std::memcpy(&call.depths[i], arguments[i].bytesOf(lane) + sizeof(value.bits), sizeof(call.depths[i]));
    }
    const std::uint64_t result = function.run(call);
    if (!results.empty())
      writeHolder(warp, results.front(), lane, {result});
  }
}

/// The function that a lane's pointer names, which must be one that the call could reach.
std::uint32_t calleeAt(Warp& warp, const Op& op, machine::Address address, LaneMask lanes) {
  const machine::Kernel& kernel = *warp.grid->kernel;
  const std::uint64_t index = (address - machine::kFunctionBase) / machine::kFunctionStride;
  const bool exists = index < kernel.routines.size() && machine::addressOfFunction(index) == address &&
                      kernel.routines[index] && !kernel.routines[index]->function->isKernel;
  if (exists && kernel.module->functions[index].parameters.size() == op.instruction().operands[2].elements.size())
    return index;
  fault(warp, {findings::kControlRules["bad-indirect-call"], op, lanes}, [&](findings::Finding& finding) {
    finding.message =
        exists ? concat("the call's arguments are not those of ", quote(demangle(kernel.module->functions[index].name)))
               : concat("the call goes to ", hex(address), ", which is not the address of a function");
  });
}

/// Begins a call by `lanes`, and says where they go.
machine::Path enterFunction(Warp& warp, const Op& op, LaneMask lanes, std::uint32_t callee) {
  const machine::Routine& routine = *warp.grid->kernel->routines[callee];
  if (!routine.function->hasBody) {
    callRuntime(warp, op, lanes, *runtimeFunctionNamed(routine.function->name));
    return {lanes, op.next(), warp.frame};
  }
  machine::Frame& frame = openCalledFrame(warp, routine, lanes, op);
  pass(warp, op, argumentsOf(warp, op), calleeHolders(warp.rowsOf(frame), routine.function->parameters), lanes);
  warp.grid->notifyOfStep(&machine::Observer::onCall, warp, op, lanes, *routine.function);
  return {lanes, routine.ops.data(), &frame};
}

[[gnu::noinline]] const Op* returnToCaller(Warp& warp, const Op& op, LaneMask lanes) {
  const machine::Frame& frame = *warp.frame;
  machine::awaitRegisters(warp);
  if (const Op& call = *frame.call; !frame.routine->function->results.empty())
    pass(warp, op, calleeHolders(warp, frame.routine->function->results),
         callerHolders(warp.rowsOf(*frame.caller), call.instruction().operands[0], call.destinations()), lanes);
  return machine::leaveFrame(warp, op, lanes);
}

[[gnu::noinline]] const Op* callFunction(Warp& warp, const Op& op, LaneMask lanes) {
  llvm::SmallVector<machine::Path, 4> paths;
  LaneMask staying = warp.active & ~lanes;
  const auto enter = [&](LaneMask these, std::uint32_t callee) {
    if (const machine::Path path = enterFunction(warp, op, these, callee); path.frame != warp.frame)
      paths.push_back(path);
    else
      staying |= these;
  };
  if (isIndirect(op)) {
    requireDefined(warp, op, lanes, op.src[0], "as a function's address");
    while (lanes != 0) {
      const machine::Address address = warp.read(op.src[0], lowestLane(lanes));
      LaneMask these = 0;
      for (const unsigned lane : Lanes(lanes))
        these |= warp.read(op.src[0], lane) == address ? laneBit(lane) : 0;
      enter(these, calleeAt(warp, op, address, these));
      lanes &= ~these;
    }
  } else {
    enter(lanes, op.instruction().operands[1].index);
  }
  if (paths.empty())
    return op.next();
  if (staying != 0)
    paths.push_back({staying, op.next(), warp.frame});
  machine::splitRunningGroup(warp, op, paths, op.next());
  return nullptr;
}

/// The whole group calls a function by name, and passes .param variables to .param variables, as compilers have it do.
const Op* callPlainly(Warp& warp, const Op& op, LaneMask lanes) {
  const std::vector<ir::Operand>& operands = op.instruction().operands;
  const machine::Routine& routine = *warp.grid->kernel->routines[operands[1].index];
  const ir::Function& function = *routine.function;
  if (lanes != warp.active || !function.hasBody || !areVariables(function.parameters))
    return callFunction(warp, op, lanes);
  machine::Frame& frame = openCalledFrame(warp, routine, lanes, op);
  // The frame has no other lanes that could mind.
  const LaneMask copied = warp.block->storedOrigins.empty() ? kAllLanes : lanes;
  passVariables(warp, *warp.frame, operands[2].elements, frame, function.parameters, copied);
  warp.grid->notifyOfStep(&machine::Observer::onCall, warp, op, lanes, function);
  return machine::enterFrame(warp, op, frame);
}

const Op* returnPlainly(Warp& warp, const Op& op, LaneMask lanes) {
  machine::Frame& frame = *warp.frame;
  const std::vector<ir::Operand>& receivers = frame.call->instruction().operands[0].elements;
  if (!areVariables(receivers))
    return returnToCaller(warp, op, lanes);
  machine::awaitRegisters(warp);
  passVariables(warp, frame, frame.routine->function->results, *frame.caller, receivers, lanes);
  return machine::leaveFrame(warp, op, lanes);
}

Handler refineCall(const Op& op, bool /*instrumented*/) {
  return !isIndirect(op) && areVariables(op.instruction().operands[2].elements) ? tunedWide<callPlainly>() : op.handler;
}

Handler refineReturn(const Op& op, bool /*instrumented*/) {
  const ir::Function& function = *op.detail->function;
  if (function.isKernel)
    return machine::exitWholeWarp;
  return areVariables(function.results) ? tunedWide<returnPlainly>() : returnToCaller;
}

} // namespace

Semantics calling() {
  return {.handler = callFunction, .refine = refineCall, .flow = Flow::Custom, .control = machine::Control::Call};
}

Semantics returning() {
  const auto handler = [](Warp& warp, const Op& op, LaneMask lanes) {
    return op.detail->function->isKernel ? machine::exitLanes(warp, op, lanes) : returnToCaller(warp, op, lanes);
  };
  return {.handler = handler, .refine = refineReturn, .flow = Flow::Custom, .control = machine::Control::Return};
}

} // namespace ptxi::isa

#include "repl/snippet/binding.h"

#include "repl/lane_values.h"
#include "repl/snippet/defaults.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

constexpr std::string_view kDefaultOrigin = "is the default, ";

/// For each register that is read before anything writes it, in the order of the text: the type it is read in.
std::map<std::uint32_t, ir::Type> firstReads(const Fitted& fitted) {
  std::map<std::uint32_t, ir::Type> reads;
  std::set<std::uint32_t> written;
  for (const ir::Instruction& instruction : fitted.function->body) {
    if (instruction.guarded() && !written.contains(instruction.guard))
      reads.emplace(instruction.guard, ir::Type::Pred);
    for (const ir::Operand* operand : instruction.registersRead()) {
      const ir::Type declared = fitted.function->registers[operand->index].type;
      const ir::Type use = ir::bitsOf(operand->type) == ir::bitsOf(declared) ? operand->type : declared;
      if (!written.contains(operand->index) &&
          ir::kindOf(reads.emplace(operand->index, use).first->second) == ir::TypeKind::Bits)
        reads[operand->index] = use;
    }
    for (const ir::Operand* operand : instruction.registersWritten())
      written.insert(operand->index);
  }
  return reads;
}

class Binder {
public:
  Binder(State& state, paste::Paste& paste, const Fitted& fitted, Console& console, const runtime::Policy& policy)
      : state_(state), paste_(paste), fitted_(fitted), console_(console), defaults_(state, fitted, console, policy),
        reads_(firstReads(fitted)), roles_(findRoles(*fitted.function)),
        addresses_(findAddressUses(*fitted.module, *fitted.function,
                                   [this](std::uint32_t index) { return holdsPointer(index); })) {}

  Seeds run() {
    // The paste says that these are offsets in shared memory, whatever the instruction takes them for.
    for (auto& [index, use] : addresses_)
      if (index < fitted_.snippet->registers.size() && mentions(nameOf(index), "__cvta_generic_to_shared(")) {
        use.space = ir::Space::Shared;
        use.isGeneric = false;
      }
    defaults_.provideTensorMemory();
    Seeds seeds;
    for (std::uint32_t index = 0; index < fitted_.function->registers.size(); ++index) {
      const Input input = inputOf(index);
      if (input.operand != nullptr && input.operand->isRead())
        seeds[index] = bindOperand(input);
      else if (index >= fitted_.firstNamed)
        if (std::optional<Value> value = bindRegister(input, index))
          seeds[index] = std::move(*value);
    }
    for (const Fitted::Awaited& awaited : fitted_.awaited) {
      seeds[awaited.after] = withType(evaluateInThreads(state_, "0"), ir::Type::Pred);
      const auto waiting = state_.waiting.find(awaited.label);
      seeds[awaited.before] = waiting == state_.waiting.end() ? seeds[awaited.after] : waiting->second;
    }
    noteDefaults();
    return seeds;
  }

private:
  std::string nameOf(std::uint32_t index) const {
    const std::vector<paste::OperandRegister>& operands = fitted_.snippet->registers;
    return index < operands.size() ? operands[index].operand.name : fitted_.function->registers[index].name;
  }

  bool holdsPointer(std::uint32_t index) const {
    const Value* value = state_.find(nameOf(index));
    return value != nullptr ? !value->pointee.empty() : state_.findBuffer(nameOf(index)) != nullptr;
  }

  Input inputOf(std::uint32_t index) const {
    Input input{nameOf(index), fitted_.function->registers[index].type};
    input.use = reads_.contains(index) && !ir::isFloat(input.type) ? reads_.at(index) : input.type;
    input.address = addresses_.contains(index) ? &addresses_.at(index) : nullptr;
    input.role = roles_.contains(index) ? &roles_.at(index) : nullptr;
    if (index < fitted_.snippet->registers.size()) {
      input.operand = &fitted_.snippet->registers[index].operand;
      input.isC = fitted_.snippet->registers[index].isCOperand;
    }
    return input;
  }

  /// Throws an Error that says what to do, if the value's type does not suit.
  Value adapt(const Value& value, const Input& input) const {
    if (value.typing != Value::Typing::Fixed)
      return giveType(value, input);
    if (input.type == ir::Type::Pred)
      return value.type == ir::Type::Pred ? value : withType(value, ir::Type::Pred);
    if (input.isC)
      checkOperandType(paste_, *input.operand, value.type);
    else if (ir::bitsOf(value.type) != ir::bitsOf(input.type))
      refuse(input, concat(quote(input.name), " was set as ", ir::nameOf(value.type), ", but its register has ",
                           ir::bitsOf(input.type), " bits"));
    return value;
  }

  Value giveType(const Value& value, const Input& input) const {
    const bool isReal = ir::isFloat(value.type);
    // In C a whole number in an integer register is its bits, whatever the instruction takes them for.
    const bool takesReal = ir::isFloat(input.type) || (ir::isFloat(input.use) && (isReal || !input.isC));
    if (isReal && !takesReal && input.isC)
      checkOperandType(paste_, *input.operand, ir::Type::F32);
    ir::Type type = takesReal || !ir::isFloat(input.use) ? input.use : input.type;
    if (isReal && !takesReal)
      type = ir::typeNamed(concat('f', ir::bitsOf(type))).value_or(type);
    if (partTypeOf(type) != type && !ir::isFloat(type))
      type = input.type;
    try {
      Value typed = withType(value, type);
      typed.type = ir::isFloat(input.type) ? input.type : ir::isFloat(type) ? bitsTypeOf(type) : type;
      typed.view = value.pointee.empty() ? typed.view : bitsTypeOf(type);
      return typed;
    } catch (const Error& error) {
      refuse(input, concat(quote(input.name), " cannot be used here: ", error.diagnostics().front().message));
    }
  }

  [[noreturn]] void refuse(const Input& input, std::string message) const {
    throw Error(Status::Invalid, std::move(message),
                input.operand != nullptr ? paste_.source->locate(input.operand->range) : Location());
  }

  static bool suits(const Value& value, const Input& input) {
    const bool isReal = value.type == ir::Type::F32 || value.type == ir::Type::F64;
    return ir::bitsOf(value.type) == ir::bitsOf(input.type) && (!input.isC || isReal == ir::isFloat(input.type));
  }

  /// A default stands for as long as it makes sense.
  bool stillServes(const Value& value, const Input& input) const {
    if (!suits(value, input) || (input.address == nullptr && ir::isFloat(value.view) != ir::isFloat(input.use) &&
                                 ir::kindOf(input.use) != ir::TypeKind::Bits))
      return false;
    const Buffer* buffer = state_.findBuffer(value.pointee);
    if (input.role != nullptr)
      return Defaults::needsBuffer(input) ? buffer != nullptr
                                          : value.origin == concat(kDefaultOrigin, defaults_.plainFor(input));
    return input.address == nullptr ||
           (buffer != nullptr && Defaults::suits(*buffer, input) && value.at(1).bits % input.address->alignment == 0 &&
            value.threads.size() >= state_.threads);
  }

  Value bindOperand(const Input& input) {
    const paste::Operand& operand = *input.operand;
    if (operand.constant)
      return constantOf(input);
    // A declaration in the paste makes a new variable, whatever an earlier paste left under its name.
    auto found = state_.variables.find(paste::variableName(operand.expression));
    found = found != state_.variables.end() ? found : state_.variables.find(input.name);
    const bool isBound =
        found != state_.variables.end() && (!found->second.isDefault || stillServes(found->second, input)) &&
        !(found->second.writer && operand.declared && (operand.assignedAt || !suits(found->second, input)));
    if (isBound && !(found->second.isDefault && operand.assignedAt)) {
      if (operand.assignedAt)
        paste_.skip(*operand.assignedAt, concat("this code is skipped; it would have changed ", quote(input.name)));
      Value& bound = state_.variables[std::string(found->first)];
      bound.isUnused = false;
      return adapt(bound, input);
    }
    if (const Buffer* buffer = state_.findBuffer(input.name))
      return fromBuffer(*buffer, input);
    // A default that no longer serves must not come back as the value of its own name.
    if (found != state_.variables.end() && found->second.isDefault)
      state_.variables.erase(std::string(found->first));
    if (std::optional<Value> value = derive(input, operand.assignedAt ? operand.initialiser : operand.expression))
      return *value;
    if (operand.assignedAt)
      paste_.skip(*operand.assignedAt, concat("this code is skipped; it would have set ", quote(input.name)));
    return state_.variables[input.name] = defaultFor(input);
  }

  Value constantOf(const Input& input) const {
    const paste::Scalar number = input.operand->constant.value_or(paste::Scalar());
    const bool isReal = ir::isFloat(input.type) || (ir::isFloat(number.type) && !input.isC);
    const ir::Type type = isReal ? ir::typeNamed(concat('f', ir::bitsOf(input.type))).value_or(input.type) : input.type;
    Value value = Value::ofType(type, 1);
    value.threads.assign(kWarpSize, Held::of(isReal || type == ir::Type::Pred
                                                 ? encode(number, type)
                                                 : number.to(ir::Type::S64).bits & ir::allOnes(type)));
    value.origin = "is a constant";
    return value;
  }

  /// A buffer stands for its address; where that cannot be meant, it gives each thread an element.
  Value fromBuffer(const Buffer& buffer, const Input& input) const {
    const bool givesElements = input.address == nullptr && ir::bitsOf(buffer.type) == ir::bitsOf(input.type) &&
                               buffer.space == ir::Space::Global;
    const bool isGeneric = input.address != nullptr && input.address->isGeneric;
    const machine::Address address = input.address != nullptr && input.address->role == ir::Role::Replicated
                                         ? buffer.multimemAddress()
                                         : buffer.address + (isGeneric ? machine::windowOf(buffer.space) : 0);
    Value value = Value::ofType(givesElements ? buffer.type : bitsTypeOf(input.type), state_.threads);
    for (std::size_t thread = 0; thread < value.threads.size(); ++thread)
      value.threads[thread] =
          givesElements ? buffer.contents->element(buffer.type, thread % buffer.count()) : Held::of(address);
    if (!givesElements && value.at(0).bits > ir::allOnes(input.type))
      refuse(input, concat("the address of ", quote(buffer.name), " needs 64 bits; for shared memory, use ':buffer ",
                           buffer.name, " shared ...'"));
    value.pointee = givesElements ? "" : buffer.name;
    value.origin = concat(givesElements ? "is an element of " : "is the address of ", buffer.name);
    return adapt(value, input);
  }

  /// An expression of what is bound, such as `(int)flag` or `threadIdx.x & 31`.
  std::optional<Value> derive(const Input& input, const std::string& expression) {
    Value value;
    try {
      value = evaluateInThreads(state_, expression);
    } catch (const Error&) {
      return std::nullopt;
    }
    // C scales what is added to a pointer, by a type that we do not know.
    const bool isOffset = expression.find_first_of("+-[") != std::string::npos;
    if ((input.address != nullptr || !value.pointee.empty()) && (isOffset || value.pointee.empty()))
      return std::nullopt;
    const std::optional<ir::Type> declared = input.operand->declared;
    const ir::Type type = declared && ir::bitsOf(*declared) == ir::bitsOf(input.type) ? *declared : input.type;
    if (ir::isFloat(value.type) != ir::isFloat(type) && !declared)
      return std::nullopt;
    // C converts without complaint, so the bits that do not fit are dropped.
    for (Held& held : value.threads)
      held.bits = held.isDefined() ? paste::Scalar{value.type, held.bits}.to(type).bits : 0;
    value.type = value.view = type;
    value.typing = Value::Typing::Fixed;
    value.origin = "was worked out from " + expression;
    if (input.operand->assignedAt)
      console_.note(concat("using ", input.name, " = ", expression, ", as the code before the asm has it"));
    else if (state_.findRegister(input.name) != nullptr)
      console_.note(concat(input.name, " is unbound; using the register of that name"));
    else
      console_.note(concat(input.name, " is unbound; using the expression's value"));
    return value;
  }

  /// A variable is taken for the register of its name if it was set for that purpose, or if there is nothing else.
  std::optional<Value> bindRegister(const Input& input, std::uint32_t index) {
    const std::size_t scope = fitted_.scopeOf(index);
    const bool isDeclared = fitted_.outline.declares(input.name, scope) ||
                            (scope < state_.scopes.size() && state_.scopes[scope].declares(input.name));
    const Value* held = nullptr;
    if (scope < state_.scopes.size() && state_.scopes[scope].registers.contains(input.name))
      held = &state_.scopes[scope].registers.at(input.name);
    else if (!isDeclared && state_.temporaries.contains(input.name))
      held = &state_.temporaries.at(input.name);

    const bool isRead = reads_.contains(index);
    const bool isPtxName = input.name.starts_with('%');
    const auto variable = state_.variables.find(input.name);
    const bool mayTake =
        variable != state_.variables.end() && (fitted_.isBare ? isRead || isPtxName : isRead && isPtxName);
    if (mayTake && (variable->second.isUnused || isPtxName) &&
        (isRead || variable->second.typing != Value::Typing::Fixed || suits(variable->second, input))) {
      const Value value = adapt(variable->second, input);
      state_.variables.erase(input.name);
      return value;
    }
    if (held != nullptr && !(held->isDefault && isRead && !stillServes(*held, input)))
      return *held;
    if (isDeclared || !isRead)
      return std::nullopt;
    if (mayTake && (variable->second.typing != Value::Typing::Fixed || suits(variable->second, input))) {
      console_.note(concat("the register ", input.name, " is unbound; using a copy of the variable of that name"));
      return adapt(variable->second, input);
    }
    return defaultFor(input);
  }

  Value defaultFor(const Input& input) {
    const bool needsBuffer = Defaults::needsBuffer(input);
    const std::string expression = needsBuffer ? defaults_.withNewBuffer(input) : defaults_.plainFor(input);
    Input free = input;
    free.isC = false;
    const std::optional<ir::Type> declared = input.operand != nullptr ? input.operand->declared : std::nullopt;
    if (declared && ir::bitsOf(*declared) == ir::bitsOf(input.type) && !ir::isFloat(input.use))
      free.use = *declared;
    Value value = giveType(evaluateInThreads(state_, expression), free);
    value.isDefault = true;
    value.origin = concat(kDefaultOrigin, expression);
    if (!needsBuffer)
      defaulted_[ir::isFloat(value.view) && !ir::isFloat(input.type)
                     ? concat(expression, " as ", ir::nameOf(value.view))
                     : expression]
          .push_back(input.name);
    return value;
  }

  void noteDefaults() {
    constexpr std::size_t kMostListed = 8;
    for (auto& [expression, names] : defaulted_) {
      if (names.size() == 1) {
        console_.note(concat(names[0], " is unbound; using ", names[0], " = ", expression));
        continue;
      }
      if (const std::size_t count = names.size(); count > kMostListed) {
        names.resize(kMostListed);
        names.back() = concat(count - kMostListed + 1, " more");
      }
      console_.note(concat(listed(names, "and"), " are unbound; using ", expression, " for each"));
    }
  }

  State& state_;
  paste::Paste& paste_;
  const Fitted& fitted_;
  Console& console_;
  Defaults defaults_;
  std::map<std::uint32_t, ir::Type> reads_;
  std::map<std::uint32_t, Role> roles_;
  std::map<std::uint32_t, AddressUse> addresses_;
  std::map<std::string, std::vector<std::string>> defaulted_; ///< The names that got each default.
};

} // namespace

Seeds bindInputs(State& state, paste::Paste& paste, const Fitted& fitted, Console& console,
                 const runtime::Policy& policy) {
  return Binder(state, paste, fitted, console, policy).run();
}

} // namespace ptxi::repl

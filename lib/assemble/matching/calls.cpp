#include "assemble/matching/operands.h"

namespace ptxi::assemble {
namespace {

using ir::Operand;

/// `call (results), callee, (arguments), targets`
struct CallSyntax {
  const Node* results = nullptr;
  const Node* callee = nullptr;
  const Node* arguments = nullptr;
  const Node* targets = nullptr;
};

CallSyntax splitCall(std::span<const Node* const> nodes, std::string_view where) {
  const auto take = [&](Kind kind) -> const Node* {
    if (nodes.empty() || nodes.front()->kind != kind)
      return nullptr;
    return std::exchange(nodes, nodes.subspan(1)).front();
  };
  const CallSyntax call{take(Kind::Parentheses), take(Kind::Name), take(Kind::Parentheses), take(Kind::Name)};
  if (call.callee == nullptr || !nodes.empty())
    fail(nodes.empty() ? where : nodes.front()->text, "a call is written 'call (result), function, (arguments);'");
  return call;
}

class CallBinder {
public:
  CallBinder(FunctionBuilder& body, const ir::Instruction& instruction, const CallSyntax& call)
      : body_(body), module_(body.module()), binder_(body, instruction), call_(call) {}

  std::vector<Operand> bind() {
    std::vector<Operand> operands(4);
    const Signature& signature = bindCallee(operands[1], operands[3]);
    operands[0] = bindList(call_.results, signature.results, true);
    operands[2] = bindList(call_.arguments, signature.parameters, false);
    return operands;
  }

private:
  const Signature& bindCallee(Operand& callee, Operand& targets) {
    const std::string_view name = call_.callee->text;
    const auto symbol = body_.find(name);
    if (!symbol)
      body_.failUndeclared(name);
    if (symbol->kind == Symbol::Kind::Function) {
      if (module_.module.functions[symbol->index].isKernel)
        fail(name, quote(name), " is a kernel, which cannot be called");
      if (call_.targets != nullptr)
        fail(call_.targets->text, "a direct call takes no prototype or list of targets");
      callee = {.kind = Operand::Kind::Function, .type = ir::Type::U64, .read = true, .index = symbol->index};
      return module_.signatures[symbol->index];
    }
    require({21, 20}, module_.dialect, "an indirect call", name);
    callee = binder_.bindScalar(*call_.callee, {.typing = OperandPattern::Typing::Address}, ir::Type::U64);
    if (call_.targets == nullptr)
      fail(name, "an indirect call needs a .callprototype or a .calltargets list as its last operand");
    return bindTargets(call_.targets->text, targets);
  }

  const Signature& bindTargets(std::string_view name, Operand& targets) {
    const auto symbol = body_.find(name);
    if (!symbol)
      fail(name, quote(name), " is not declared; a prototype or a list of targets must come before the call");
    if (symbol->kind == Symbol::Kind::Targets) {
      targets = {.kind = Operand::Kind::Targets, .index = symbol->index};
      const ir::TargetList& list = body_.function().targetLists[symbol->index];
      if (list.kind == ir::TargetList::Kind::Prototype)
        return body_.prototypes[symbol->index];
      if (list.kind == ir::TargetList::Kind::Callees)
        return module_.signatures[list.targets.front()];
    } else if (symbol->kind == Symbol::Kind::Variable) {
      targets = {.kind = Operand::Kind::Variable, .index = symbol->index};
      const std::vector<ir::Relocation>& table = module_.module.variables[symbol->index].relocations;
      if (!table.empty() && table.front().target.is(Operand::Kind::Function))
        return module_.signatures[table.front().target.index];
    }
    fail(name, "expected a .callprototype, a .calltargets list or a table of functions");
  }

  Operand bindList(const Node* list, std::span<const Declared> formals, bool areResults) {
    const std::size_t count = list != nullptr ? list->childCount() : 0;
    const bool restOmitted = count + 1 == formals.size() && formals.back().variable.size == 0;
    if (count != formals.size() && !restOmitted)
      fail((list != nullptr ? list : call_.callee)->text, quote(call_.callee->text),
           areResults ? " returns " : " takes ", counted(formals.size(), areResults ? "value" : "argument"),
           ", but the call has ", count);
    Operand vector{.kind = Operand::Kind::Vector, .read = !areResults, .written = areResults};
    if (list != nullptr)
      for (const Node& actual : *list)
        vector.elements.push_back(bindActual(actual, formals[vector.elements.size()], areResults));
    return vector;
  }

  Operand bindActual(const Node& actual, const Declared& formal, bool isResult) {
    const ir::Variable& wanted = formal.variable;
    const OperandPattern pattern{.read = !isResult, .written = isResult, .takesSink = true};
    const auto symbol = actual.kind == Kind::Name ? body_.find(actual.text) : std::nullopt;
    if (symbol && symbol->kind == Symbol::Kind::Variable) {
      if (symbol->role != Symbol::Role::Plain)
        fail(actual.text, "a function cannot pass on its own parameter; copy it to a new .param variable");
      checkVariable(actual.text, module_.module.variables[symbol->index], formal);
      return {.kind = Operand::Kind::Variable,
              .type = wanted.type,
              .read = !isResult,
              .written = isResult,
              .index = symbol->index};
    }
    if (actual.kind == Kind::Chain && beginsWithName(actual))
      fail(actual.text, "an argument cannot have an offset");
    if (!wanted.dimensions.empty() && actual.text != "_")
      failAgainst(formal.name, actual.text, "expected a .param variable of ", describeLayout(wanted));
    if (!isResult && actual.kind == Kind::Float)
      if (const auto bits = lenientBitsAs(evaluate(actual), wanted.type))
        return {.kind = Operand::Kind::Immediate, .type = wanted.type, .read = true, .value = *bits};
    return wanted.vectorLength > 1 ? binder_.bindVector(actual, pattern, wanted.type, wanted.vectorLength)
                                   : binder_.bindScalar(actual, pattern, wanted.type);
  }

  static void checkVariable(std::string_view name, const ir::Variable& given, const Declared& formal) {
    const ir::Variable& wanted = formal.variable;
    if (given.space != ir::Space::Param)
      fail(name, "a call passes registers, constants and .param variables, but ", quote(name), " is in .",
           nameOf(given.space));
    const bool shapeFits = wanted.dimensions.empty()
                               ? given.dimensions.empty() && given.vectorLength == wanted.vectorLength
                               : !given.dimensions.empty() && given.alignment == wanted.alignment &&
                                     (wanted.size == 0 || given.size == wanted.size);
    if (!shapeFits || (wanted.dimensions.empty() && !typeFits(given.type, wanted.type, false)))
      failAgainst(formal.name, name, quote(name), " is ", describeLayout(given), ", but the function declares ",
                  describeLayout(wanted));
  }

  FunctionBuilder& body_;
  ModuleBuilder& module_;
  OperandBinder binder_;
  CallSyntax call_;
};

} // namespace

std::vector<Operand> bindCall(std::span<const Node* const> nodes, FunctionBuilder& body,
                              const ir::Instruction& instruction) {
  return CallBinder(body, instruction, splitCall(nodes, body.module().textOf(instruction.range))).bind();
}

} // namespace ptxi::assemble

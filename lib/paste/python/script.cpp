#include "paste/python/script.h"

#include "paste/readers/language.h"
#include "support/text.h"

#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>
#include <utility>

namespace ptxi::paste {
namespace {

bool isAsmCall(Tokens tokens, std::size_t index) {
  return tokenAt(tokens, index + 1).is("(") && !tokenAt(tokens, index - 1).is("def") &&
         (isPythonAsmFunction(tokens[index].text) || tokens[index].is("asm"));
}

bool holdsAsmCall(Tokens tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (isAsmCall(tokens, i))
      return true;
  return false;
}

bool opensBlock(Tokens line) {
  return isAnyOf(line[0].text, {"def", "class", "if", "elif", "else", "for", "while", "with", "try", "except"}) &&
         findOnTop(line, {":"}) < line.size();
}

template <class Lines>
Tokens tokensOfLines(Lines lines) {
  return lines.empty() ? Tokens() : Tokens(lines.front().tokens.data(), std::to_address(lines.back().tokens.end()));
}

} // namespace

PythonScript::PythonScript(Paste& paste, Tokens tokens, const Definitions& definitions, const Lookup& variables)
    : paste_(paste), definitions_(definitions), variables_(variables) {
  while (!tokens.empty()) {
    std::size_t end = 0;
    // A bracket that prose leaves open does not swallow the rest.
    for (; end < tokens.size() && (end == 0 || !tokens[end].startsLine); ++end)
      if (const std::size_t closing = opensBracket(tokens[end]) ? closingOf(tokens, end) : end; closing < tokens.size())
        end = closing;
    const std::size_t indent = tokens[0].offset - (paste.source->text().rfind('\n', tokens[0].offset) + 1);
    const Tokens line = tokens.first(end);
    const std::size_t body = opensBlock(line) ? findOnTop(line, {":"}) + 1 : end;
    lines_.push_back({line.first(body), indent});
    if (body < end)
      lines_.push_back({line.subspan(body), indent + 1});
    tokens = tokens.subspan(end);
  }
}

void PythonScript::run(const std::function<void(Tokens, std::size_t)>& onCall) {
  onCall_ = onCall;
  runBlock(lines_);
}

bool PythonScript::runBlock(Lines lines) {
  constexpr unsigned kDeepest = 100;
  if (++depth_ > kDeepest)
    paste_.refuse(rangeOf(tokensOfLines(lines)), concat("blocks nest deeper than ", kDeepest), Status::Unsupported);
  bool goesOn = true;
  bool isDecided = false;
  while (goesOn && !lines.empty()) {
    const Line& line = lines.front();
    std::size_t end = 1;
    while (opensBlock(line.tokens) && end < lines.size() && lines[end].indent > line.indent)
      ++end;
    goesOn = opensBlock(line.tokens)
                 ? runCompound(line.tokens.first(line.tokens.size() - 1), lines.subspan(1, end - 1), isDecided)
                 : runStatement(line.tokens);
    lines = lines.subspan(end);
  }
  --depth_;
  return goesOn;
}

bool PythonScript::runCompound(Tokens head, Lines body, bool& isDecided) {
  if (isAnyOf(head[0].text, {"if", "elif", "else"})) {
    isDecided = isDecided && !head[0].is("if");
    return isDecided || runArm(head, body, isDecided);
  }
  if (head[0].is("for") || head[0].is("while"))
    return runLoop(head, body);
  if (head[0].is("def"))
    runFunction(head, body);
  return head[0].is("def") || head[0].is("except") || runBlock(body);
}

/// Under a condition that is not known, the first arm that makes or calls asm is taken.
bool PythonScript::runArm(Tokens head, Lines body, bool& isDecided) {
  const std::optional<PythonValue> condition =
      head[0].is("else") ? PythonValue::ofInteger(1) : tryToEvaluate(head.subspan(1));
  const Tokens code = tokensOfLines(body);
  const bool makesText = std::ranges::count(code, Token::Kind::String, &Token::kind) != 0 &&
                         findOnTop(code, {"raise", "return", "assert"}) == code.size();
  const bool jumps = unrolls_ && findOnTop(code, {"break", "continue"}) < code.size();
  isDecided = condition ? condition->isTrue() : holdsAsmCall(code) || makesText || jumps;
  if (!condition && isDecided)
    paste_.remark(Severity::Note, rangeOf(head.subspan(1)),
                  "this condition is not known, so it is taken to hold; :set what it names");
  const bool goesOn = !isDecided || runBlock(body);
  if (!condition && !isDecided)
    forgetTargets(body);
  return goesOn;
}

/// A loop that only builds text is unrolled.
bool PythonScript::runLoop(Tokens head, Lines body) {
  constexpr unsigned kMostIterations = 4096;
  const bool isCounted = head[0].is("for") && tokenAt(head, 2).is("in");
  const std::optional<PythonValue> range = isCounted ? tryToEvaluate(head.subspan(3)) : std::nullopt;
  const bool holdsAsm = holdsAsmCall(tokensOfLines(body));
  if (holdsAsm && (!range || range->items.size() != 1))
    paste_.skip(head[0].range(), "this loop is skipped; each asm in it runs once");
  const bool isKnown = range && (iterations_ += range->items.size()) <= kMostIterations;
  const llvm::SaveAndRestore<bool> outer(unrolls_, isKnown && !holdsAsm);
  if (!isKnown) {
    const bool goesOn = !holdsAsm || runBlock(body);
    forgetTargets(holdsAsm ? Lines() : body);
    return goesOn;
  }
  for (const PythonValue& item :
       std::span(range->items).first(holdsAsm && !range->items.empty() ? 1 : range->items.size())) {
    assign(head[1].text, {}, item);
    if (runBlock(body))
      continue;
    if (const std::string_view jump = std::exchange(jump_, {}); jump != "continue")
      return jump == "break";
  }
  return true;
}

void PythonScript::runFunction(Tokens head, Lines body) {
  const std::map<std::string_view, Binding> outer = bindings_;
  const llvm::SaveAndRestore<bool> outerLoop(unrolls_, false);
  if (tokenAt(head, 2).is("(") && closingOf(head, 2) < head.size())
    for (const Tokens parameter : splitAtCommas(head.subspan(3, closingOf(head, 2) - 3))) {
      const std::size_t equals = findOnTop(parameter, {"="});
      bindings_[parameter[0].text] = {
          tryToEvaluate(parameter.subspan(std::min(equals + 1, parameter.size()))),
          {},
          tokenAt(parameter, 1).is(":") ? parameter.subspan(2, equals - std::min<std::size_t>(equals, 2)) : Tokens(),
          true};
    }
  ++functionDepth_;
  runBlock(body);
  --functionDepth_;
  bindings_ = outer;
}

bool PythonScript::runStatement(Tokens tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i)
    if (isAsmCall(tokens, i))
      onCall_(tokens, i);
  const std::size_t at = findOnTop(tokens, {"=", "+=", "-=", "*=", "|=", "&=", "^=", "<<=", ">>="});
  const Tokens value = tokens.subspan(std::min(at + 1, tokens.size()));
  const bool appends = tokenAt(tokens, 1).is(".") && tokenAt(tokens, 2).is("append");
  if (appends || (at == 1 && at < tokens.size() && !tokens[at].is("="))) {
    std::optional<PythonValue> result;
    try {
      const PythonValue added =
          appends ? PythonValue{.kind = PythonValue::Kind::List, .items = {evaluate(tokens.subspan(3))}}
                  : evaluate(value);
      result = applyInPython(appends ? "+" : tokens[at].text.substr(0, tokens[at].text.size() - 1),
                             evaluate(tokens.first(1)), added, rangeOf(tokens));
    } catch (const UnknownInPython&) {
      result.reset();
    }
    assign(tokens[0].text, tokens, std::move(result));
  } else if (at < tokens.size() && (at == 1 || tokenAt(tokens, 1).is(":"))) {
    assign(tokens[0].text, value, tryToEvaluate(value));
  } else if (at < tokens.size()) {
    for (const Tokens target : splitAtCommas(tokens.first(at)))
      if (target.size() == 1)
        assign(target[0].text, tokens, std::nullopt);
  }
  if (unrolls_ && isAnyOf(tokens[0].text, {"break", "continue"}))
    jump_ = tokens[0].text;
  return jump_.empty() && (functionDepth_ == 0 || !tokens[0].is("return"));
}

void PythonScript::assign(std::string_view name, Tokens expression, std::optional<PythonValue> value) {
  Binding& binding = bindings_[name];
  binding = {std::move(value), expression, binding.annotation};
}

void PythonScript::forgetTargets(Lines lines) {
  for (const Line& line : lines)
    if (tokenAt(line.tokens, 1).text.ends_with('=') || tokenAt(line.tokens, 2).is("append"))
      assign(line.tokens[0].text, line.tokens, std::nullopt);
}

PythonValue PythonScript::evaluate(Tokens expression) const {
  return evaluatePython(expression, [&](std::string_view name) -> std::optional<PythonValue> {
    const auto bound = bindings_.find(name);
    if (bound != bindings_.end() && bound->second.value && !bound->second.isParameter)
      return bound->second.value;
    const std::string key(name);
    if (const auto text = definitions_.strings.find(key); text != definitions_.strings.end())
      return PythonValue::ofString(text->second, rangeOf(expression));
    if (const std::optional<Scalar> number = variables_ ? variables_(key) : std::nullopt;
        number && !ir::isFloat(number->type))
      return PythonValue{number->type == ir::Type::Pred ? PythonValue::Kind::Bool : PythonValue::Kind::Integer,
                         number->asSigned()};
    return bound == bindings_.end() ? std::nullopt : bound->second.value;
  });
}

std::optional<PythonValue> PythonScript::tryToEvaluate(Tokens expression) const {
  try {
    return evaluate(expression);
  } catch (const UnknownInPython&) {
    return std::nullopt;
  }
}

Tokens PythonScript::assignedTo(std::string_view name) const {
  const auto found = bindings_.find(name);
  return found == bindings_.end() ? Tokens() : found->second.expression;
}

Tokens PythonScript::annotationOf(std::string_view name) const {
  const auto found = bindings_.find(name);
  return found == bindings_.end() ? Tokens() : found->second.annotation;
}

} // namespace ptxi::paste

#include "paste/compile/unit.h"

#include "paste/compile/harness.h"
#include "paste/readers/language.h"
#include "paste/readers/readers.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

/// Whether the variable lives in memory or in the compiler's head, so that there is nothing to take back from it.
bool isStatic(const Declarator& declarator) {
  return declarator.has("static") || declarator.has("constexpr") || declarator.has("__shared__") ||
         declarator.has("extern");
}

/// Whether the harness can take all of the variable's value.
bool isPlain(const Declarator& declarator) {
  const std::string_view last = declarator.type.back().text;
  return declarator.has("*") || scalarTypeNamed(textOf(declarator.type)) || isVectorType(last) ||
         isAnyOf(last, {"half", "__half", "nv_bfloat16", "__nv_bfloat16"});
}

/// A function's result type, for a lambda with its body.
std::string resultTypeOf(const Chunk& function) {
  std::string type;
  for (std::size_t i = 0; i < function.head.size(); ++i)
    if (function.head[i].text.starts_with("__") && tokenAt(function.head, i + 1).is("("))
      i = closingOf(function.head, i + 1);
    else if (!isFunctionSpecifier(function.head[i]) && !function.head[i].is("constexpr"))
      type += concat(function.head[i].text, ' ');
  return type;
}

/// Copies a definition, and makes it one that device code can call and that is inlined.
void appendDefinition(MappedText& text, const Chunk& chunk, const std::function<void(Tokens)>& append) {
  if (chunk.kind != Chunk::Kind::Function) {
    append(chunk.tokens);
  } else {
    const std::size_t head = chunk.head.data() - chunk.tokens.data();
    append(chunk.tokens.first(head));
    text.pad(holdsWord(chunk.head, "constexpr") ? " __host__" : "");
    text.pad(holdsWord(chunk.head, "__noinline__") ? " __device__ inline " : " __device__ __forceinline__ ");
    for (const Token& token : chunk.head)
      if (!isFunctionSpecifier(token))
        text.append(concat(token.text, ' '), token.range());
    append(chunk.tokens.subspan(head + chunk.head.size()));
  }
  text.pad("\n");
}

class UnitWriter {
public:
  UnitWriter(const Program& program, const Holdings& holdings, const Definitions& definitions,
             const std::set<std::string, std::less<>>& undeclared)
      : program_(program), holdings_(holdings), definitions_(definitions), undeclared_(undeclared),
        text_(unit_.mapping) {
    unit_.original.source = program.source();
  }

  Unit run() {
    for (const auto& [name, buffer] : holdings_.buffers)
      if (holdsWord(program_.tokens(), name) && !isDefined(name))
        text_.pad(declareBuffer(buffer));
    for (const Chunk& chunk : program_.definitions()) {
      appendDefinition(text_, chunk, [&](Tokens tokens) { appendCode(tokens); });
      noteArrays(localsIn(chunk.hasBody() ? chunk.body : chunk.tokens));
    }
    text_.append(concat("extern \"C\" __global__ void ", kEntryName, "() {\n"),
                 {program_.entries().front().tokens[0].offset, 1});
    if (program_.entries().front().hasBody())
      for (const Chunk& function : program_.entries())
        appendEntry({&function, 1});
    else
      appendEntry(program_.entries());
    text_.pad("}\n");
    unit_.text = MappedText(text_).finish(program_.source());
    return std::move(unit_);
  }

private:
  bool isDefined(std::string_view name) const {
    return std::ranges::any_of(program_.definitions(),
                               [&](const Chunk& chunk) { return std::ranges::count(chunk.names, name) != 0; });
  }

  void noteArrays(std::span<const Local> locals) {
    for (const Local& local : locals) {
      std::string words;
      for (const Token& word : local.declarator.type)
        words += word.text.starts_with("__") || word.is("static") ? "" : concat(word.text, ' ');
      if (const std::optional<ir::Type> type = scalarTypeNamed(words); type && !local.declarator.has("*"))
        unit_.arrays.emplace(local.declarator.name, *type);
    }
  }

  /// Copies tokens, with markers for their asm statements and with what goes before and after each.
  void appendCode(Tokens code) {
    for (std::size_t i = 0; i < code.size();) {
      if (const auto insertion = before_.find(&code[i]); insertion != before_.end())
        text_.append(insertion->second, {code[i].offset, 1});
      text_.pad(code[i].startsLine ? "\n" : i > 0 && code[i - 1].range().end() == code[i].offset ? "" : " ");
      if (beginsAsmStatement(code, i)) {
        appendMarker(code, i);
        continue;
      }
      text_.append(code[i].text, code[i].range());
      if (const auto insertion = after_.find(&code[i++]); insertion != after_.end())
        text_.pad(insertion->second);
    }
  }

  /// The compiler only chooses the registers. ptxi fills in the template, as it does for a lone statement.
  void appendMarker(Tokens code, std::size_t& index) {
    const std::size_t start = index;
    Statement statement = readAsmStatement(unit_.original, code, index);
    std::string marker = concat("asm volatile(\"// ptxi asm ", unit_.original.statements.size());
    const auto isPassed = [](const Operand& operand) { return operand.constraint != 'C'; };
    for (std::ptrdiff_t i = 0; i < std::ranges::count_if(statement.operands, isPassed); ++i)
      marker += concat(" %", i);
    text_.append(marker + '"', {statement.range.offset, 1});
    for (const bool isOutput : {true, false}) {
      text_.pad(" :");
      for (bool isFirst = true; Operand & operand : statement.operands) {
        if (operand.isWritten() != isOutput || !isPassed(operand))
          continue;
        const std::string letter =
            operand.tiedTo ? std::to_string(*operand.tiedTo) : std::string(1, operand.constraint);
        text_.append(concat(std::exchange(isFirst, false) ? " \"" : ", \"",
                            !isOutput          ? ""
                            : operand.isRead() ? "+"
                                               : "=",
                            letter, "\"(("),
                     {operand.range.offset, 1});
        text_.append(program_.source()->text(operand.range), operand.range);
        text_.pad(operand.constraint == 'n' ? ") + 0)" : "))"); // A bool would be printed as -1.
      }
    }
    text_.pad(holdsWord(code.subspan(start, index - start), "\"memory\"") ? " : \"memory\")" : ")");
    for (Operand& operand : statement.operands)
      if (const auto text = definitions_.strings.find(operand.name); text != definitions_.strings.end())
        operand.text = text->second;
    unit_.original.statements.push_back(std::move(statement));
  }

  /// The members of the structure that a declaration names, if its definition is known and they are all plain.
  std::optional<std::set<std::string>> definedMembersOf(std::string_view declaration) const {
    const std::vector<Token> words = tokenize(declaration, Language::C);
    for (const Chunk& chunk : program_.definitions()) {
      const auto brace = std::ranges::find(chunk.tokens, "{", &Token::text);
      if (words.size() != 2 || std::ranges::count(chunk.names, words[0].text) == 0 || !chunk.tokens[0].is("struct") ||
          holdsWord(chunk.tokens, "private") || chunk.tokens.end() - brace < 3 || !brace[-1].is(words[0].text))
        continue;
      std::set<std::string> members;
      for (const Tokens body(brace + 1, chunk.tokens.end() - 2); const Local& member : localsIn(body)) {
        if (member.scopeEnd != body.size() || isStatic(member.declarator) ||
            tokenAt(member.declarator.initialiser, 0).is("("))
          continue;
        if (!isPlain(member.declarator))
          return std::nullopt;
        members.emplace(member.declarator.name);
      }
      return members;
    }
    return std::nullopt;
  }

  /// Those, and the ones that the code names. The harness finds x, y, z and w.
  std::set<std::string> membersOf(std::string_view declaration, const Usage& usage) const {
    std::set<std::string> members = definedMembersOf(declaration).value_or(std::set<std::string>());
    members.insert(usage.members.begin(), usage.members.end());
    std::erase_if(members, [](const std::string& member) { return isAnyOf(member, {"x", "y", "z", "w"}); });
    return members;
  }

  /// The code that gives a variable its first value, unless `use` is empty, and takes its last.
  std::string watch(const Token& name, std::string_view use, const std::set<std::string>& members,
                    const std::string& label = "") {
    std::vector<std::string> parts = {std::string(name.text)};
    for (const std::string& member : members)
      parts.push_back(concat(name.text, '.', member));
    std::string code;
    for (const std::string& part : parts) {
      const std::size_t id = unit_.variables.size();
      unit_.variables.push_back({label.empty() ? part : label, name.range(), !label.empty()});
      code += use.empty() ? "" : concat(" __ptxi::pass<__ptxi::", use, ", ", id, ">(", part, ");");
      code += concat(" auto __ptxi_watch", id, " = __ptxi::watch<", id, ">(", part, ");");
    }
    return code;
  }

  void appendInput(const Token& name, const CInput& input, const Usage& usage) {
    text_.append(input.declaration + ';', {name.offset, 1});
    if (input.kind == CInput::Kind::Variable)
      text_.append(watch(name, "In", membersOf(input.declaration, usage), input.label), {name.offset, 1});
    text_.pad("\n");
    if (input.isGuess)
      unit_.original.remark(Severity::Note, name.range(),
                            concat(quote(name.text), " is not declared; taking it for ", quote(input.declaration)));
  }

  void appendTemplateParameters(const Chunk& function) {
    for (const Declarator& parameter : parametersIn(function.templateParameters)) {
      const bool isType = parameter.has("typename") || parameter.has("class");
      const std::optional<Scalar> value = isType ? std::nullopt : holdings_.uniform(std::string(parameter.name));
      if (!value && parameter.initialiser.empty())
        unit_.original.refuse(rangeOf(parameter.shape), concat("nothing says what ", quote(parameter.name),
                                                               " is; call the function", isType ? "" : ", or :set it"));
      text_.append(value ? declareConstant(textOf(parameter.type), parameter.name, *value)
                         : concat(isType ? "using " : concat("constexpr ", textOf(parameter.type), ' '), parameter.name,
                                  " = ", textOf(parameter.initialiser)),
                   {parameter.shape[0].offset, 1});
      text_.pad(";\n");
      bound_.insert(parameter.name);
    }
  }

  /// Declares the names that the code takes from outside, and returns them.
  std::set<std::string_view> appendFreeNames(Tokens code, std::span<const Local> locals,
                                             std::span<const Statement> statements) {
    std::set<std::string_view> seen;
    std::set<std::string_view> declared;
    for (std::size_t i = 0; i < code.size(); ++i) {
      const Token& name = code[i];
      const auto covers = [&](const Local& local) {
        return name.is(local.declarator.name) && local.begin <= i && i < local.scopeEnd;
      };
      if (!name.is(Token::Kind::Name) || isAnyOf(tokenAt(code, i - 1).text, {".", "->", "::"}) ||
          isAnyOf(tokenAt(code, i + 1).text, {"(", "::"}) || bound_.contains(name.text) || isDefined(name.text) ||
          isAnyOf(name.text, {"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "true", "false"}) ||
          std::ranges::any_of(locals, covers) || !seen.insert(name.text).second)
        continue;
      const Usage usage = usageOf(name.text, code, statements);
      const std::optional<CInput> input =
          declareFreeName(name.text, usage, holdings_, definitions_, undeclared_.contains(name.text));
      if (usage.isImmediate && input && input->kind == CInput::Kind::Variable)
        unit_.original.refuse(name.range(),
                              concat("nothing says what the constant ", quote(name.text), " is; :set it"));
      // What is first met as the target of an assignment has the type of its value.
      if (input && input->isGuess && tokenAt(code, i + 1).is("=") && isAnyOf(tokenAt(code, i - 1).text, {"", ";"}) &&
          isOnTop(code, i)) {
        before_[&name] = "auto ";
        after_[&code[std::min(code.size() - 1, i + findOnTop(code.subspan(i), {";"}))]] += watch(name, "", {});
      } else if (input) {
        appendInput(name, *input, usage);
        declared.insert(name.text);
      }
    }
    return declared;
  }

  static bool isOnTop(Tokens code, std::size_t index) {
    return std::ranges::count_if(code.first(index), opensBracket) ==
           std::ranges::count_if(code.first(index), closesBracket);
  }

  void watchLocals(Tokens code, std::span<const Local> locals, const std::set<std::string_view>& inputs, bool lasts) {
    for (const Local& local : locals) {
      const Declarator& declarator = local.declarator;
      const bool isNested = local.scopeEnd != code.size();
      if (local.isLoopVariable || isStatic(declarator) || (isNested && inputs.contains(declarator.name)) ||
          tokenAt(declarator.initialiser, 0).is("["))
        continue;
      const Token& name = *std::ranges::find(declarator.shape, declarator.name, &Token::text);
      const std::set<std::string> members =
          membersOf(declarator.assignable(), usageOf(name.text, code.first(local.scopeEnd).subspan(local.begin), {}));
      const bool isScalar = scalarTypeNamed(textOf(declarator.type)) && !declarator.has("*");
      after_[&code[local.end - 1]] += watch(name, declarator.initialiser.empty() && isScalar ? "None" : "", members);
      // A byte is held in a wider register.
      const bool isTold = isScalar && ir::bitsOf(*scalarTypeNamed(textOf(declarator.type))) != 8 &&
                          std::ranges::count(declarator.shape, "[", &Token::text) < 2;
      const bool keepsType = (isPlain(declarator) || definedMembersOf(declarator.assignable())) && lasts && !isNested &&
                             !isTold && !declarator.has("auto") && !mentions(declarator.assignable(), "[ ]");
      unit_.declarations[std::string(name.text)] = keepsType ? declarator.assignable() : "";
    }
  }

  /// One function's body, or all the statements.
  void appendEntry(std::span<const Chunk> chunks) {
    const Chunk& first = chunks.front();
    // Definitions between the statements have been copied already; here they are only looked at.
    const Tokens code =
        first.hasBody() ? first.body : Tokens(first.tokens.data(), std::to_address(chunks.back().tokens.end()));
    Paste scratch{.source = program_.source()};
    for (std::size_t i = 0; i < code.size(); ++i)
      if (std::size_t past = i; beginsAsmStatement(code, i))
        scratch.statements.push_back(readAsmStatement(scratch, code, past));

    text_.pad("{\n");
    bound_.clear();
    appendTemplateParameters(first);
    std::set<std::string_view> inputs;
    for (const Declarator& parameter : parametersIn(first.parameters)) {
      const Usage usage = usageOf(parameter.name, code, scratch.statements);
      appendInput(*std::ranges::find(parameter.shape, parameter.name, &Token::text),
                  declareParameter(parameter, usage, holdings_), usage);
      bound_.insert(parameter.name);
      inputs.insert(parameter.name);
    }
    const std::vector<Local> locals = localsIn(code);
    noteArrays(locals);
    inputs.merge(appendFreeNames(code, locals, scratch.statements));
    watchLocals(code, locals, inputs, !first.hasBody());

    text_.pad(concat("__ptxi::run<", unit_.variables.size(), ">([&]() ",
                     first.hasBody() ? "-> " + resultTypeOf(first) : "", "{"));
    unit_.variables.push_back({first.hasBody() ? concat(first.names[0], "()") : "return", first.tokens.back().range()});
    for (const Chunk& chunk : chunks)
      appendCode(chunk.hasBody() ? chunk.body : chunk.tokens);
    text_.pad("\n;});\n}\n");
  }

  const Program& program_;
  const Holdings& holdings_;
  const Definitions& definitions_;
  const std::set<std::string, std::less<>>& undeclared_;
  Unit unit_;
  MappedText& text_;
  std::set<std::string_view> bound_; ///< The parameters of the entry.
  std::map<const Token*, std::string> before_;
  std::map<const Token*, std::string> after_;
};

} // namespace

Unit makeUnit(const Program& program, const Holdings& holdings, const Definitions& definitions,
              const std::set<std::string, std::less<>>& undeclared) {
  return UnitWriter(program, holdings, definitions, undeclared).run();
}

SourcePtr kernelsOf(const Program& program) {
  MappedText text;
  for (const std::vector<Chunk>* chunks : {&program.definitions(), &program.kernels()})
    for (const Chunk& chunk : *chunks) {
      appendDefinition(text, chunk, [&](Tokens tokens) { text.append(textOf(tokens), rangeOf(tokens)); });
    }
  return std::move(text).finish(program.source());
}

} // namespace ptxi::paste

#include "paste/c/macros.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

MacroToken stringified(const MacroTokens& argument, SourceRange fallback) {
  std::string text = "\"";
  for (const MacroToken& token : argument) {
    if (token.gap != 0 && &token != argument.data())
      text += ' ';
    for (const char character : token.text)
      text += character == '"' || character == '\\' ? concat('\\', character) : concat(character);
  }
  const SourceRange origin = argument.empty() ? fallback : argument.front().origin;
  return {Token::Kind::String, text + '"', origin, ' '};
}

class Expander {
public:
  Expander(const Macros& macros, const SourcePtr& source) : macros_(macros), source_(source) {}

  MacroTokens run(MacroTokens tokens) {
    std::ranges::reverse(tokens);
    const std::size_t outer = active_.size();
    MacroTokens result;
    while (!tokens.empty()) {
      while (active_.size() > outer && active_.back().remaining >= tokens.size())
        active_.pop_back();
      MacroToken token = std::move(tokens.back());
      tokens.pop_back();
      if (!replace(token, tokens, outer))
        result.push_back(std::move(token));
    }
    active_.resize(outer);
    return result;
  }

private:
  static constexpr std::size_t kMaxDepth = 256;
  static constexpr std::size_t kMaxBytes = 4 << 20;

  /// A macro whose expansion is being read, until only `remaining` tokens are left.
  struct Active {
    const Macro* macro;
    std::size_t remaining;
  };

  /// `rest` holds the following tokens, last first. The expansion goes back there, to be read again. The first `outer`
  /// active macros are the caller's.
  bool replace(MacroToken& use, MacroTokens& rest, std::size_t outer) {
    const auto found = use.kind == Token::Kind::Name && !use.frozen ? macros_.find(use.text) : macros_.end();
    if (found == macros_.end())
      return false;
    const Macro& macro = found->second;
    use.frozen = std::ranges::count(active_, &macro, &Active::macro) != 0;
    if (use.frozen || (macro.parameters && (rest.empty() || rest.back().text != "(")))
      return false;
    if (++depth_ > kMaxDepth || active_.size() > kMaxDepth)
      fail(use, concat("macros nest deeper than ", kMaxDepth), Status::Unsupported);
    const std::vector<MacroTokens> arguments =
        macro.parameters ? takeArguments(macro, use, rest) : std::vector<MacroTokens>();
    // The arguments may lie beyond the expansion that gave the name.
    while (active_.size() > outer && active_.back().remaining > rest.size())
      active_.pop_back();
    MacroTokens body = instantiate(macro, use, arguments);
    --depth_;
    if (!body.empty())
      body.front().gap = use.gap;
    active_.push_back({&macro, rest.size()});
    rest.insert(rest.end(), body.rbegin(), body.rend());
    return true;
  }

  std::vector<MacroTokens> takeArguments(const Macro& macro, const MacroToken& use, MacroTokens& rest) {
    const std::size_t wanted = macro.parameters ? macro.parameters->size() : 0;
    std::vector<MacroTokens> arguments(1);
    rest.pop_back();
    for (int depth = 0; !rest.empty() && (depth > 0 || rest.back().text != ")"); rest.pop_back()) {
      const MacroToken& token = rest.back();
      depth += int{token.text == "("} - int{token.text == ")"};
      charge(use, token);
      if (token.text == "," && depth == 0 && !(macro.isVariadic && arguments.size() == wanted))
        arguments.emplace_back();
      else
        arguments.back().push_back(token);
    }
    if (rest.empty())
      fail(use, concat("the arguments of ", quote(use.text), " have no closing ')'"));
    rest.pop_back();
    if (macro.isVariadic && arguments.size() + 1 == wanted)
      arguments.emplace_back();
    if (arguments.size() != wanted && !(wanted == 0 && arguments.size() == 1 && arguments[0].empty()))
      fail(use, concat(quote(use.text), " takes ", counted(wanted, "argument"), ", not ", arguments.size()));
    return arguments;
  }

  MacroTokens instantiate(const Macro& macro, const MacroToken& use, const std::vector<MacroTokens>& arguments) {
    const auto argumentAt = [&](std::size_t index) -> const MacroTokens* {
      if (!macro.parameters || index >= macro.body.size())
        return nullptr;
      const auto found = std::ranges::find(*macro.parameters, macro.body[index].text);
      return found == macro.parameters->end() ? nullptr : &arguments[found - macro.parameters->begin()];
    };
    const auto isPaste = [&](std::size_t index) { return index < macro.body.size() && macro.body[index].text == "##"; };

    MacroTokens result;
    bool hasLeftSide = false;
    for (std::size_t i = 0; i < macro.body.size(); ++i) {
      if (isPaste(i))
        continue;
      const bool glued = isPaste(i - 1);
      MacroTokens part = {macro.body[i]};
      if (macro.source != source_)
        part[0].origin = use.origin;
      if (part[0].text == "#" && argumentAt(i + 1) != nullptr)
        part = {stringified(*argumentAt(++i), use.origin)};
      else if (const MacroTokens* argument = argumentAt(i))
        part = glued || isPaste(i + 1) ? *argument : run(*argument);
      if (!part.empty())
        part[0].gap = macro.body[i].gap;
      for (const MacroToken& token : part)
        charge(use, token);
      const bool isEmpty = part.empty();
      if (glued && hasLeftSide)
        glue(result, part);
      hasLeftSide = !isEmpty || (glued && hasLeftSide);
      result.insert(result.end(), part.begin(), part.end());
    }
    return result;
  }

  /// Carries out `##`. After a comma it only drops that comma if nothing follows, as in `, ##__VA_ARGS__`.
  static void glue(MacroTokens& left, MacroTokens& right) {
    if (left.empty() || (left.back().text == "," && !right.empty()))
      return;
    if (!right.empty()) {
      left.back().text += right.front().text;
      left.back().frozen = false;
      right.erase(right.begin());
    } else if (left.back().text == ",") {
      left.pop_back();
    }
  }

  void charge(const MacroToken& use, const MacroToken& token) {
    constexpr std::size_t kTokenCost = 8;
    if ((bytes_ += token.text.size() + kTokenCost) > kMaxBytes)
      fail(use, concat("macros expand to more than ", byteSize(kMaxBytes)), Status::Unsupported);
  }

  [[noreturn]] void fail(const MacroToken& at, std::string message, Status status = Status::Invalid) const {
    throw Error(status, std::move(message), source_->locate(at.origin));
  }

  const Macros& macros_;
  const SourcePtr& source_;
  std::vector<Active> active_;
  std::size_t depth_ = 0;
  std::size_t bytes_ = 0;
};

} // namespace

MacroTokens macroTokensOf(Tokens tokens) {
  MacroTokens result;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const char space = tokenAt(tokens, i - 1).range().end() == token.offset ? '\0' : ' ';
    result.push_back({token.kind, std::string(token.text), token.range(), token.startsLine ? '\n' : space});
  }
  return result;
}

void define(Macros& macros, Tokens definition, const SourcePtr& source) {
  const Token& name = tokenAt(definition, 0);
  if (!name.is(Token::Kind::Name))
    throw Error(Status::Invalid, "#define needs a name", source->locate(name.range()));
  Macro macro{.source = source};
  std::size_t body = 1;
  if (tokenAt(definition, 1).is("(") && definition[1].offset == name.range().end()) {
    body = closingOf(definition, 1) + 1;
    if (body > definition.size())
      throw Error(Status::Invalid, "the macro's parameters have no closing ')'", source->locate(definition[1].range()));
    std::vector<std::string>& parameters = macro.parameters.emplace();
    for (std::size_t i = 2; i + 1 < body; ++i) {
      macro.isVariadic = definition[i].is("...");
      if (definition[i].is(Token::Kind::Name))
        parameters.emplace_back(definition[i].text);
      else if (macro.isVariadic && !definition[i - 1].is(Token::Kind::Name))
        parameters.emplace_back("__VA_ARGS__");
    }
  }
  macro.body = macroTokensOf(definition.subspan(body));
  macros[std::string(name.text)] = std::move(macro);
}

MacroTokens expand(MacroTokens tokens, const Macros& macros, const SourcePtr& source) {
  return Expander(macros, source).run(std::move(tokens));
}

MappedText spell(const MacroTokens& tokens) {
  MappedText text;
  const MacroToken* previous = nullptr;
  for (const MacroToken& token : tokens) {
    // Tokens that a macro brought together must not fuse into one.
    const bool mayFuse = previous != nullptr && previous->origin.end() != token.origin.offset &&
                         (previous->kind == Token::Kind::Punctuator) == (token.kind == Token::Kind::Punctuator);
    if (token.gap != 0 || mayFuse)
      text.pad(token.gap == '\n' ? "\n" : " ");
    text.append(token.text, token.origin);
    previous = &token;
  }
  text.pad("\n");
  return text;
}

} // namespace ptxi::paste

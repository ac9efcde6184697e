#include "paste/compile/program.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace ptxi::paste {
namespace {

using NameSet = std::set<std::string, std::less<>>;

void addNames(NameSet& names, Tokens tokens) {
  for (const Token& token : tokens)
    if (token.is(Token::Kind::Name))
      names.emplace(token.text);
}

bool isKept(const Chunk& chunk) { return chunk.kind == Chunk::Kind::Definition || chunk.kind == Chunk::Kind::Function; }

/// A definition takes the place of an earlier paste's with one of its names, so that the order stays valid.
void keep(Definitions& definitions, const SourcePtr& source, std::span<const Chunk> chunks) {
  std::vector<std::shared_ptr<const Definition>>& code = definitions.code;
  std::set<const Definition*> fresh;
  for (const Chunk& chunk : chunks) {
    if (!isKept(chunk))
      continue;
    MappedText text;
    text.append(textOf(chunk.tokens), rangeOf(chunk.tokens));
    text.pad("\n");
    auto definition = std::make_shared<Definition>(
        Definition{{chunk.names.begin(), chunk.names.end()}, {}, std::move(text).finish(source)});
    addNames(definition->mentions, chunk.tokens);
    const auto isReplaced = [&](const std::shared_ptr<const Definition>& old) {
      return !fresh.contains(old.get()) &&
             (old->source->text() == definition->source->text() ||
              std::ranges::find_first_of(old->names, definition->names) != old->names.end());
    };
    fresh.insert(definition.get());
    code.insert(std::ranges::find_if(code, isReplaced), definition);
    std::erase_if(code, isReplaced);
  }
}

/// Those that `mentioned` leads to. One with no name, such as an operator, may be used anywhere.
std::vector<SourcePtr> definitionsFor(NameSet mentioned, const Definitions& definitions) {
  std::set<const Definition*> used;
  for (std::size_t before = -1; before != used.size();) {
    before = used.size();
    for (const std::shared_ptr<const Definition>& definition : llvm::reverse(definitions.code)) {
      const auto isMentioned = [&](const std::string& name) { return mentioned.contains(name); };
      if ((definition->names.empty() || std::ranges::any_of(definition->names, isMentioned)) &&
          used.insert(definition.get()).second)
        mentioned.insert(definition->mentions.begin(), definition->mentions.end());
    }
  }
  std::vector<SourcePtr> sources;
  for (const std::shared_ptr<const Definition>& definition : definitions.code)
    if (used.contains(definition.get()))
      sources.push_back(definition->source);
  return sources;
}

std::vector<Chunk> entriesAmong(std::span<const Chunk> chunks) {
  std::vector<Chunk> entries;
  std::ranges::copy_if(chunks, std::back_inserter(entries),
                       [](const Chunk& chunk) { return chunk.kind == Chunk::Kind::Statement; });
  const bool hasAsm = std::ranges::any_of(chunks, holdsAsmStatement, &Chunk::tokens);
  // Statements that only declare do not call the functions beside them.
  if (!hasAsm || std::ranges::any_of(entries, computes, &Chunk::tokens) ||
      std::ranges::any_of(entries, holdsAsmStatement, &Chunk::tokens))
    return entries;
  entries.clear();
  std::map<std::string_view, std::set<std::string_view>> callers;
  for (const Chunk& chunk : chunks)
    for (const Token& token : chunk.hasBody() && !chunk.names.empty() ? chunk.body : Tokens())
      if (!token.is(chunk.names[0]))
        callers[token.text].insert(chunk.names[0]);
  std::ranges::copy_if(chunks, std::back_inserter(entries), [&](const Chunk& chunk) {
    return chunk.hasBody() && !chunk.names.empty() && !callers.contains(chunk.names[0]);
  });
  return entries;
}

} // namespace

Program::Program(const Paste& paste, Definitions& definitions) {
  const std::vector<Token> own = tokenize(paste.source->text(), Language::C);
  const std::vector<Chunk> chunks = chunksOf(own);
  keep(definitions, paste.source, chunks);
  NameSet mentioned;
  for (const Chunk& chunk : entriesAmong(chunks))
    for (const Tokens part :
         chunk.hasBody() ? std::vector{chunk.head, chunk.parameters, chunk.body} : std::vector{chunk.tokens})
      addNames(mentioned, part);
  for (const Chunk& chunk : chunks) {
    if (chunk.kind == Chunk::Kind::Kernel)
      addNames(mentioned, chunk.tokens);
    if (chunk.kind == Chunk::Kind::Function && !chunk.names.empty())
      functions_.emplace_back(chunk.names[0]);
  }

  for (const auto& [name, declaration] : definitions.declarations)
    if (mentioned.contains(name))
      addNames(mentioned, tokenize(declaration, Language::C));
  std::vector<SourcePtr> parts = definitionsFor(std::move(mentioned), definitions);
  parts.push_back(paste.source);
  source_ = std::make_shared<SourceFile>(std::move(parts));
  tokens_ = tokenize(source_->text(), Language::C);
  const std::size_t firstOwn = tokens_.size() - std::min(own.size(), tokens_.size());
  definitions_ = chunksOf(tokens().first(firstOwn));
  const std::vector<Chunk> again = chunksOf(tokens().subspan(firstOwn));
  for (const Chunk& entry : entriesAmong(again)) {
    Chunk* last = entries_.empty() ? nullptr : &entries_.back();
    if (last != nullptr && !entry.hasBody() && std::to_address(last->tokens.end()) == entry.tokens.data())
      last->tokens = Tokens(last->tokens.data(), last->tokens.size() + entry.tokens.size());
    else
      entries_.push_back(entry);
  }
  std::ranges::copy_if(again, std::back_inserter(kernels_),
                       [](const Chunk& chunk) { return chunk.kind == Chunk::Kind::Kernel; });
}

bool Program::needsCompiler() const {
  return std::ranges::any_of(entries_, [&](const Chunk& entry) {
    const Tokens code = entry.hasBody() ? entry.body : entry.tokens;
    const auto isCalled = [&](const Chunk& chunk) {
      return chunk.hasBody() && !chunk.names.empty() &&
             std::ranges::adjacent_find(code, [&](const Token& name, const Token& next) {
               return name.is(chunk.names[0]) && next.is("(");
             }) != code.end();
    };
    return computes(code) || std::ranges::any_of(definitions_, isCalled);
  });
}

bool mayBeVariable(std::string_view name, const Program& program) {
  return std::ranges::any_of(program.entries(), [&](const Chunk& entry) {
    const Tokens code = entry.hasBody() ? entry.body : entry.tokens;
    const std::size_t first = std::ranges::find(code, name, &Token::text) - code.begin();
    const Token& next = tokenAt(code, first + 1);
    return first < code.size() && !next.is(Token::Kind::Name) && !isAnyOf(next.text, {"(", "::", "{"});
  });
}

} // namespace ptxi::paste

#include "repl/arguments.h"

#include "launch/data/values.h"
#include "machine/memory/multimem.h"
#include "paste/tokens.h"
#include "support/text.h"

namespace ptxi::repl {

std::string_view takeWord(std::string_view& text) {
  const std::size_t closingQuote = text.starts_with('"') || text.starts_with('\'') ? text.find(text[0], 1) : 0;
  std::size_t end = closingQuote == std::string_view::npos ? 0 : closingQuote;
  for (int depth = 0; end < text.size() && (depth > 0 || (text[end] != ' ' && text[end] != '\t')); ++end)
    depth += int{mentions("([{", text.substr(end, 1))} - int{mentions(")]}", text.substr(end, 1))};
  const std::string_view word = text.substr(0, end);
  text = trim(text.substr(end));
  return word;
}

std::string takeAssignedName(std::string_view& text) {
  const std::string_view whole = text;
  std::string_view word = takeWord(text);
  const std::size_t equals = word.find('=');
  const bool isComparison =
      mentions(word, "==") || mentions(word, "!=") || mentions(word, "<=") || mentions(word, ">=");
  if (equals != std::string_view::npos && !isComparison) {
    word = word.substr(0, equals);
    text = whole.substr(equals);
  }
  text = trim(text.substr(text.starts_with('=') ? 1 : 0));
  return paste::variableName(word);
}

std::pair<std::string, std::uint64_t> takeCountedName(std::string_view& text) {
  constexpr std::uint64_t kMostObjects = 4096;
  const std::string_view word = takeWord(text);
  const std::size_t bracket = word.ends_with(']') ? word.find('[') : std::string_view::npos;
  if (bracket == std::string_view::npos || bracket == 0)
    return {std::string(word), 1};
  return {std::string(word.substr(0, bracket)),
          launch::parseCount(word.substr(bracket + 1, word.size() - bracket - 2), 1, kMostObjects)};
}

std::string_view unquoted(std::string_view word) {
  const bool isQuoted = word.size() > 1 && (word[0] == '\'' || word[0] == '"') && word.back() == word[0];
  return isQuoted ? word.substr(1, word.size() - 2) : word;
}

ir::Space takeSpace(std::string_view& text) {
  std::string_view rest = text;
  const std::string_view word = takeWord(rest);
  const bool isShared = word == "shared" || word == ".shared";
  if (!rest.empty() && (isShared || word == "global" || word == ".global"))
    text = rest;
  return isShared ? ir::Space::Shared : ir::Space::Global;
}

unsigned takeReplicas(std::string_view& text) {
  constexpr std::string_view kKey = "replicas=";
  return text.starts_with(kKey) ? launch::parseCount(takeWord(text).substr(kKey.size()), 1, machine::kMostReplicas) : 0;
}

} // namespace ptxi::repl

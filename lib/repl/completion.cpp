#include "repl/completion.h"

#include "isa/table/table.h"
#include "repl/display/display.h"
#include "repl/repl.h"
#include "support/text.h"

#include <algorithm>
#include <filesystem>

namespace ptxi::repl {
namespace {

using Candidates = std::set<std::string>;

/// The alternatives of each group in a row's syntax. The opcode is the first group.
std::vector<std::vector<std::string_view>> groupsOf(std::string_view syntax) {
  std::vector<std::vector<std::string_view>> groups;
  for (std::size_t start = 0; (start = syntax.find_first_not_of(" .?", start)) != std::string_view::npos;) {
    const std::string_view group = syntax.substr(start, syntax.find_first_of(" .?", start) - start);
    for (std::string_view& word : groups.emplace_back(split(group, '|')))
      word = word.substr(0, word.find('@'));
    start += group.size();
  }
  return groups;
}

/// `typed` is `add.r`: the words of the rows that have `add`, and every modifier so far, in groups that are still free.
Candidates mnemonicsAfter(std::string_view typed) {
  std::vector<std::string_view> words = split(typed, '.');
  const std::string_view stem = typed.substr(0, typed.size() - words.back().size());
  words.pop_back();
  Candidates candidates;
  for (const isa::Form* form : isa::allForms()) {
    std::vector<std::vector<std::string_view>> groups = groupsOf(form->syntax);
    groups.resize(words.empty() ? 1 : groups.size());
    const bool fits = std::ranges::all_of(words, [&](const std::string_view& word) {
      const auto last = &word == words.data() ? groups.begin() + 1 : groups.end();
      const auto group = std::find_if(groups.begin(), last,
                                      [&](const auto& choices) { return std::ranges::count(choices, word) != 0; });
      if (group != last)
        group->clear();
      return group != last;
    });
    for (std::size_t i = 0; fits && i < groups.size(); ++i)
      for (const std::string_view word : groups[i])
        candidates.insert(concat(stem, word));
  }
  return candidates;
}

Candidates filesAfter(std::string_view typed) {
  const std::string_view folder = typed.substr(0, typed.rfind('/') + 1);
  Candidates candidates;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    std::error_code unreadable;
    candidates.insert(concat(folder, entry->path().filename().string(), entry->is_directory(unreadable) ? "/" : ""));
  }
  return candidates;
}

Candidates commandArguments(std::string_view before, std::string_view word, std::span<const std::string> names) {
  const std::string_view command = before.substr(0, before.find(' '));
  Candidates candidates;
  if (before.empty() || command == ":help") {
    for (const Repl::Command& each : Repl::commands())
      candidates.insert(concat(before.empty() ? ":" : "", each.name));
    if (!before.empty())
      candidates.merge(mnemonicsAfter(word));
  } else if (command == ":arch") {
    for (const arch::Arch& arch : arch::archPresets())
      candidates.insert(arch.name);
  } else if (trim(before) == ":export") {
    candidates.insert("cuda");
  } else if (isAnyOf(command, {":load", ":save", ":export"})) {
    candidates = filesAfter(word);
  } else if (before.ends_with(" as ")) {
    for (const std::string_view view : viewNames())
      candidates.emplace(view);
  } else {
    candidates.insert(names.begin(), names.end());
  }
  return candidates;
}

/// At the start, or after a statement, a label, a guard or a template's opening quote.
bool expectsOpcode(std::string_view before) {
  before = trim(before);
  const std::string_view lastWord = before.substr(before.find_last_of(" \t\";") + 1);
  return before.empty() || std::string_view(";{}:\"").find(before.back()) != std::string_view::npos ||
         lastWord.starts_with('@');
}

Candidates operandNames(std::span<const std::string> names) {
  Candidates candidates(names.begin(), names.end());
  for (const ir::SpecialRegister& special : ir::specialRegisters()) {
    const std::string name(special.name);
    if (special.shape == ir::SpecialRegister::Shape::Scalar)
      candidates.insert(name);
    else if (special.shape == ir::SpecialRegister::Shape::Vector)
      candidates.insert({name + ".x", name + ".y", name + ".z"});
  }
  return candidates;
}

} // namespace

Completion complete(std::string_view line, std::span<const std::string> names) {
  const bool isCommand = line.starts_with(':');
  std::size_t start = line.find_last_of(isCommand ? " \t" : " \t\n\",;{}[(|@!+") + 1;
  start += !isCommand && line.substr(start).starts_with("%%") ? 1 : 0;
  const std::string_view before = line.substr(0, start);
  const std::string_view word = line.substr(start);
  const Candidates candidates = isCommand ? commandArguments(before, word, names)
                                : expectsOpcode(before) && !before.ends_with('@') && !word.starts_with('%')
                                    ? mnemonicsAfter(word)
                                    : operandNames(names);
  Completion completion{start};
  for (const std::string& candidate : candidates)
    if (candidate.starts_with(word))
      completion.candidates.push_back(candidate);
  return completion;
}

} // namespace ptxi::repl

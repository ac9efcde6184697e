#include "ptxi/options/options.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>
#include <getopt.h>

namespace ptxi::cli {
namespace {

/// getopt_long's view of a table. It reports the option at index i as kFirstCode + i, or as its letter.
struct GetoptTable {
  static constexpr int kOperand = 1;
  static constexpr int kFirstCode = 256;

  explicit GetoptTable(const OptionTable& table) {
    for (const OptionTable::Section& section : table.sections())
      for (const Option& entry : section.options) {
        const bool hasValue = !entry.value.empty();
        const int code = kFirstCode + static_cast<int>(entries.size());
        longOptions.push_back({entry.name.c_str(), hasValue ? required_argument : no_argument, nullptr, code});
        if (entry.letter != 0)
          letters += concat(entry.letter, hasValue ? ":" : "");
        entries.push_back(&entry);
      }
    longOptions.emplace_back();
  }

  const Option* find(int code) const {
    if (code >= kFirstCode)
      return entries[code - kFirstCode];
    const auto found = std::ranges::find(entries, code, &Option::letter);
    return code == 0 || found == entries.end() ? nullptr : *found;
  }

  [[noreturn]] void refuse(std::string_view typed) const {
    std::vector<std::string> spellings;
    spellings.reserve(entries.size());
    for (const Option* entry : entries)
      spellings.push_back("--" + entry->name);
    const std::vector<std::string_view> candidates(spellings.begin(), spellings.end());
    const std::string hint = didYouMean(typed, candidates);
    throw Error(Status::Invalid, concat("unknown option ", quote(typed), hint.empty() ? "; --help lists them" : hint));
  }

  std::vector<const Option*> entries;
  std::vector<option> longOptions;
  std::string letters = "-:"; // Keep the words in order, and tell a missing value from an unknown option.
};

void applyOption(const Option& entry, const std::string& value) {
  try {
    entry.apply(value);
  } catch (const Error& error) {
    std::vector<Diagnostic> diagnostics = error.diagnostics();
    if (diagnostics.front().location.file.empty())
      diagnostics.front().message.insert(0, concat("--", entry.name, ": "));
    throw Error(error.status(), std::move(diagnostics));
  }
}

} // namespace

std::vector<std::string> Operands::exactly(std::initializer_list<std::string_view> names) const {
  std::vector<std::string> all = words;
  all.insert(all.end(), afterDashes.begin(), afterDashes.end());
  if (all.size() < names.size())
    throw Error(Status::Invalid, concat("missing ", names.begin()[all.size()], "; --help shows the usage"));
  if (all.size() > names.size())
    throw Error(Status::Invalid, concat("unexpected argument ", quote(all[names.size()]), "; --help shows the usage"));
  return all;
}

void OptionTable::section(std::string title) { sections_.push_back({std::move(title), {}}); }

void OptionTable::add(Option option) {
  if (sections_.empty())
    section("Options");
  sections_.back().options.push_back(std::move(option));
}

void OptionTable::flag(std::string name, std::string help, bool& target) {
  add({std::move(name), "", std::move(help), [&target](const std::string&) { target = true; }});
}

void OptionTable::text(std::string name, std::string value, std::string help, std::string& target, char letter) {
  const auto store = [&target](const std::string& given) { target = given; };
  add({std::move(name), std::move(value), std::move(help), store, letter});
}

const Option* OptionTable::find(std::string_view name) const {
  for (const Section& section : sections_)
    for (const Option& option : section.options)
      if (option.name == name)
        return &option;
  return nullptr;
}

Operands OptionTable::parse(std::span<const std::string> words) const {
  const GetoptTable table(*this);
  std::vector<char*> argv = {const_cast<char*>("ptxi")};
  for (const std::string& word : words)
    argv.push_back(const_cast<char*>(word.c_str()));
  const int argc = static_cast<int>(argv.size());
  argv.push_back(nullptr);

  Operands operands;
  optind = 0; // Starts afresh.
  while (true) {
    const int position = std::max(optind, 1);
    if (endsAtFirstOperand_ && position < argc && !std::string_view(argv[position]).starts_with("--"))
      break;
    const int code = getopt_long(argc, argv.data(), table.letters.c_str(), table.longOptions.data(), nullptr);
    if (code == -1)
      break;
    const std::string_view word = argv[position];
    if (code == GetoptTable::kOperand) {
      operands.words.emplace_back(word);
      continue;
    }
    const std::string_view typed = word.substr(0, word.find('='));
    const Option* entry = table.find(code == '?' || code == ':' ? optopt : code);
    // An abbreviation that works today would break when the next option is added.
    if (entry == nullptr || (typed.starts_with("--") && typed.substr(2) != entry->name))
      table.refuse(typed);
    if (code == '?')
      throw Error(Status::Invalid, concat("--", entry->name, " takes no value"));
    const std::string value = optarg != nullptr ? optarg : "";
    const bool swallowedAnOption = optarg == argv[position + 1] && value.starts_with("--");
    if (!entry->value.empty() && (value.empty() || swallowedAnOption))
      throw Error(Status::Invalid, concat("--", entry->name, " needs a value: --", entry->name, ' ', entry->value));
    applyOption(*entry, value);
    operands.options.emplace_back(entry->name, value);
  }
  operands.afterDashes.assign(argv.begin() + optind, argv.begin() + argc);
  return operands;
}

} // namespace ptxi::cli

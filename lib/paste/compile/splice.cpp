#include "paste/compile/splice.h"

#include "paste/compile/harness.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace ptxi::paste {
namespace {

using Words = llvm::SmallVector<llvm::StringRef>;

Words wordsOfPtx(std::string_view line) {
  Words words;
  llvm::SplitString(line, words, " \t,;[]{}()+|!@=");
  return words;
}

std::uint64_t numberIn(const Words& words, std::size_t index) {
  std::uint64_t number = 0;
  return index < words.size() && !words[index].getAsInteger(10, number) ? number : 0;
}

bool isMarker(const Words& words, std::string_view kind) {
  return words.size() > 3 && words[0] == "//" && words[1] == "ptxi" && std::string_view(words[2]) == kind;
}

bool namesFile(std::string_view line, std::string_view name) {
  return trim(line).starts_with(".file") && mentions(line, concat(name, '"'));
}

bool isVariableMarker(const Words& words, std::string_view use) { return words.size() == 7 && isMarker(words, use); }

class Splicer {
public:
  Splicer(const Unit& unit, std::string_view ptx, std::string_view unitName, const Holdings& holdings)
      : unit_(unit), holdings_(holdings), lines_(split(ptx, '\n')) {
    paste_ = {.source = unit.original.source, .remarks = unit.original.remarks, .isCompiled = true};
    for (const std::string_view line : lines_)
      survey(line, wordsOfPtx(line), unitName);
  }

  Paste run() {
    for (const std::string_view line : lines_) {
      const Words words = wordsOfPtx(line);
      const std::string_view first = words.empty() ? "" : words[0];
      if (first == ".section")
        break;
      if (first == ".loc")
        locate(words);
      else if (isMarker(words, "asm"))
        addOriginal(words);
      else if (isVariableMarker(words, "in") || isVariableMarker(words, "out"))
        addVariable(words);
      else if (mentions(line, concat(".entry ", kEntryName)))
        isInEntry_ = true;
      else if (!first.starts_with("//") && !isAnyOf(first, {".version", ".target", ".address_size", ".file"}) &&
               !trim(line).empty())
        addLine(line, words);
    }
    return std::move(paste_);
  }

private:
  void survey(std::string_view line, const Words& words, std::string_view unitName) {
    if (namesFile(line, unitName))
      unitFile_ = numberIn(words, 1);
    if (isVariableMarker(words, "in"))
      inputs_[nameOf(words)] = words[6];
    const bool keepsInput = isVariableMarker(words, "out") && inputs_[nameOf(words)] == std::string_view(words[6]);
    for (const std::string_view word : words)
      uses_[word] += keepsInput ? 0 : 1;
  }

  std::string nameOf(const Words& marker) const {
    const Unit::Variable& variable = unit_.variables.at(numberIn(marker, 3));
    std::string steps;
    for (std::uint64_t path = numberIn(marker, 4); path != 0; path /= kPathBase) {
      const std::uint64_t step = path % kPathBase;
      if (path >= kPathBase || !variable.isLabel)
        steps.insert(0, step >= kFirstMember ? concat('.', "xyzw"[step - kFirstMember]) : concat('[', step - 1, ']'));
    }
    return variable.name + steps;
  }

  /// Code from a header keeps the place of the code before it.
  void locate(const Words& words) {
    if (numberIn(words, 1) != unitFile_ || numberIn(words, 2) == 0)
      return;
    place_ = unit_.mapping.originOf(placeIn(*unit_.text, numberIn(words, 2), numberIn(words, 3)));
  }

  void addOriginal(const Words& words) {
    Statement statement = unit_.original.statements.at(numberIn(words, 3));
    for (std::size_t next = 4; Operand & operand : statement.operands) {
      if (operand.constraint != 'C' && next < words.size())
        operand.text = words[next++];
      if (operand.isRegister() && !evaluate(operand.expression, {}).value)
        paste_.aliases.emplace(operand.text, operand.name);
      operand = {.constraint = 'C', .label = operand.label, .range = operand.range, .text = operand.text};
    }
    paste_.statements.push_back(std::move(statement));
    isOpen_ = false;
  }

  void addVariable(const Words& words) {
    const std::string name = nameOf(words);
    const std::string_view held = words[6];
    const bool isInput = words[2] == "in";
    if (inputs_[name] == held && uses_[held] == 1)
      return; // The code never touches it.
    const ir::Type type = kMarkedTypes[numberIn(words, 5) % std::size(kMarkedTypes)];
    const SourceRange range = unit_.variables[numberIn(words, 3)].range;
    // A scope may be left in several ways, which must all write the one register.
    const Operand::Access access = isInput                        ? Operand::Access::In
                                   : written_.insert(name).second ? Operand::Access::Out
                                                                  : Operand::Access::InOut;
    if (isInput)
      written_.erase(name);
    Statement statement{.syntax = Statement::Syntax::Percent, .range = range};
    statement.operands = {{.access = access,
                           .constraint = constraintFor(type),
                           .name = name,
                           .expression = name,
                           .range = range,
                           .declared = type}};
    const std::string other = concat('%', held);
    if (type == ir::Type::Pred)
      statement.text.append(
          isInput ? concat("selp.u32 ", other, ", 1, 0, %0;") : concat("setp.ne.u32 %0, ", other, ", 0;"), range);
    else
      statement.text.append(
          concat("mov.b", ir::bitsOf(type), ' ', isInput ? other + ", %0;" : concat("%0, ", other, ';')), range);
    paste_.statements.push_back(std::move(statement));
    paste_.aliases.emplace(held, name);
    isOpen_ = false;
  }

  /// Whether the line declares memory that the dialogue declares for itself. It takes note of any other.
  bool redeclares(std::string& line, const Words& words) {
    const auto space = std::ranges::find_if(words, [](llvm::StringRef word) {
      return isAnyOf(word, {".global", ".shared", ".const", ".local"});
    });
    const auto symbol = std::find_if(space, words.end(),
                                     [](llvm::StringRef word) { return word[0] != '.' && !llvm::isDigit(word[0]); });
    if (symbol == words.end())
      return false;
    const std::string_view name = *symbol;
    if (name.starts_with(kBufferPrefix) || holdings_.buffers.contains(name))
      return true;
    if (const std::string source = demangle(name); *space == ".shared" && source != name)
      renamed_[std::string(name)] = source.substr(source.rfind(':') + 1);
    else if (name.starts_with('_') || name.starts_with('$'))
      paste_.scratch.emplace_back(name);
    // Compilers declare arrays as bytes.
    const auto array = unit_.arrays.find(renamed_.contains(name) ? renamed_.find(name)->second : name);
    if (array != unit_.arrays.end() && symbol[-1] == ".b8" && symbol + 2 == words.end() &&
        array->second != ir::Type::Pred)
      line = concat(std::string_view(line).substr(0, line.find(".b8")), '.', ir::nameOf(array->second), ' ', name, '[',
                    numberIn(words, words.size() - 1) / ir::bytesOf(array->second), "];");
    return false;
  }

  void addLine(std::string_view original, const Words& words) {
    std::string line(trim(original.substr(0, original.find("//"))));
    if (redeclares(line, words))
      return;
    // The paste is only a part of a kernel, so it must come to its end and not return.
    entryDepth_ += isInEntry_ ? std::ranges::count(line, '{') - std::ranges::count(line, '}') : 0;
    if (isInEntry_ && line.ends_with("ret;") && words.back() == "ret")
      line.replace(line.size() - 4, 4, "bra $L__end;");
    if (isInEntry_ && line == "}" && entryDepth_ == 0) {
      line = "$L__end: }";
      isInEntry_ = false;
    }
    for (const std::string_view word : words) {
      const auto renamed = renamed_.find(word);
      if (word.starts_with(kBufferPrefix) || renamed != renamed_.end())
        line.replace(line.find(word), word.size(),
                     renamed != renamed_.end() ? renamed->second : word.substr(kBufferPrefix.size()));
    }
    if (!std::exchange(isOpen_, true))
      paste_.statements.push_back({.syntax = Statement::Syntax::Basic, .isGenerated = true, .range = place_});
    paste_.statements.back().text.append(line + '\n', place_);
  }

  const Unit& unit_;
  const Holdings& holdings_;
  std::vector<std::string_view> lines_;
  Paste paste_;
  std::uint64_t unitFile_ = 0;
  SourceRange place_;
  bool isInEntry_ = false;
  std::ptrdiff_t entryDepth_ = 0;
  bool isOpen_ = false;                            ///< The last statement is the compiler's, and takes more lines.
  std::map<std::string, std::string_view> inputs_; ///< The register that each variable begins in.
  std::map<std::string_view, unsigned> uses_;
  std::set<std::string> written_;
  std::map<std::string, std::string, std::less<>> renamed_; ///< Shared variables of functions, by their symbols.
};

} // namespace

Paste splice(const Unit& unit, std::string_view ptx, std::string_view unitName, const Holdings& holdings) {
  return Splicer(unit, ptx, unitName, holdings).run();
}

std::string withPastesPlaces(std::string_view ptx, const SourceFile& text, std::string_view unitName) {
  const std::vector<std::string_view> lines = split(ptx, '\n');
  const auto own = std::ranges::find_if(lines, [&](std::string_view line) { return namesFile(line, unitName); });
  const std::uint64_t file = own == lines.end() ? 0 : numberIn(wordsOfPtx(*own), 1);
  std::string result;
  for (const std::string_view line : lines) {
    const Words words = wordsOfPtx(line);
    if (namesFile(line, unitName))
      result += concat(".file ", file, " \"<paste>\"\n");
    else if (words.size() > 3 && words[0] == ".loc" && numberIn(words, 1) == file && numberIn(words, 2) != 0)
      result +=
          concat(".loc ", file, ' ', text.locate(placeIn(text, numberIn(words, 2), numberIn(words, 3))).line, " 0\n");
    else if (words.empty() || words[0] != ".loc")
      result += concat(line, '\n');
  }
  return result;
}

SourceRange placeIn(const SourceFile& text, unsigned line, unsigned column) {
  const std::string_view whole = text.text();
  std::size_t start = 0;
  for (unsigned i = 1; i < line && start < whole.size(); ++i)
    start = std::min(whole.find('\n', start), whole.size() - 1) + 1;
  start = std::min(column == 0 ? whole.find_first_not_of(' ', start) : start + column - 1, whole.size());
  const std::size_t length =
      llvm::StringRef(whole).substr(start).take_while([](char c) { return llvm::isAlnum(c) || c == '_'; }).size();
  return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(std::max<std::size_t>(length, 1))};
}

} // namespace ptxi::paste

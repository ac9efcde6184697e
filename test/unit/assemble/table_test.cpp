// Spells instructions from the rows of the table, rightly and wrongly, and asks ptxas about each.

#include "assemble/matching/gates.h"
#include "assemble/matching/notation.h"
#include "judge.h"
#include "support/files.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>
#include <set>

#include <unistd.h>

namespace ptxi::assemble {
namespace {

/// One line that opens a kernel, and declares what the spellings name.
std::string prologueFor(Dialect dialect) {
  std::string text = concat(".version ", ir::versionName(dialect.version), " .target ", targetName(dialect.target),
                            " .address_size 64 .entry k() { .reg .pred %r1_<10>; L: ");
  for (unsigned bits = 8; bits <= (dialect.version >= 83 && dialect.target.sm >= 70 ? 128U : 64U); bits *= 2)
    text += concat(".reg .b", bits, " %r", bits, "_<10>; ");
  return text + (dialect.version >= 60 && dialect.target.sm >= 30 ? "T: .branchtargets L;\n" : "\n");
}

class Speller {
public:
  /// The draws depend only on the row and the dialect, so a new instruction leaves the others' spellings as they are.
  Speller(const Row& row, Dialect dialect) { // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
    const std::string key = concat(row.form->syntax, row.form->operands, dialect.version, targetName(dialect.target));
    std::seed_seq seed(key.begin(), key.end());
    random_.seed(seed);
  }

  /// With `damaged`, one modifier is moved or dropped, or one of a sibling row is added.
  std::string spell(const Row& row, bool damaged) {
    std::vector<std::string_view> words;
    std::size_t nameLength = 0;
    for (const ModifierGroup& group : row.groups) {
      if (group.required || below(2) == 0)
        words.push_back(pick(group.choices).word);
      nameLength += group.inName ? 1 : 0;
    }
    const ir::Mnemonic sound = ir::Mnemonic::parse(join(row.opcode, words));
    const Row& sibling = pick(rowsOf(row.opcode));
    const std::size_t damage = damaged && words.size() > nameLength ? below(3) : 2;
    if (damage == 0 && !ir::typeNamed(words[nameLength]) && !ir::spaceNamed(words[nameLength]))
      std::rotate(words.begin() + static_cast<std::ptrdiff_t>(nameLength),
                  words.begin() + static_cast<std::ptrdiff_t>(nameLength + 1), words.end());
    else if (damage == 1)
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(nameLength + below(words.size() - nameLength)));
    else if (damaged && !sibling.groups.empty())
      words.push_back(pick(pick(sibling.groups).choices).word);

    std::string operands;
    for (const OperandPattern& pattern : row.operands)
      if (!pattern.optional || below(2) == 0)
        operands += concat(operands.empty() ? " " : ", ", operand(pattern, {.mnemonic = &sound}));
    return concat(join(row.opcode, words), operands, ';');
  }

private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  template <class Items>
  const typename Items::value_type& pick(const Items& items) {
    return items[below(items.size())];
  }

  static std::string join(std::string_view opcode, const std::vector<std::string_view>& words) {
    std::string text(opcode);
    for (const std::string_view word : words)
      text += concat('.', word);
    return text;
  }

  static std::string vector(unsigned bits, unsigned length) {
    std::string text;
    for (unsigned i = 0; i < length; ++i)
      text += concat(i == 0 ? "{" : ", ", "%r", bits, '_', i);
    return text + '}';
  }

  std::string operand(const OperandPattern& pattern, const ir::Instruction& instruction) {
    using enum OperandPattern::Shape;
    switch (pattern.shape) {
    case Label: return "L";
    case Labels: return "T";
    case Address:
      return concat(pattern.space == ir::Space::Tensor ? "[%r32_9" : "[%r64_9",
                    pattern.parts.empty() ? "" : ", " + value(pattern.parts[0], instruction), ']');
    case Pair:
      return concat(value(pattern.parts[0], instruction), pattern.parts[1].optional && below(2) == 0 ? "" : "|%r1_9");
    default: return value(pattern, instruction);
    }
  }

  std::string value(const OperandPattern& pattern, const ir::Instruction& instruction) {
    const ir::Type type = typeOf(pattern, instruction);
    const unsigned bits = type == ir::Type::Pred ? 1 : std::max(bitsOf(type), 8U);
    if (pattern.takes == OperandPattern::Takes::Immediate)
      return concat(pattern.range ? pattern.range->first : 1 << below(5));
    switch (pattern.vector) {
    case OperandPattern::Vector::Fixed: return vector(bits, pattern.length);
    case OperandPattern::Vector::Any: return vector(bits, 1U << below(4));
    case OperandPattern::Vector::Pack: return vector(bits / 2, 2);
    case OperandPattern::Vector::ByModifier:
      if (instruction.vectorLength() > 1)
        return vector(bits, instruction.vectorLength());
      break;
    case OperandPattern::Vector::None: break;
    }
    return concat("%r", bits, "_8");
  }

  std::mt19937 random_;
};

/// The first error that ptxas gives for each line of `text` that has one.
std::map<std::size_t, std::string> askPtxas(const std::string& text, ir::Target target) {
  const std::string stem = concat(testing::TempDir(), "ptxi-table-", getpid());
  writeFile(stem + ".ptx", text);
  const std::string command = concat("timeout 60 ptxas -arch ", target.sm < 100 ? "sm_90a" : targetName(target),
                                     " -o /dev/null '", stem, ".ptx' 2>'", stem, ".log'");
  EXPECT_NE(std::system(command.c_str()), 0); // NOLINT(cert-env33-c,concurrency-mt-unsafe)
  const std::string log = readText(stem + ".log");
  std::filesystem::remove(stem + ".ptx");
  std::filesystem::remove(stem + ".log");
  std::map<std::size_t, std::string> errors;
  constexpr std::string_view kMark = ", line ";
  for (const std::string_view line : split(log, '\n'))
    if (const std::size_t at = line.find(kMark); at != std::string_view::npos &&
                                                 line.find("; warning") == std::string_view::npos &&
                                                 line.find("; info") == std::string_view::npos)
      errors.emplace(std::stoul(std::string(line.substr(at + kMark.size()))), line.substr(at));
  return errors;
}

/// For each spelling, ptxas's error or "". Nothing for one that ptxas dies of.
std::vector<std::optional<std::string>> verdictsOfPtxas(Dialect dialect, std::span<const std::string> spellings) {
  constexpr std::size_t kBatch = 500;
  std::vector<std::optional<std::string>> verdicts;
  while (verdicts.size() < spellings.size()) {
    const auto batch = spellings.subspan(verdicts.size(), std::min(kBatch, spellings.size() - verdicts.size()));
    // An error after each spelling shows how far ptxas came, and spares it the code generation.
    std::string text = prologueFor(dialect);
    for (const std::string& spelling : batch)
      text += spelling + "\nadd.u32 %r32_0, 1;\n";
    std::map<std::size_t, std::string> errors = askPtxas(text + "}\n", dialect.target);
    std::size_t done = 0;
    for (; done < batch.size() && errors.contains(2 * done + 3); ++done)
      verdicts.emplace_back(errors[2 * done + 2]);
    if (done < batch.size())
      verdicts.emplace_back();
  }
  return verdicts;
}

/// ptxas ignores a few modifiers where they mean nothing; docs/reference/assembler.md lists them.
bool isRefusedOnPurpose(std::string_view message) {
  const auto says = [&](std::string_view part) { return message.find(part) != std::string_view::npos; };
  return says("without .sync_restrict") || (says("tensormap") && says("it does without")) ||
         (says("st.async") && (says("not a vector") || says("expected a vector") || says("also needs ."))) ||
         (says("sust.") && (says("not a vector") || says("expected a vector"))) ||
         (says("st.bulk") && says("needs .u64")) ||
         ((says("tcgen05") || says("multimem")) && says("it does without")) ||
         (says("m16n8k16") && (says(".e4m3") || says(".e5m2") || says("kind::f8f6f4")) && says("matrix ") &&
          says(" here, not "));
}

/// The ptxas of CUDA 13.0 takes these, and so does ptxi. Nor does ptxi check the forms of layout v1.
bool isRefusedOnlyByLaterPtxas(std::string_view message) {
  const auto says = [&](std::string_view part) { return message.find(part) != std::string_view::npos; };
  return (says("Illegal modifier '.gpu'") && says("'.mmio'")) ||
         says(".aligned modifier required for instruction 'tcgen05.ld") || says("'::func' with instruction") ||
         says("Illegal modifier '.layout::v1'");
}

void compareWithPtxas(Dialect dialect, int sound, int damaged) {
  const std::string prologue = prologueFor(dialect);
  std::set<std::string> distinct;
  for (const std::string_view opcode : opcodes())
    for (const Row& row : opcode == "call" ? std::span<const Row>() : rowsOf(opcode)) {
      Speller speller(row, dialect);
      for (int round = 0; round < sound + damaged; ++round)
        distinct.insert(speller.spell(row, round >= sound));
    }

  const std::vector<std::string> spellings(distinct.begin(), distinct.end());
  const std::vector<std::optional<std::string>> theirs = verdictsOfPtxas(dialect, spellings);
  EXPECT_LT(std::ranges::count(theirs, std::optional<std::string>()), std::ssize(spellings) / 50);
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    const Verdict ours = judge(concat(prologue, spellings[i], '}'));
    const std::string theirError = theirs[i].value_or(ours.message);
    if (theirError.empty() ? isRefusedOnPurpose(ours.message)
                           : dialect.version > kNewestWholeVersion && isRefusedOnlyByLaterPtxas(theirError))
      continue;
    if ((ours.status == Status::Invalid) == theirError.empty())
      ADD_FAILURE() << ir::versionName(dialect.version) << ' ' << targetName(dialect.target) << ": " << spellings[i]
                    << " is refused only by " << (theirError.empty() ? "us: " + ours.message : "ptxas" + theirError);
  }
}

TEST(Table, AgreesWithPtxas) {
  if (std::system("command -v ptxas >/dev/null") != 0) // NOLINT(cert-env33-c,concurrency-mt-unsafe)
    GTEST_SKIP() << "ptxas is not installed";
  compareWithPtxas({88, {90, 'a'}}, 6, 4);
  const Dialect older[] = {{31, {20}}, {50, {60}}, {63, {70}}, {70, {80}},
                           {78, {90}}, {88, {52}}, {88, {75}}, {88, {86}}};
  for (const Dialect dialect : older)
    compareWithPtxas(dialect, 1, 0);
}

TEST(Table, AgreesWithPtxasOnBlackwell) {
  if (std::system("ptxas --help 2>/dev/null | grep -q sm_110a") != 0) // NOLINT(cert-env33-c,concurrency-mt-unsafe)
    GTEST_SKIP() << "there is no ptxas of CUDA 13 or later";
  compareWithPtxas({90, {100, 'a'}}, 2, 2);
  const Dialect others[] = {{86, {100, 'a'}}, {88, {100}},      {88, {100, 'f'}}, {90, {103, 'a'}},
                            {90, {110, 'a'}}, {90, {110, 'f'}}, {87, {120, 'a'}}, {90, {121, 'f'}}};
  for (const Dialect dialect : others)
    compareWithPtxas(dialect, 1, 0);
}

TEST(Table, AgreesWithPtxasOnPtx94) {
  if (std::system("ptxas --help 2>/dev/null | grep -q sm_107a") != 0) // NOLINT(cert-env33-c,concurrency-mt-unsafe)
    GTEST_SKIP() << "there is no ptxas of CUDA 13.4 or later";
  compareWithPtxas({94, {100, 'a'}}, 2, 2);
  const Dialect others[] = {{91, {100, 'a'}}, {92, {120, 'f'}}, {93, {110, 'a'}},
                            {94, {80}},       {94, {90}},       {94, {120, 'a'}}};
  for (const Dialect dialect : others)
    compareWithPtxas(dialect, 1, 0);
}

} // namespace
} // namespace ptxi::assemble

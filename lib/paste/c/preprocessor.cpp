#include "paste/c/preprocessor.h"

#include "paste/c/expression.h"
#include "paste/compile/structure.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::paste {
namespace {

using Names = std::vector<std::string>;

/// What nvcc 13.0 defines while it compiles device code.
Macros compilerMacros(ir::Target target) {
  Macros macros;
  const auto add = [&](const std::string& name, unsigned value) {
    macros[name].body = {{Token::Kind::Number, std::to_string(value)}};
  };
  add("__CUDA_ARCH__", target.sm * 10);
  if (target.suffix != 0 && target.sm >= 100)
    add("__CUDA_ARCH_FAMILY_SPECIFIC__", target.sm * 10);
  if (target.suffix == 'a') {
    add(concat("__CUDA_ARCH_FEAT_SM", target.sm, "_ALL"), 1);
    add("__CUDA_ARCH_SPECIFIC__", target.sm * 10);
  }
  for (const char* name : {"__CUDACC__", "__NVCC__", "__LP64__", "__linux__", "__x86_64__", "__GNUC__"})
    add(name, 1);
  add("__CUDACC_VER_MAJOR__", 13);
  add("__CUDACC_VER_MINOR__", 0);
  add("CUDA_VERSION", 13000);
  add("CUDART_VERSION", 13000);
  add("__cplusplus", 201703);
  return macros;
}

std::vector<Tokens> linesOf(Tokens tokens) {
  std::vector<Tokens> lines;
  for (std::size_t start = 0, end = 1; start < tokens.size(); ++end)
    if (end == tokens.size() || tokens[end].startsLine) {
      lines.push_back(tokens.subspan(start, end - start));
      start = end;
    }
  return lines;
}

/// One branch of an #if.
struct Branch {
  bool isTaken = true;
  bool isDecided = true; ///< This branch or an earlier one was taken.
  SourceRange range;
  Names unknown; ///< The names in the condition that are no macros.
};

class Preprocessor {
public:
  Preprocessor(const SourcePtr& source, Macros macros) : source_(source), macros_(std::move(macros)) {}

  void run(const std::vector<Tokens>& lines) {
    for (const Tokens line : lines) {
      const auto off = std::ranges::find(branches_, false, &Branch::isTaken);
      if (off != branches_.end() && holdsAsmStatement(line) &&
          (skipped.empty() || skipped.back().range.offset != off->range.offset))
        skipped.push_back(*off);
      if (line[0].is("#") && isDirectiveName(tokenAt(line, 1).text)) {
        directive(line, off == branches_.end());
      } else if (off == branches_.end()) {
        const MacroTokens tokens = macroTokensOf(line);
        pending_.insert(pending_.end(), tokens.begin(), tokens.end());
      }
    }
    flush();
  }

  const Macros& macros() const { return macros_; }

  MacroTokens output;
  std::vector<Branch> skipped; ///< Those that keep an asm statement out.

private:
  static bool isDirectiveName(std::string_view word) {
    return isAnyOf(word, {"define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "include", "pragma",
                          "error", "warning", "line"});
  }

  void flush() {
    const MacroTokens tokens = expand(std::exchange(pending_, {}), macros_, source_);
    output.insert(output.end(), tokens.begin(), tokens.end());
  }

  void directive(Tokens line, bool isActive) {
    constexpr std::size_t kMaxNesting = 256;
    const std::string_view name = line[1].text;
    if (name.starts_with("if")) {
      if (branches_.size() == kMaxNesting)
        throw Error(Status::Unsupported, concat("#if nests deeper than ", kMaxNesting), source_->locate(rangeOf(line)));
      branches_.push_back({.isDecided = !isActive});
      enterBranch(line);
    } else if (name == "elif" || name == "else") {
      // A copy that begins within a conditional began in the branch that was wanted.
      if (branches_.empty())
        branches_.emplace_back();
      enterBranch(line);
    } else if (name == "endif" && !branches_.empty()) {
      branches_.pop_back();
    } else if (isActive && name == "define") {
      flush();
      define(macros_, line.subspan(2), source_);
    } else if (isActive && name == "undef") {
      flush();
      macros_.erase(std::string(tokenAt(line, 2).text));
    } else if (isActive && name == "error") {
      throw Error(Status::Invalid, std::string(textOf(line)), source_->locate(rangeOf(line)));
    }
  }

  void enterBranch(Tokens line) {
    Branch& branch = branches_.back();
    branch.range = rangeOf(line);
    branch.unknown.clear();
    branch.isTaken = !branch.isDecided && holds(line, branch.unknown);
    branch.isDecided |= branch.isTaken;
  }

  bool isDefined(std::string_view name, Names& unknown) const {
    if (!macros_.contains(name))
      unknown.emplace_back(name);
    return macros_.contains(name);
  }

  bool holds(Tokens line, Names& unknown) const {
    if (line[1].is("else"))
      return true;
    if (line[1].is("ifdef") || line[1].is("ifndef"))
      return isDefined(tokenAt(line, 2).text, unknown) == line[1].is("ifdef");
    MacroTokens condition;
    for (std::size_t i = 2; i < line.size(); ++i) {
      condition.push_back({line[i].kind, std::string(line[i].text), line[i].range(), ' '});
      if (!line[i].is("defined"))
        continue;
      const std::size_t parenthesised = tokenAt(line, i + 1).is("(") ? 1 : 0;
      condition.back().text = isDefined(tokenAt(line, i + 1 + parenthesised).text, unknown) ? "1" : "0";
      i += 1 + 2 * parenthesised;
    }
    const Evaluation result = evaluate(spell(expand(condition, macros_, source_)).text(), [&](const std::string& name) {
      if (name != "true" && name != "false")
        unknown.push_back(name);
      return Scalar{ir::Type::S32, name == "true" ? 1U : 0U};
    });
    if (!result.value)
      throw Error(Status::Invalid, "cannot work out this condition: " + result.problem, source_->locate(rangeOf(line)));
    return result.value->isTrue();
  }

  const SourcePtr& source_;
  Macros macros_;
  MacroTokens pending_;
  std::vector<Branch> branches_;
};

/// A header that is pasted again must not be kept out by its own guard.
void forgetIncludeGuards(Macros& macros, const std::vector<Tokens>& lines) {
  for (const Tokens line : lines)
    if (line.size() == 3 && line[0].is("#") && line[1].is("define"))
      macros.erase(std::string(line[2].text));
}

} // namespace

void preprocess(Paste& paste, ir::Target target, Macros& macros) {
  const SourcePtr source = paste.source;
  std::vector<Diagnostic>& remarks = paste.remarks;
  constexpr int kMaxAssumptions = 4;
  const std::vector<Token> tokens = tokenize(source->text(), Language::C);
  const std::vector<Tokens> lines = linesOf(tokens);
  forgetIncludeGuards(macros, lines);
  const Macros predefined = compilerMacros(target);
  Names supplied;
  for (const auto& [name, macro] : predefined)
    if (!macros.contains(name))
      macros[supplied.emplace_back(name)] = macro;

  for (int round = 0;; ++round) {
    Preprocessor pass(source, macros);
    pass.run(lines);
    MappedText text = spell(pass.output);
    const bool foundAsm = holdsAsmStatement(tokenize(text.text(), Language::C));
    const auto doubtful =
        std::ranges::find_if(pass.skipped, [](const Branch& branch) { return !branch.unknown.empty(); });
    if (!foundAsm && doubtful != pass.skipped.end() && round < kMaxAssumptions) {
      const std::string& name = doubtful->unknown.front();
      Macro& assumed =
          macros[supplied.emplace_back(name.substr(0, name.find('(')))] = {.body = {{Token::Kind::Number, "1"}}};
      if ((assumed.isVariadic = mentions(name, "(")))
        assumed.parameters = {"__VA_ARGS__"};
      remarks.push_back({Severity::Note, source->locate(doubtful->range),
                         concat(quote(name), " is not defined; assuming that it is 1, to reach the asm")});
      continue;
    }
    for (const Branch& branch : pass.skipped)
      if (!foundAsm || !branch.unknown.empty())
        remarks.push_back(
            {Severity::Note, source->locate(branch.range),
             branch.unknown.empty()
                 ? concat("the asm in this branch is left out; __CUDA_ARCH__ is ", target.sm * 10)
                 : concat("the asm in this branch is left out; ", quote(branch.unknown.front()), " is not defined")});
    // Only what the user defined lasts.
    macros = pass.macros();
    for (const std::string& name : supplied)
      if (macros.contains(name) && macros.at(name).source == nullptr)
        macros.erase(name);
    paste.leavesAsmOut = !foundAsm && !pass.skipped.empty();
    paste.source = std::move(text).finish(source);
    return;
  }
}

} // namespace ptxi::paste

#include "assemble/assemble.h"

#include "assemble/directives.h"
#include "assemble/functions.h"
#include "assemble/link.h"
#include "assemble/matching/instructions.h"
#include "assemble/module_checks.h"
#include "assemble/wrapping.h"
#include "grammar/parser.h"

#include <llvm/ADT/StringSet.h>

#include <algorithm>

namespace ptxi::assemble {
namespace {

constexpr std::string_view kHeaderAdvice = "a module begins with lines such as '.version 8.0', '.target sm_90' and "
                                           "'.address_size 64'";
constexpr std::string_view kDumpAdvice =
    "'cuobjdump -ptx' prints it, if the program was built with nvcc's default or with -arch=sm_NN";

bool hasQualifier(const Node& statement, std::string_view word) {
  for (const Node& child : statement)
    if (child.kind == Kind::Qualifier && child.first().text == word)
      return true;
  return false;
}

bool isVersion(const Node& statement) {
  return statement.kind == Kind::Directive && statement.first().text == ".version";
}

/// The modules of a dump share one list of names in the IR, so a repeated name gets a number. After a link, the names
/// that the host may ask for come first.
void separateNames(ir::Module& module, bool isLinked) {
  llvm::StringSet<> taken;
  unsigned repeats = 0;
  const auto claim = [&](std::string& name) {
    for (const std::string wanted = name; !taken.insert(name).second;)
      name = concat(wanted, '$', ++repeats);
  };
  for (const bool first : {true, false}) {
    const auto isDue = [&](ir::Linkage linkage) { return first == (isLinked && linkage != ir::Linkage::Internal); };
    for (ir::Function& function : module.functions)
      if (function.hasBody && isDue(function.linkage))
        claim(function.name);
    for (ir::Variable& variable : module.variables)
      if (variable.owner == ir::Variable::kModuleScope && isDue(variable.linkage))
        claim(variable.name);
  }
}

class Assembler {
public:
  Assembler(const Unwrapped& input, const Options& options) : options_(options), input_(input) {
    module_.module.source = input.source;
    module_.module.version = 0;
    module_.module.target = {0};
    beginModule();
  }

  std::shared_ptr<const ir::Module> run() {
    if (readStatements())
      attempt([this] { finish(); });
    if (!module_.faults.empty())
      throw report();
    return std::make_shared<ir::Module>(std::move(module_.module));
  }

private:
  /// False if it had to give up before the end.
  bool readStatements() {
    grammar::Parser parser(module_.module.source->text());
    while (module_.faults.size() < kMostErrors && !givenUp_) {
      try {
        const Node* statement = parser.next();
        if (statement == nullptr)
          return true;
        attempt([&] { read(*statement); });
      } catch (const grammar::SyntaxError& error) {
        module_.faults.emplace_back(error.where, error.message,
                                    error.pastLimit ? Status::Unsupported : Status::Invalid);
        givenUp_ = !started_ || !parser.recover(error);
      }
    }
    return false;
  }

  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Fault& fault) {
      if (!fault.message.empty())
        module_.faults.push_back(fault);
    }
  }

  /// For a statement that all later ones depend on.
  template <class Step>
  void insistOn(const Step& step) {
    givenUp_ = true;
    step();
    givenUp_ = false;
  }

  FunctionBuilder* body() {
    if (function_)
      return &*function_;
    return snippet_ ? &*snippet_ : nullptr;
  }

  /// A snippet's outermost level is a body and a module at once.
  bool atModuleScope() const { return !function_ && (!snippet_ || snippet_->depth() == 0); }

  void read(const Node& statement) {
    if (!std::exchange(started_, true) && !isVersion(statement))
      startSnippet();
    if (input_.severalModules && !function_ && module_.dialect.version != 0 && isVersion(statement))
      insistOn([&] {
        finishModule();
        beginModule();
      });
    if (!snippet_ && !function_)
      insistOn([&] { directives_->checkOrder(statement); });
    switch (statement.kind) {
    case Kind::Directive: readDirective(statement); break;
    case Kind::Function: insistOn([&] { readFunction(statement); }); break;
    case Kind::Declaration: declareVariables(statement, module_, belongsToModule(statement) ? nullptr : body()); break;
    case Kind::CloseScope: closeScope(statement.text); break;
    default: readInBody(statement);
    }
  }

  void readInBody(const Node& statement) {
    FunctionBuilder* current = body();
    if (current == nullptr)
      insistOn([&] { fail(statement.text, "this belongs in the body of an .entry or a .func"); });
    else if (statement.kind == Kind::Instruction)
      instructions_->read(statement, *current);
    else if (statement.kind == Kind::OpenScope)
      current->openScope(statement.text);
    else if (statement.childCount() == 1)
      current->declareLabel(statement.first().text);
    else
      declareTargets(statement, *current);
  }

  void readDirective(const Node& directive) {
    const std::string_view name = directive.first().text;
    if (name != ".version" && name != ".target" && name != ".address_size") {
      directives_->read(directive, body());
      return;
    }
    insistOn([&] {
      if (snippet_)
        fail(name, name == ".version" ? ".version must come first" : concat(".version is missing; ", kHeaderAdvice));
      directives_->read(directive, body());
    });
  }

  bool belongsToModule(const Node& declaration) const {
    return atModuleScope() && (!snippet_ || linkageNamed(declaration.first().first().text) ||
                               hasQualifier(declaration, ".global") || hasQualifier(declaration, ".const"));
  }

  void startSnippet() {
    ir::Module& module = module_.module;
    module.isSnippet = true;
    module_.dialect = {.version = kNewestVersion, .target = options_.snippetTarget, .ofSnippet = true};
    module.functions.push_back({.name = "snippet", .isKernel = true, .hasBody = true, .linkage = ir::Linkage::Visible});
    module_.signatures.emplace_back();
    snippet_.emplace(module_, 0, options_.inferRegisters);
    snippet_->openScope({});
    for (const ir::Register& given : options_.predeclared) {
      std::vector<ir::Register>& registers = snippet_->function().registers;
      snippet_->scope().declare(
          given.name,
          {.kind = Symbol::Kind::Register, .type = given.type, .index = static_cast<std::uint32_t>(registers.size())});
      registers.push_back(given);
    }
  }

  void readFunction(const Node& header) {
    if (!atModuleScope())
      failAgainst(body()->openingBrace(), header.first().text,
                  "a function cannot begin inside another; is a '}' missing?");
    if (snippet_ && hasQualifier(header, ".entry"))
      fail(header.first().text, ".version is missing; ", kHeaderAdvice);
    const std::uint32_t index = declareFunction(header, module_);
    if (const Node* brace = header.find(Kind::Body)) {
      function_.emplace(module_, index, false);
      function_->openScope(brace->text);
      declareParameters(*function_);
    }
  }

  void closeScope(std::string_view brace) {
    if (atModuleScope())
      insistOn([&] { fail(brace, "this '}' closes nothing"); });
    if (body()->depth() > 0) {
      body()->closeScope();
      return;
    }
    function_->finish();
    function_.reset();
  }

  void finish() {
    const std::string_view text = module_.module.source->text();
    if (!started_ && options_.predeclared.empty())
      fail(text.substr(0, 0), "there is no PTX here; ", input_.isDump ? kDumpAdvice : kHeaderAdvice);
    if (!started_)
      startSnippet();
    if (!atModuleScope())
      fail(body()->openingBrace(), "this '{' is never closed");
    if (snippet_)
      snippet_->finish();
    finishModule();
    if (options_.links && module_.faults.empty()) {
      link(module_);
      requireDefinitions(module_, 0, " is used, but no module defines it");
    }
    if (input_.severalModules)
      separateNames(module_.module, options_.links);
  }

  void beginModule() {
    module_.dialect = {.version = 0};
    module_.scope = {};
    module_.firstVariable = module_.module.variables.size();
    module_.firstFunction = module_.module.functions.size();
    directives_.emplace(module_);
    instructions_.emplace(module_);
  }

  void finishModule() {
    if (!module_.faults.empty())
      return;
    directives_->finish();
    checkModule(module_);
    if (!options_.links)
      requireDefinitions(module_, module_.firstFunction,
                         " is used, but has no body in this module, and no other module was linked");
    if (module_.dialect.ofSnippet)
      module_.dialect.version = versionOfSnippet(module_.module, module_.dialect.target);
    module_.module.version = std::max(module_.module.version, module_.dialect.version);
    if (module_.dialect.target.sm >= module_.module.target.sm)
      module_.module.target = module_.dialect.target;
    for (std::uint32_t index = module_.firstFunction; index < module_.module.functions.size(); ++index) {
      if (module_.module.functions[index].hasBody)
        continue;
      FunctionBuilder prototype(module_, index, false);
      prototype.openScope({});
      declareParameters(prototype);
      prototype.finish();
    }
  }

  Error report() {
    std::vector<Fault>& faults = module_.faults;
    const auto locate = [&](std::string_view part) { return module_.module.source->locate(module_.rangeOf(part)); };
    std::ranges::stable_sort(faults, {}, [&](const Fault& fault) { return module_.rangeOf(fault.where).offset; });
    std::vector<Diagnostic> diagnostics;
    for (const Fault& fault : std::span(faults).first(std::min(faults.size(), kMostErrors))) {
      diagnostics.push_back({Severity::Error, locate(fault.where), fault.message});
      if (module_.rangeOf(fault.earlier).length != 0)
        diagnostics.back().notes.push_back(
            {locate(fault.earlier), fault.earlier == "{" ? "opened here" : "declared here"});
    }
    if (Note advice = adviseOnForeignText(module_.module.source->text()); !advice.message.empty())
      diagnostics.front().notes.push_back(std::move(advice));
    if (faults.size() >= kMostErrors)
      diagnostics.push_back({Severity::Note, {}, concat("stopped after ", kMostErrors, " errors")});
    const bool invalid =
        std::ranges::any_of(faults, [](const Fault& fault) { return fault.status == Status::Invalid; });
    return {invalid ? Status::Invalid : Status::Unsupported, std::move(diagnostics)};
  }

  const Options& options_;
  const Unwrapped& input_;
  ModuleBuilder module_;

  std::optional<DirectiveReader> directives_;
  std::optional<InstructionReader> instructions_;
  std::optional<FunctionBuilder> snippet_;
  std::optional<FunctionBuilder> function_;
  bool started_ = false;
  bool givenUp_ = false;
};

} // namespace

Assembly assemble(std::shared_ptr<const SourceFile> source, const Options& options) {
  Unwrapped input = unwrap(std::move(source));
  input.severalModules |= options.links;
  return {Assembler(input, options).run(), std::move(input.notes)};
}

} // namespace ptxi::assemble

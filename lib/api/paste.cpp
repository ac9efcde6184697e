#include "api/messages.h"
#include "launch/files/rules.h"
#include "paste/tokens.h"
#include "repl/repl.h"

namespace ptxi {
namespace {

/// Gathers what the REPL would show.
struct CollectingHost final : repl::Host {
  void print(std::string_view /*text*/) override {}
  void printKernelText(std::string_view text) override { result.printed += text; }
  void show(const Diagnostic& diagnostic) override { result.diagnostics += api::textOf({&diagnostic, 1}); }
  unsigned width() const override { return 80; }

  launch::Spec parseLaunch(const ir::Module& /*module*/, std::span<const std::string> /*words*/) const override {
    throw Error(Status::Invalid, "this is a module, not a paste; launch its kernel on a Device");
  }

  void onOutcome(const schedule::Outcome& outcome, const arch::Arch& /*arch*/) override {
    result.completed = outcome.end == schedule::Outcome::End::Completed;
    ran = true;
    for (const findings::Finding& finding : outcome.findings)
      result.findings.push_back(api::toPublic(finding, findings::View::Ptx));
  }

  PasteResult result;
  bool ran = false;
};

std::string commandToSet(const Variable& variable) {
  std::string command = concat(":set ", paste::variableName(variable.name), ' ', variable.type);
  for (const std::optional<std::uint64_t>& bits : variable.bits)
    command += concat(' ', !bits ? "?" : variable.type == "pred" ? concat(*bits) : hex(*bits));
  return command;
}

void addVariables(const repl::Values& values, unsigned threads, std::vector<Variable>& variables) {
  for (const auto& [name, value] : values) {
    if (value.type == ir::Type::B128)
      continue;
    const ir::Type type = value.type == ir::Type::Pred ? value.type : value.view;
    Variable& variable = variables.emplace_back(
        Variable{name, std::string(ir::nameOf(type)), std::max<std::size_t>(ir::bytesOf(type), 1)});
    for (unsigned thread = 0; thread < threads; ++thread)
      variable.bits.push_back(value.at(thread).isDefined() ? std::optional(value.at(thread).bits) : std::nullopt);
  }
}

} // namespace

PasteResult v1::runPaste(const std::string& text, const std::vector<Variable>& inputs, unsigned threads,
                         const std::string& arch) {
  return api::translatingErrors([&] {
    CollectingHost host;
    repl::Repl repl(host, {.arch = launch::ArchChoice(arch).resolve(), .isBatch = true});
    repl.command(concat(":threads ", threads));
    for (const Variable& input : inputs)
      repl.command(commandToSet(input));
    if (repl.status() == Status::Ok)
      repl.script("<paste>", text);
    if (repl.status() == Status::Invalid || !host.ran)
      throw Exception(host.result.diagnostics +
                          (repl.status() == Status::Ok ? "error: nothing in the paste ran\n" : ""),
                      repl.status() == Status::Unsupported);
    addVariables(repl.state().variables, threads, host.result.variables);
    addVariables(repl.state().scopes.front().registers, threads, host.result.variables);
    return std::move(host.result);
  });
}

} // namespace ptxi

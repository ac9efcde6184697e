#pragma once

#include "repl/repl.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::repl {

/// A REPL with no compiler, and all that it has said.
class Dialogue : public testing::Test, Host {
protected:
  void type(std::string_view text) { repl.script("input", text); }

  /// A variable's bits in one lane; none if it is unknown or undefined.
  std::optional<std::uint64_t> valueOf(std::string_view name, unsigned lane) const {
    const Value* value = repl.state().find(name);
    return value != nullptr && value->at(lane).isDefined() ? std::optional(value->at(lane).bits) : std::nullopt;
  }

  std::string said;
  Repl repl{*this, {.mayCompile = false}};

private:
  void print(std::string_view text) override { said += text; }
  void show(const Diagnostic& diagnostic) override { said += render(diagnostic); }
  unsigned width() const override { return 120; }
  launch::Spec parseLaunch(const ir::Module& /*module*/, std::span<const std::string> /*words*/) const override {
    return {};
  }
};

} // namespace ptxi::repl

#pragma once

#include "launch/plan.h"
#include "repl/state/value.h"
#include "schedule/launch.h"

namespace ptxi::repl {

/// What the dialogue needs of the program around it.
class Host {
public:
  virtual ~Host() = default;

  /// Results, for standard output.
  virtual void print(std::string_view text) = 0;
  virtual void printKernelText(std::string_view text) { print(text); }
  virtual void show(const Diagnostic& diagnostic) = 0;
  /// The columns that a line may take.
  virtual unsigned width() const = 0;
  /// The launch that `ptxi run` would make of these options. Throws Error.
  virtual launch::Spec parseLaunch(const ir::Module& module, std::span<const std::string> words) const = 0;
  /// Told of a kernel's launch before it begins.
  virtual void onPlan(const launch::Plan& /*plan*/) {}
  /// Told of each launch once it has ended.
  virtual void onOutcome(const schedule::Outcome& /*outcome*/, const arch::Arch& /*arch*/) {}
};

/// Puts what the dialogue has to say as text, or as JSON Lines.
class Console {
public:
  Console(Host& host, bool json, bool strict) : host_(host), json_(json), strict_(strict) {}

  Host& host() const { return host_; }
  unsigned width() const { return host_.width(); }

  /// Whole lines.
  void text(std::string_view lines);
  /// A kernel's printf text.
  void printed(std::string_view text);
  /// `event` is "value" for :print and "change" for what an input wrote. `lines` is how a person sees it.
  void value(std::string_view event, std::string_view name, ir::Type type, std::span<const Held> lanes,
             std::string_view lines);
  void memory(std::string_view name, ir::Type type, std::uint64_t first, std::span<const Held> elements,
              std::string_view lines);

  void show(Diagnostic diagnostic);
  void note(std::string message, Location location = {}) {
    show({Severity::Note, std::move(location), std::move(message)});
  }
  void finding(findings::Finding finding);

  /// Applied to every message until it is set again; it may be empty.
  std::function<std::string(std::string_view)> rewording;
  /// The worst that has been shown.
  Status status = Status::Ok;

private:
  Host& host_;
  bool json_;
  bool strict_;
};

} // namespace ptxi::repl

#include "ptxi/reporting.h"

#include "launch/data/values.h"
#include "ptxi/terminal/cures.h"
#include "ptxi/terminal/terminal.h"
#include "report/sarif.h"
#include "report/suppression_file.h"
#include "support/text.h"

#include <filesystem>
#include <fstream>

namespace ptxi::cli {
namespace {

/// Whether writing there loses nothing but an earlier file of the same kind.
bool isFreeFor(const std::string& path, std::string_view mark) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error) || std::filesystem::is_empty(path, error))
    return true;
  std::string start(100, ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return mentions(start, mark);
}

} // namespace

void Reporting::declare(OptionTable& options, runtime::Policy& policy) {
  policy_ = &policy;
  policy.ledger = std::make_shared<runtime::Ledger>();
  options.section("Findings");
  options.add({"check-kernels", "PATTERN",
               "Check only the kernels whose name matches; * stands for any text. Repeatable",
               [&policy](const std::string& pattern) {
                 if (pattern.empty())
                   throw Error(Status::Invalid, "the pattern is empty, so no kernel would be checked");
                 policy.checkedKernels.push_back(pattern);
               }});
  options.add({"check-launches", "N", "Check only the first N launches of each kernel",
               [&policy](const std::string& text) { policy.checkedLaunches = launch::parseCount(text); }});
  options.flag("keep-going", "Report and skip an access that would end the launch, such as a misaligned one, and go on",
               policy.keepGoing);
  options.add({"suppress", "FILE", "Accept the known findings that the file lists. Repeatable",
               [&policy](const std::string& path) {
                 for (findings::Suppression& suppression : report::readSuppressions(path))
                   policy.suppressions.push_back(std::move(suppression));
               }});
  options.text("write-suppressions", "FILE", "Write this run's findings to a file that --suppress can read",
               suppressions_.path);
  options.text("report", "FILE", "Write the findings and statistics as JSON", report_.path);
  options.text("sarif", "FILE", "Write the findings as SARIF, for code scanning and editors", sarif_.path);
}

report::Report Reporting::report(findings::View view) const { return {ledger(), cureByOption, view}; }

bool Reporting::takesStandardOutput() const {
  return report_.path == "-" || sarif_.path == "-" || suppressions_.path == "-";
}

void Reporting::open(Outputs& outputs) {
  if ((report_.path == "-") + (sarif_.path == "-") + (suppressions_.path == "-") > 1)
    throw Error(Status::Invalid, "only one of --report, --sarif and --write-suppressions can go to standard output");
  for (Target* target : {&report_, &sarif_, &suppressions_})
    target->file = outputs.open(target->path);
}

void Reporting::Target::write(std::string_view mark, const std::function<std::string()>& text) const {
  if (file != nullptr) {
    file->write(text());
    file->commit();
  } else if (!path.empty() && isFreeFor(path, mark)) {
    // The command was refused before it had read all its inputs, so the path could still be one of them.
    writeFile(path, text());
  }
}

Status Reporting::cover(const std::function<Status()>& work, findings::View view, bool quiet) {
  Status status = Status::Ok;
  try {
    status = work();
  } catch (const Error& error) {
    if (error.status() != Status::Unsupported && ledger().launches().empty())
      throw;
    show(error.diagnostics());
    ledger().addRefusal(error.status(), error.diagnostics().front());
    status = error.status();
  }
  if (status != Status::Invalid || !ledger().launches().empty())
    finish(report(view), quiet);
  return status;
}

void Reporting::finish(const report::Report& report, bool quiet) {
  report_.write("\"ptxi-report\"", [&] { return report.json(); });
  sarif_.write("sarif-2.1.0", [&] { return report::sarifText(report); });
  if (suppressions_.file != nullptr)
    suppressions_.write("", [&] { return report::suppressionsText(policy_->suppressions, report); });
  if (!quiet && !report.isEmpty())
    showText(report.summary() + '\n');
}

void Reporting::saveProgress(const std::function<report::Report()>& report) const {
  std::error_code error;
  if (!report_.path.empty() && report_.path != "-" && !report_.path.starts_with("/dev/") &&
      !std::filesystem::is_other(report_.path, error))
    writeFile(report_.path, report().json());
}

} // namespace ptxi::cli

#pragma once

#include "ptxi/options/options.h"
#include "ptxi/outputs.h"
#include "report/report.h"
#include "runtime/policy.h"

namespace ptxi::cli {

/// The options that choose which findings count and where they are written, for every command that runs kernels.
class Reporting {
public:
  /// The options store into `policy`, which gets this object's ledger. It must outlive this object's use.
  void declare(OptionTable& options, runtime::Policy& policy);

  runtime::Ledger& ledger() const { return *policy_->ledger; }
  report::Report report(findings::View view) const;

  bool takesStandardOutput() const;
  /// Opens the files before the work begins. `outputs` must last until they are written.
  void open(Outputs& outputs);

  /// Does the work of a command, writes the files, and shows the summary line unless `quiet`. An Error that the work
  /// throws is shown, and recorded as a refusal.
  Status cover(const std::function<Status()>& work, findings::View view, bool quiet);
  /// Writes the files, and shows the summary line unless `quiet`.
  void finish(const report::Report& report, bool quiet);
  /// Writes the report so far, in case this process and `ptxi exec` are killed together.
  void saveProgress(const std::function<report::Report()>& report) const;

private:
  struct Target {
    std::string path;
    OutputFile* file = nullptr;

    /// `mark` is near the start of every such file.
    void write(std::string_view mark, const std::function<std::string()>& text) const;
  };

  runtime::Policy* policy_ = nullptr;
  Target report_;
  Target sarif_;
  Target suppressions_;
};

} // namespace ptxi::cli

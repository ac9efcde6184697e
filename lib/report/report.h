#pragma once

#include "findings/finding.h"
#include "findings/suppression.h"
#include "runtime/ledger.h"
#include "support/setting.h"

#include <nlohmann/json_fwd.hpp>

namespace ptxi::report {

using Json = nlohmann::ordered_json;

/// The document that schemas/report.schema.json describes. It is the form in which findings leave a process, so the
/// summary line, SARIF and new suppressions are all made from it.
class Report {
public:
  /// The front end gives its words for cures, and the view in which it shows findings.
  Report(const runtime::Ledger& ledger, Cures cures, findings::View view);
  /// Reads what `serialised` wrote. Throws Error.
  explicit Report(std::string_view json);
  Report(Report&& other) noexcept;
  Report& operator=(Report&& other) noexcept;
  ~Report();

  /// Folds in the report of another process. Returns the text of the findings that are new.
  std::string merge(const Report& other);

  std::string json() const;
  /// One line for another process. It also holds each finding as the user would read it.
  std::string serialised() const;
  /// "no findings", "2 errors, 1 warning, 1 suppressed", "0 errors; incomplete: ...".
  std::string summary() const;
  /// Whether anything was launched, found or refused.
  bool isEmpty() const;

  const Json& document() const { return *document_; }

private:
  std::unique_ptr<Json> document_;
};

/// Bytes that are not UTF-8 become U+FFFD. Ends in a newline.
std::string toText(const Json& json, bool indented = true);

} // namespace ptxi::report

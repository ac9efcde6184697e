#pragma once

#include "report/report.h"

// The format is that of schemas/suppressions.schema.json.

namespace ptxi::report {

/// Throws a located Error.
std::vector<findings::Suppression> readSuppressions(const std::string& path);

/// The text of a file with the `known` suppressions, and then those that accept the findings of the report.
std::string suppressionsText(std::span<const findings::Suppression> known, const Report& report);

/// One element of such a file, as a report holds it too.
Json toJson(const findings::Suppression& suppression);

} // namespace ptxi::report

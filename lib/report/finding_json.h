#pragma once

#include "report/report.h"

namespace ptxi::report {

/// Adds "file", "line" and "column", if the place has a line.
void addPlace(Json& object, const Location& place);

/// An element of a report's "findings" or "suppressed".
Json toJson(std::string_view key, const runtime::Ledger::Entry& entry, Cures cures, findings::View view);

} // namespace ptxi::report

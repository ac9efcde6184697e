#include "ptxi/report_log.h"

#include "ptxi/terminal/cures.h"
#include "support/files.h"
#include "support/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

// A line of the log is the name of a process, whether the user sees its standard error (1 or 0), and its report, with
// a space between them.

namespace ptxi::cli {
namespace {

/// The log is a descriptor of `ptxi exec` in /proc, so that command's standard error is beside it.
bool sharesStandardError(const std::filesystem::path& log) {
  struct stat own {};
  struct stat theirs {};
  return fstat(STDERR_FILENO, &own) == 0 && stat((log.parent_path() / "2").c_str(), &theirs) == 0 &&
         own.st_dev == theirs.st_dev && own.st_ino == theirs.st_ino;
}

struct LoggedReport {
  bool seen = false;
  std::string json;
};

/// In the order in which the processes first wrote.
std::vector<LoggedReport> lastReportsIn(const std::string& path) {
  std::vector<LoggedReport> reports;
  std::map<std::string, std::size_t> positions;
  std::ifstream stream(path);
  std::string process;
  // A line without its end is still being written.
  for (LoggedReport line; stream >> process >> line.seen && std::getline(stream, line.json) && !stream.eof();) {
    const std::size_t position = positions.emplace(process, reports.size()).first->second;
    reports.resize(positions.size());
    reports[position] = line;
  }
  return reports;
}

} // namespace

void appendToReportLog(const std::string& path, const std::string& process, const report::Report& report) {
  const std::string line = concat(process, sharesStandardError(path) ? " 1 " : " 0 ", report.serialised());
  // One write keeps the line apart from those of other processes.
  const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const bool written = descriptor >= 0 && write(descriptor, line.data(), line.size()) == std::ssize(line);
  if (descriptor >= 0)
    close(descriptor);
  if (!written)
    failOnFile("pass the findings to 'ptxi exec' through", path);
}

MergedReports mergeReportLog(const std::string& path) {
  const std::vector<LoggedReport> reports = lastReportsIn(path);
  MergedReports merged = {{runtime::Ledger(), cureByOption, findings::View::Source}};
  for (const LoggedReport& each : reports)
    if (each.seen)
      merged.report.merge(report::Report(each.json));
  for (const LoggedReport& each : reports)
    if (!each.seen)
      merged.unseenText += merged.report.merge(report::Report(each.json));
  return merged;
}

} // namespace ptxi::cli

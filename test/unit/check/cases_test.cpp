// Runs the kernels of cases/*.txt under several schedules. A case is:
//
//     == name [threads N] [blocks N] [cluster N] [bytes N] [arch NAME]
//     ? text that a finding must contain
//     ! text that no finding may contain
//     a line of the kernel
//     - a faulty line, which the next line replaces
//     + a line of the repair
//
// With all its repairs the kernel must be clean, and without any one of them it must race. A case that has `?` lines
// and no repairs must race as it stands. The `?` lines are held against the kernel without its first repair,
// and the `!` lines against every variant under every schedule.

#include "race_kernel.h"
#include "support/files.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <sstream>

namespace ptxi::check {
namespace {

struct Case {
  std::string name;
  RaceKernel kernel;
  std::vector<std::string> phrases;
  std::vector<std::string> forbidden;
  std::vector<std::string> lines;

  /// The kernel without the repair on that line.
  RaceKernel without(std::size_t omitted) const {
    RaceKernel result = kernel;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const bool faulty = lines[i].starts_with("- ");
      if (faulty ? i + 1 == omitted : i != omitted)
        result.body += lines[i].substr(faulty || lines[i].starts_with("+ ") ? 2 : 0) + '\n';
    }
    return result;
  }
};

Case parseHeader(std::string_view header) {
  Case result;
  std::istringstream words{std::string(header)};
  words >> result.name;
  RaceKernel& kernel = result.kernel;
  const std::map<std::string, unsigned*> numbers = {{"threads", &kernel.threads},
                                                    {"blocks", &kernel.blocks},
                                                    {"cluster", &kernel.cluster},
                                                    {"bytes", &kernel.globalBytes}};
  for (std::string key; words >> key;) {
    if (key == "arch")
      words >> kernel.arch;
    else
      words >> *numbers.at(key);
  }
  return result;
}

std::vector<Case> readCases(std::string_view topic) {
  const std::string text = readFile(concat(PTXI_SOURCE_DIR "/test/unit/check/cases/", topic, ".txt"), 1 << 20);
  std::vector<Case> cases;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("== "))
      cases.push_back(parseHeader(line.substr(3)));
    else if (line.starts_with("? "))
      cases.back().phrases.emplace_back(line.substr(2));
    else if (line.starts_with("! "))
      cases.back().forbidden.emplace_back(line.substr(2));
    else if (!cases.empty())
      cases.back().lines.emplace_back(line);
  }
  return cases;
}

/// Returns what the default schedule found.
std::string expectVerdict(const RaceKernel& kernel, bool races, std::span<const std::string> forbidden) {
  using schedule::Schedule;
  const auto module = kernel.assemble();
  std::string said;
  std::uint64_t seed = 0;
  for (const Schedule schedule : {Schedule::Reverse, Schedule::Random, Schedule::Random, Schedule::Default}) {
    const schedule::Outcome outcome = kernel.run(module, {.schedule = schedule, .seed = ++seed, .threads = 1});
    said.clear();
    for (const findings::Finding& finding : outcome.findings)
      said += render(toDiagnostic(finding));
    EXPECT_EQ(outcome.end, schedule::Outcome::End::Completed) << said;
    EXPECT_EQ(said.find("[data-race]") != std::string::npos, races) << "schedule " << seed << '\n' << said;
    for (const std::string& phrase : forbidden)
      EXPECT_EQ(said.find(phrase), std::string::npos) << "schedule " << seed << '\n' << said;
  }
  return said;
}

void runCase(const Case& each) {
  std::optional<std::string> first;
  for (std::size_t i = 0; i < each.lines.size(); ++i) {
    if (!each.lines[i].starts_with("+ "))
      continue;
    SCOPED_TRACE("without " + each.lines[i]);
    const std::string said = expectVerdict(each.without(i), true, each.forbidden);
    first = first.value_or(said);
  }
  const std::string whole =
      expectVerdict(each.without(std::string::npos), !first && !each.phrases.empty(), each.forbidden);
  for (const std::string& phrase : each.phrases)
    EXPECT_NE(first.value_or(whole).find(phrase), std::string::npos) << phrase << '\n' << first.value_or(whole);
}

class RaceCases : public testing::TestWithParam<const char*> {};

TEST_P(RaceCases, HaveTheirVerdictUnderEverySchedule) {
  const std::vector<Case> cases = readCases(GetParam());
  ASSERT_FALSE(cases.empty());
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    try {
      runCase(each);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RaceCases,
                         testing::Values("barriers", "flags", "warps", "async", "fences", "harmless", "volatile",
                                         "values"),
                         [](const auto& info) { return std::string(info.param); });

} // namespace
} // namespace ptxi::check

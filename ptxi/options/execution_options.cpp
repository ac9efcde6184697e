#include "ptxi/options/execution_options.h"

#include "launch/checks.h"
#include "launch/data/values.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::cli {
namespace {

std::vector<launch::ArchChoice> parseArchs(const std::string& text, const std::filesystem::path& folder) {
  const auto isFile = [&](std::string_view name) {
    std::error_code absent;
    return std::filesystem::is_regular_file(folder / name, absent);
  };
  std::vector<launch::ArchChoice> archs;
  for (const std::string_view name : isFile(text) ? std::vector<std::string_view>{text} : split(text, ','))
    archs.emplace_back(name.ends_with(".json") ? (folder / name).string() : std::string(trim(name)));
  return archs;
}

} // namespace

void ExecutionOptions::declare(OptionTable& options, const std::string& folder) {
  constexpr unsigned kMostThreads = 1024;
  options.section("How to run it");
  options.add({"arch", "ARCH",
               "The GPU to behave like: a name such as sm_75, or a rules file; see 'ptxi arch'. The default is the "
               "target of the PTX, or sm_90a if it has none. 'ptxi run' can compare several, as in sm_61,sm_75",
               [this, folder](const std::string& text) { archs = parseArchs(text, folder); }});
  options.add({"checks", "LIST",
               "The checks to make: all (the default), none, or some of data-race, member-mask, uninitialized, "
               "barrier-divergence and printf-format, joined by commas. Bad addresses, traps and "
               "deadlocks are always reported",
               [this](const std::string& text) { checks = launch::parseChecks(text); }});
  options.flag("strict", "Count warnings as errors", policy.strict);
  options.add({"schedule", "NAME",
               "The order in which warps and blocks run: default (ascending), reverse, random, or adversarial, which "
               "also lets loads return stale values",
               [this](const std::string& name) {
                 const auto names =
                     std::span(schedule::kScheduleNames).first(static_cast<std::size_t>(schedule::Schedule::Replay));
                 schedule = static_cast<schedule::Schedule>(launch::parseChoice(name, names));
               }});
  options.add({"seed", "N", "The seed of a random or adversarial schedule. Given alone, it implies --schedule random",
               [this](const std::string& text) { seed = launch::parseCount(text); }});
  options.add({"explore", "N|all",
               "Run each launch again under N adversarial schedules, or under every schedule, and say whether the "
               "results differ",
               [this](const std::string& text) {
                 explore.all = text == "all";
                 explore.seeds = explore.all ? 0 : launch::parseCount(text, 1);
               }});
  options.add({"replay", "SCHEDULE", "Repeat an execution that --explore has printed",
               [this](const std::string& text) { script = schedule::Script::parse(text); }});
  options.add({"threads", "N",
               "The host threads to use (default: one for each core). With --schedule or --seed there is only one, "
               "unless --explore is given too",
               [this](const std::string& text) { threads = launch::parseCount(text, 1, kMostThreads); }});
}

void ExecutionOptions::declareLimits(OptionTable& options) {
  const machine::Limits defaults;
  options.section("Limits");
  options.add({"max-steps", "N",
               concat("The most instructions that one warp may run (default ", defaults.stepsPerWarp, ')'),
               [this](const std::string& text) { limits.stepsPerWarp = launch::parseCount(text, 1); }});
  options.add({"max-call-depth", "N", concat("The deepest nesting of calls (default ", defaults.callDepth, ')'),
               [this](const std::string& text) { limits.callDepth = launch::parseCount(text, 1, UINT32_MAX); }});
  options.add({"max-executions", "N",
               concat("The most runs that --explore all tries for each launch (default ",
                      schedule::ExploreOptions().maxExecutions, ')'),
               [this](const std::string& text) { explore.maxExecutions = launch::parseCount(text, 1); }});
  options.add({"max-memory", "BYTES",
               concat("The most global memory, such as 16G (default ", byteSize(runtime::kDefaultMemoryLimit), ')'),
               [this](const std::string& text) { policy.memoryLimit = launch::parseByteCount(text); }});
  options.add({"max-race-memory", "BYTES",
               "The most memory that the race check may use (default: 8 times the buffers, and at least 2 GiB)",
               [this](const std::string& text) { limits.raceMemory = launch::parseByteCount(text); }});
}

void ExecutionOptions::fallBackOn(const ExecutionOptions& other) {
  archs = archs.empty() ? other.archs : archs;
  checks = checks ? checks : other.checks;
  policy.strict |= other.policy.strict;
  schedule = schedule ? schedule : other.schedule;
  seed = seed ? seed : other.seed;
  script = script ? script : other.script;
  if (!explore.isWanted()) {
    explore.seeds = other.explore.seeds;
    explore.all = other.explore.all;
  }
  threads = threads ? threads : other.threads;
}

arch::Arch ExecutionOptions::singleArch(const arch::Arch& fallback) const {
  if (archs.size() > 1)
    throw Error(Status::Invalid, "--arch: only 'ptxi run' on a module compares architectures; name one");
  return archs.empty() ? fallback : archs.front().resolve(fallback);
}

schedule::RunOptions ExecutionOptions::runOptions() const {
  const schedule::Schedule named = schedule.value_or(seed ? schedule::Schedule::Random : schedule::Schedule::Default);
  schedule::RunOptions options{.checks = checks.value_or(findings::Checks::all()),
                               .limits = limits,
                               .schedule = script ? schedule::Schedule::Replay : named,
                               .seed = seed.value_or(0),
                               .threads = (schedule || seed) && !explore.isWanted() ? 1 : threads.value_or(0),
                               .script = script.value_or(schedule::Script()),
                               .explore = explore};
  options.explore.namesLaunch = true;
  options.explore.commandFor = [](const schedule::Script& repeated) {
    return concat("run it again with ", optionsFor(repeated));
  };
  return options;
}

std::string optionsFor(const schedule::Script& script) {
  return script.seed && !script.launch ? concat("--schedule adversarial --seed ", *script.seed)
                                       : concat("--replay ", script.text());
}

} // namespace ptxi::cli

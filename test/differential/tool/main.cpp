// Compares ptxi with a GPU on random programs, and records what a GPU computes. See docs/internals/hardware.md.

#include "launch/data/values.h"
#include "support/files.h"
#include "support/text.h"
#include "test/differential/programs/compare.h"
#include "test/differential/programs/generator.h"
#include "test/recorded/harness/run.h"

#include <iostream>

namespace ptxi::differential {
namespace {

constexpr const char* kUsage = R"(expected one of:
  differential run SEED COUNT   run COUNT programs, from SEED on, on both sides; print each mismatch, shrunk
  differential show SEED        print a program as a module
  differential record FILE      print a recording with its outputs as the GPU gives them now
  differential check FILE       interpret a recording, and list the cases that differ)";

Status runPrograms(std::uint64_t firstSeed, std::uint64_t count) {
  const std::unique_ptr<gpu::Card> device = gpu::openDevice();
  const Reference reference = [&](const recording::Case& test, bool optimise) {
    return recording::runOn(*device, test, optimise);
  };
  std::uint64_t ours = 0;
  std::uint64_t ofPtxas = 0;
  std::uint64_t failed = 0;
  for (std::uint64_t seed = firstSeed; seed - firstSeed < count; ++seed) {
    try {
      std::optional<Mismatch> mismatch = compare(generate(seed), reference);
      if (!mismatch)
        continue;
      ++(mismatch->optimiserDecides ? ofPtxas : ours);
      const char* verdict = mismatch->optimiserDecides ? "differs only when ptxas optimises" : "differs";
      std::cout << "# Seed " << seed << ' ' << verdict << ", on an " << device->name() << ":\n"
                << recording::format({&mismatch->test, 1}) << '\n'
                << std::flush;
    } catch (const Error& error) {
      ++failed;
      std::cerr << "seed " << seed << ": " << error.what();
      if (error.status() == Status::Finding) // After a fault, the driver refuses all further work.
        count = seed - firstSeed + 1;
    }
  }
  std::cerr << counted(count, "program") << ": " << ours << " differ, " << ofPtxas
            << " more only when ptxas optimises, and " << failed << " did not run\n";
  return ours + failed == 0 ? Status::Ok : Status::Finding;
}

Status record(const std::string& path) {
  std::vector<recording::Case> cases = recording::parse(path, readText(path));
  const std::unique_ptr<gpu::Card> device = gpu::openDevice();
  for (recording::Case& test : cases) {
    const std::vector<recording::Column> outputs = recording::runOn(*device, test);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      for (unsigned thread = 0; thread < test.threads(); ++thread)
        if (test.outputs[i].values[thread])
          test.outputs[i].values[thread] = outputs[i].values[thread];
  }
  std::cout << recording::format(cases);
  return Status::Ok;
}

Status check(const std::string& path) {
  Status status = Status::Ok;
  for (const recording::Case& test : recording::parse(path, readText(path)))
    if (const std::string difference = recording::verify(test); !difference.empty()) {
      std::cout << test.code << "  " << difference << '\n';
      status = Status::Finding;
    }
  return status;
}

Status dispatch(const std::vector<std::string>& words) {
  if (words.size() == 3 && words[0] == "run")
    return runPrograms(launch::parseCount(words[1]), launch::parseCount(words[2]));
  if (words.size() == 2 && words[0] == "record")
    return record(words[1]);
  if (words.size() == 2 && words[0] == "check")
    return check(words[1]);
  if (words.size() != 2 || words[0] != "show")
    throw Error(Status::Invalid, kUsage);
  std::cout << recording::moduleOf(caseOf(generate(launch::parseCount(words[1]))));
  return Status::Ok;
}

} // namespace
} // namespace ptxi::differential

int main(int argc, char** argv) {
  try {
    return static_cast<int>(ptxi::differential::dispatch({argv + 1, argv + argc}));
  } catch (const ptxi::Error& error) {
    std::cerr << error.what();
    return static_cast<int>(error.status());
  }
}

#include "ptxi/options/launch_options.h"

#include "launch/data/values.h"
#include "launch/files/launch_file.h"
#include "launch/signature.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::cli {

void LaunchOptions::declare(OptionTable& options) {
  const auto extent = [&](std::string name, std::string help, std::optional<ir::Dim3>& target) {
    options.add({std::move(name), "X[,Y[,Z]]", std::move(help),
                 [&target](const std::string& text) { target = launch::parseExtent(text); }});
  };
  options.section("What to launch");
  options.text("kernel", "NAME",
               "The kernel's name, mangled or demangled. It is optional if the file has only one kernel",
               given_.kernel);
  extent("grid", "Blocks in the grid (default 1)", given_.grid);
  extent("block", "Threads in a block (default 32, or the kernel's .reqntid)", given_.block);
  extent("cluster", "Blocks in a cluster", given_.cluster);
  options.add({"shared", "BYTES", "Dynamic shared memory for each block",
               [this](const std::string& text) { given_.sharedBytes = launch::parseByteCount(text, UINT32_MAX); }});
  options.add({"arg", "SPEC",
               "The kernel's next parameter. SPEC is one of:\n"
               "u32:7               a number\n"
               "out=f32[256]        a buffer that starts undefined\n"
               "x=f32[256]:0        a buffer filled with one value\n"
               "x=f32[256]:iota     a buffer of 0, 1, 2 and so on\n"
               "x=f32[256]:random   a buffer of pseudo-random values\n"
               "x=f32:1,2,3         a buffer of these values\n"
               "x=@x.npy            a buffer from a NumPy file\n"
               "x=f32:@x.bin        a buffer from raw bytes or .csv\n"
               "{u32:4; x=f32[4]}   a struct of values and buffers\n"
               "bytes:01000200      a struct of these bytes",
               [this](const std::string& text) { given_.arguments.push_back(launch::parseArgument(text, folder_)); }});
  options.add(
      {"symbol", "NAME=SPEC", "Set a .global or .const variable, as in c=f32:1,2,3", [this](const std::string& text) {
         given_.symbols.push_back(launch::parseArgument(text, folder_));
         if (given_.symbols.back().name.empty())
           throw Error(Status::Invalid, "expected NAME=SPEC, such as coeffs=f32:1,2,3");
       }});
  options.add(
      {"launch", "FILE.json", "Read these options from a launch file. The command line overrides it",
       [this](const std::string& path) { file_ = launch::readLaunchFile(std::filesystem::path(folder_) / path); }});
}

launch::Spec LaunchOptions::spec() const {
  launch::Spec spec = file_;
  spec.overrideWith(given_);
  return spec;
}

std::vector<Diagnostic> notesOnDefaults(const launch::Plan& plan) {
  if (!plan.hasDefaults())
    return {};
  std::string chosen = plan.hasDefaultSharedBytes ? concat(" --shared ", plan.launch.sharedBytes) : "";
  for (const std::string& argument : plan.defaultArguments)
    chosen += " --arg " + launch::shellWord(argument);
  const std::size_t given = plan.arguments.size() - plan.defaultArguments.size();
  if (given == 0)
    return {{Severity::Note, {}, "running with these defaults:" + chosen}};
  return {{Severity::Note,
           {},
           concat("only ", given, " of ", plan.arguments.size(), " arguments were given; the rest default to", chosen),
           {launch::Signature(*plan.module, plan.kernel()).note()}}};
}

} // namespace ptxi::cli

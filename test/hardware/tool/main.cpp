// ptxi-hardware: holds ptxi's approximations and tensor-core sums against a real GPU.

#include "probes/fit.h"
#include "probes/record.h"
#include "probes/tensor.h"
#include "support/text.h"

#include <iostream>

namespace ptxi::hardware {
namespace {

constexpr std::string_view kUsage =
    R"(usage: ptxi-hardware verify [TEXT]   compare the GPU with ptxi in each form whose name has TEXT
       ptxi-hardware fit             print lib/numeric/interpolator_tables.cpp, derived from the GPU
       ptxi-hardware record          print test/hardware/h200.txt, the digests that the tests expect
)";

constexpr std::uint32_t kVerifiedBlocks = 420;

Mismatches compareTensorForm(gpu::Card& device, const std::string& form) {
  const std::vector<std::uint32_t> theirs = runTensorForm(form, kVerifiedBlocks, &device);
  const std::vector<std::uint32_t> ours = runTensorForm(form, kVerifiedBlocks, nullptr);
  Mismatches mismatches;
  for (std::size_t i = 0; i < ours.size(); ++i)
    if (ours[i] != theirs[i] && mismatches.count++ == 0)
      mismatches.example = concat("word ", i, " is ", hex(theirs[i], 8), ", not ", hex(ours[i], 8));
  return mismatches;
}

Status verify(gpu::Card& device, std::string_view filter) {
  std::optional<Status> status;
  const auto check = [&](std::string_view form, const std::string& extent, const auto& compare) {
    if (form.find(filter) == std::string_view::npos)
      return;
    const Mismatches mismatches = compare();
    std::cout << form << ", " << extent << ": "
              << (mismatches.count == 0 ? "the same" : concat(mismatches.count, " differ; ", mismatches.example))
              << std::endl;
    status = mismatches.count == 0 ? status.value_or(Status::Ok) : Status::Finding;
  };
  std::cout << device.name() << '\n';
  for (const std::string& form : tensorForms())
    check(form, counted(kVerifiedBlocks, "block"), [&] { return compareTensorForm(device, form); });
  for (const Approximation& form : approximations())
    check(form.mnemonic, concat("2^", form.thoroughBits, " operands"), [&] { return compareThoroughly(device, form); });
  if (!status)
    throw Error(Status::Invalid, concat("no form has ", quote(filter), " in its name"));
  return *status;
}

Status runTool(std::span<char*> arguments) {
  const std::string_view command = arguments.empty() ? "" : arguments[0];
  if (command == "verify" && arguments.size() <= 2)
    return verify(*gpu::openDevice(), arguments.size() == 2 ? arguments[1] : "");
  if (arguments.size() != 1 || (command != "fit" && command != "record")) {
    std::cerr << kUsage;
    return Status::Invalid;
  }
  const std::unique_ptr<gpu::Card> device = gpu::openDevice();
  const Sweeper sweeper = [&](const Approximation& form, const Sweep& sweep) {
    GpuSweeper onGpu(*device, form, sweep.count);
    const std::span<const std::uint32_t> results = onGpu.run(sweep);
    return std::vector(results.begin(), results.end());
  };
  std::cout << (command == "fit" ? fitAllTables(sweeper) : digestAllForms(device.get()));
  return Status::Ok;
}

} // namespace
} // namespace ptxi::hardware

int main(int count, char** arguments) {
  try {
    return static_cast<int>(ptxi::hardware::runTool({arguments + 1, arguments + count}));
  } catch (const ptxi::Error& error) {
    std::cerr << error.what();
    return static_cast<int>(error.status());
  }
}

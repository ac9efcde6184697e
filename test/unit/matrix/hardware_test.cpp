// Runs the cases of hardware/cases.jsonl, whose checksums hardware/record.py took on an H200 with driver 580.

#include "assemble/assemble.h"
#include "launch/files/launch_file.h"
#include "launch/instance.h"
#include "support/files.h"
#include "support/text.h"

#include <gtest/gtest.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/CRC.h>

namespace ptxi {
namespace {

using launch::JsonValue;

const std::string kHardwareFolder = PTXI_SOURCE_DIR "/test/unit/matrix/hardware/";

std::shared_ptr<const SourceFile> caseSource(std::string name, std::string text) {
  return std::make_shared<SourceFile>(std::move(name), std::move(text));
}

/// The case's tensor is the last of its keys, and is written as in a launch file.
std::string launchOfCase(const JsonValue& record, std::string_view line) {
  constexpr std::string_view kTensorKey = R"("tensor":{)";
  const std::size_t tensorAt = line.find(kTensorKey);
  const std::string_view tensor = tensorAt == std::string_view::npos ? R"("element": "u8", "dims": [16], "box": [16]}})"
                                                                     : line.substr(tensorAt + kTensorKey.size());
  const std::uint64_t blocks = record.find("blocks") != nullptr ? record.at("blocks").count(1, 2) : 1;
  std::string text =
      concat(R"({"block": 128, "cluster": )", blocks, R"(, "args": [)", R"({"type": "tensor-map", "buffer": "data", )",
             tensor.substr(0, tensor.size() - 1), R"(, {"name": "data", "type": "u8", "count": )", blocks * 16384,
             R"(}, {"name": "results", "type": "u8", "count": )", blocks * 32768, "}");
  for (const JsonValue& mask : record.at("masks").elements())
    text += concat(R"(, {"type": "u64", "value": "0x)", mask.string(), "\"}");
  return text + "]}";
}

void expectHardwareResult(const JsonValue& record, std::string_view line, std::string kernel) {
  constexpr std::string_view kMarker = "// CASE";
  kernel.replace(kernel.find(kMarker), kMarker.size(), record.at("code").string());
  const auto module = assemble::assemble(caseSource("harness.ptx", std::move(kernel))).module;
  const launch::Spec spec = launch::readLaunch(JsonValue::parse(caseSource("launch", launchOfCase(record, line))), "");
  launch::Instance instance(launch::makePlan(module, spec), arch::archFor(module->target));

  const schedule::Outcome outcome = instance.run({});
  EXPECT_EQ(outcome.end, schedule::Outcome::End::Completed);
  // A case may probe what the hardware does with code that breaks a rule.
  const JsonValue* broken = record.find("breaks");
  for (const findings::Finding& finding : outcome.findings)
    if (broken == nullptr || finding.rule->id != broken->string())
      ADD_FAILURE() << render(findings::toDiagnostic(finding));
  EXPECT_TRUE(broken == nullptr || !outcome.findings.empty());
  std::uint32_t checksum = 0;
  for (const std::string_view name : {"data", "results"}) {
    const std::span<std::uint8_t> bytes = instance.buffer(name).region->contents();
    checksum = llvm::crc32(checksum, {bytes.data(), bytes.size()});
  }
  EXPECT_EQ(checksum, record.at("crc32").count(0, UINT32_MAX));
}

class RecordedOnH200 : public testing::TestWithParam<const char*> {};

TEST_P(RecordedOnH200, GivesTheSameBytesAndNoFinding) {
  const std::string harness = readText(kHardwareFolder + "harness.ptx");
  const std::string cases = readText(kHardwareFolder + "cases.jsonl");
  unsigned ran = 0;
  for (const std::string_view line : split(trim(cases), '\n')) {
    if (!line.starts_with(concat(R"({"family":")", GetParam(), '"')))
      continue;
    const JsonValue record = JsonValue::parse(caseSource("cases.jsonl", std::string(line)));
    SCOPED_TRACE(record.at("name").string());
    EXPECT_NO_THROW(expectHardwareResult(record, line, harness));
    ++ran;
  }
  EXPECT_GT(ran, 0U);
}

INSTANTIATE_TEST_SUITE_P(Families, RecordedOnH200,
                         testing::Values("wmma_moves", "wmma_products", "mma_products", "wgmma_products", "tiles",
                                         "tile_reductions", "replacements", "copies", "clusters", "barriers",
                                         "sparse_mma_products", "sparse_wgmma_products", "im2col_loads",
                                         "im2col_stores"),
                         [](const auto& info) { return std::string(info.param); });

} // namespace
} // namespace ptxi

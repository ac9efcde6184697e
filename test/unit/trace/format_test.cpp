#include "made_up_trace.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxi::trace {
namespace {

constexpr std::string_view kHeaderLine =
    R"({"event": "header", "format": "ptxi-trace", "version": 1, "kernel": "k", "arch": "sm_75", )"
    R"("grid": [1,1,1], "block": [7,1,1]})"
    "\n";
constexpr std::string_view kEndLine = "{\"event\": \"end\"}\n";

/// The trace as ptxi itself would write it.
std::string rewritten(const std::string& text) {
  std::string again;
  Writer writer([&](std::string_view more) { again += more; });
  readerOf(text).copyTo(writer);
  return again;
}

std::string traceOfEveryKind() {
  const Site at{{1, 0, 0}, 1, 12, 0x1f};
  Header header = headerOf({{"x", ir::Space::Global, ir::Type::F32, 0x200000000000, 8, 3}});
  header.filter.lines = "1-20";
  Step step = stepOf("ld.b128 r, [a];", 0x80000001, Bits{0xfedcba9876543210} << 64, ir::Type::B128);
  step.source = "k.cu:4";
  step.writes[0].undefined.set(31, 0xff00);
  step.writes[0].unstable = true;
  step.accesses = {{AccessKind::Atomic, ir::Space::Shared, 16, step.writes[0].undefined}};
  return textOf({header, Source{9, {"a\t\"b\"", "\\ é"}}, step, stepOf("setp;", 1, 1, ir::Type::Pred),
                 Split{at, {{3, 13}, {0x1c, 15}}, 16}, Join{at}, Wait{at, "barrier"}, Barrier{at, "arrive", 2},
                 Call{at, "f"}, Return{at}, Exit{at}, Async{at, "issue", 7, "cp.async", step.accesses},
                 Print::of(at, "\x01\n"), Print::of({}, "\xff"), Finding{at, "trap", "error", "m"}, Overflow{at},
                 BufferDump{"x", ir::Type::F32, 2, 0, {8, {0x7fc00001, 0}}, {8, {0, 0xffff}}}, header.launch,
                 End{"fault"}});
}

TEST(Format, EveryKindOfEventSurvivesBeingRead) {
  const std::string text = traceOfEveryKind();
  for (const std::string_view name : eventNames())
    EXPECT_NE(text.find(concat(R"({"event":")", name, '"')), std::string::npos) << name;
  EXPECT_EQ(rewritten(text), text);
}

TEST(Format, BitsAreHexStringsOfTheirFullWidth) {
  const std::tuple<ir::Type, Bits, std::string_view> cases[] = {
      {ir::Type::Pred, 1, "0x1"},
      {ir::Type::U8, 0xa, "0x0a"},
      {ir::Type::F16, 0x9af, "0x09af"},
      {ir::Type::F32, 0x7fc0abcd, "0x7fc0abcd"},
      {ir::Type::U64, 0x0123456789abcdef, "0x0123456789abcdef"},
      {ir::Type::B128, Bits{1} << 64 | 2, "0x00000000000000010000000000000002"},
  };
  for (const auto& [type, bits, expected] : cases)
    EXPECT_NE(textOf({stepOf("mov;", 1, bits, type), End{}}).find(concat(R"("lanes":[")", expected, R"(",null,)")),
              std::string::npos)
        << expected;
}

TEST(Format, PrintedBytesThatAreNotUtf8AreKept) {
  Reader reader = readerOf(textOf({headerOf(), Print::of({}, "a\xff\xfe"), End{}}));
  EXPECT_EQ(std::get<Print>(reader.next()).printed(), "a\xff\xfe");
}

TEST(Format, ALongBufferComesInRuns) {
  std::vector<std::uint8_t> bytes(1200, 1);
  std::vector<std::uint8_t> defined(bytes.size(), 0xff);
  defined.back() = 0x0f;
  std::string text(kHeaderLine);
  Writer writer([&](std::string_view more) { text += more; });
  writeBuffer(writer, "x", ir::Type::U32, bytes, defined.data());
  writer.write(End{});

  Reader reader = readerOf(text);
  EXPECT_TRUE(std::get<BufferDump>(reader.next()).undefined.values.empty());
  const BufferDump rest = std::get<BufferDump>(reader.next());
  EXPECT_EQ(rest.count, 300U);
  EXPECT_EQ(rest.first + rest.values.values.size(), 300U);
  EXPECT_EQ(rest.undefined.values.back(), 0xf0000000);
}

TEST(Reader, TakesATraceAsOtherToolsLeaveIt) {
  const std::string plain =
      concat(kHeaderLine, R"({"event":"return","block":[0,0,0],"warp":0,"line":3,"lanes":"0x1f"})", '\n', kEndLine);
  const std::string handled =
      concat("\xef\xbb\xbf", kHeaderLine, "\r\n",
             R"( { "block": [0, 0, 0], "new": {"a": [1.5e3, true, null, "\""]}, "event": "return", )",
             R"("lanes": "0x1F", "line": 3, "warp": 0 })", "\r\n", trim(kEndLine));
  EXPECT_EQ(rewritten(handled), rewritten(plain));
}

TEST(Reader, SaysWhatIsWrongWithAFile) {
  const auto between = [](std::string_view line) { return concat(kHeaderLine, line, '\n', kEndLine); };
  const std::string step = R"({"event":"step","block":[0,0,0],"warp":0,"line":1,"text":"","accesses":[],)";
  const std::string buffer = R"({"event":"buffer","name":"x","type":"u8","count":2,"values":["0x1"],"first":)";
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "not a ptxi trace: the file is empty"},
      {".version 7.0\n", "not a ptxi trace: it does not begin with a trace's header"},
      {R"({"format": "ptxi-report", "version": 1})", "not a ptxi trace: its format is 'ptxi-report'"},
      {"{\n  \"event\": \"header\"", "one event on each line"},
      {"\x1f\x8b\x08", "it is compressed"},
      {std::string(17 << 20, 'x'), "a line is longer than"},
      {R"({"event":"begin","format":"ptxi-trace","version":2})", "the trace is of version 2"},
      {concat(trim(kHeaderLine), '\r', kEndLine), "a lone carriage return"},
      {std::string(kHeaderLine), "t:1: error: truncated trace: it has no 'end' event"},
      {concat(kHeaderLine, step), "t:2: error: truncated trace: it ends in the middle of an event"},
      {concat(kHeaderLine, kEndLine, kEndLine), "t:3: error: damaged trace: there is more after the 'end' event"},
      {concat(kHeaderLine, kHeaderLine, kEndLine), "a second header"},
      {between(R"({"event":"teleport"})"), "unknown kind of event 'teleport'"},
      {between(R"({"event":"call"})"), "'block' is missing"},
      {between(step + R"("active":"0x1","executed":"0x3","writes":[]})"), "'executed' must be among them"},
      {between(step + R"("active":"0xg"})"), "'0xg' is not a hex number"},
      {between(step + R"("writes":[{"name":"r","lanes":[null]}]})"), "expected 32 entries, not 1"},
      {between(step + R"("new":)" + std::string(100'000, '[')), "nested too deeply"},
      {between(buffer + "0}"), "the buffer 'x' breaks off at element 1"},
      {between(buffer + "1}"), "the first elements of the buffer 'x' are missing"},
  };
  for (const auto& [text, expected] : cases) {
    const std::string error = errorOf([&text = text] { readerOf(text).finish(); });
    EXPECT_NE(error.find(expected), std::string::npos) << "wanted: " << expected << "\ngot: " << error;
  }
}

TEST(Reader, RefusesATraceThatIsCutAnywhere) {
  const std::string text = traceOfEveryKind();
  for (std::size_t length = 0; length < text.size() - 1; length += 13)
    EXPECT_NE(errorOf([&] { readerOf(text.substr(0, length)).finish(); }), "") << length;
}

/// Its worth is under the sanitizers: whatever is read must be safe to compare.
TEST(Reader, ADamagedTraceIsRefusedOrComparable) {
  constexpr std::string_view kBytes = "0019af\"[]{},:\\\n \xff";
  const std::string text = traceOfEveryKind();
  std::mt19937 random(1);
  unsigned refused = 0;
  constexpr unsigned kRounds = 300;
  for (unsigned round = 0; round < kRounds; ++round) {
    std::string damaged = text;
    damaged[random() % text.size()] = kBytes[random() % kBytes.size()];
    refused += errorOf([&] {
                 Reader a = readerOf(text);
                 Reader b = readerOf(damaged);
                 toJson(compare(a, b, {.by = round % 2 == 0 ? By::Step : By::Result}));
               }).empty()
                   ? 0
                   : 1;
  }
  EXPECT_GT(refused, kRounds / 2);
  EXPECT_LT(refused, kRounds);
}

} // namespace
} // namespace ptxi::trace

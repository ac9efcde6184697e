#include "test/recorded/harness/recording.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <charconv>
#include <map>
#include <utility>

namespace ptxi::recording {
namespace {

std::string typeName(unsigned bits) { return bits == 1 ? "pred" : concat('b', bits); }

std::optional<Column> parseColumn(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() < 3)
    return std::nullopt;
  Column column{std::string(words[0]), 0};
  for (const unsigned bits : {1, 16, 32, 64})
    if (words[1] == typeName(bits))
      column.bits = bits;
  for (const std::string_view word : std::span(words).subspan(2)) {
    std::optional<std::uint64_t>& value = column.values.emplace_back();
    if (word == "?")
      continue;
    const char* const end = word.data() + word.size();
    if (const auto parsed = std::from_chars(word.data(), end, value.emplace(), 16);
        parsed.ec != std::errc() || parsed.ptr != end)
      return std::nullopt;
  }
  return column.bits != 0 ? std::optional(column) : std::nullopt;
}

void appendColumns(std::string& text, std::string_view keyword, std::span<const Column> columns) {
  for (const Column& column : columns) {
    text += concat(keyword, ' ', column.name, ' ', typeName(column.bits));
    for (const std::optional<std::uint64_t>& value : column.values)
      text += concat(' ', value ? hex(*value).substr(2) : "?");
    text += '\n';
  }
}

/// Adds a line that is no comment. Returns false if it is malformed.
bool addLine(Case& test, std::string_view keyword, std::string_view rest) {
  if (keyword == "run") {
    test.code += concat(rest, '\n');
    return true;
  }
  const std::optional<Column> column = parseColumn(rest);
  if (!column || (keyword != "in" && keyword != "out"))
    return false;
  (keyword == "in" ? test.inputs : test.outputs).push_back(*column);
  const Column& first = test.inputs.empty() ? test.outputs.front() : test.inputs.front();
  return column->values.size() == first.values.size();
}

std::string load(const Column& column, std::size_t offset) {
  if (column.bits == 1)
    return concat("ld.global.b64 %word, [%in+", offset, "]; setp.ne.b64 ", column.name, ", %word, 0;\n");
  return concat("ld.global.b", column.bits, ' ', column.name, ", [%in+", offset, "];\n");
}

std::string store(const Column& column, std::size_t offset) {
  const std::string widen = column.bits == 1 ? concat("selp.b64 %word, 1, 0, ", column.name)
                                             : concat("cvt.u64.u", column.bits, " %word, ", column.name);
  return concat(widen, "; st.global.b64 [%out+", offset, "], %word;\n");
}

} // namespace

std::vector<Case> parse(const std::string& path, std::string_view text) {
  std::vector<Case> cases;
  Case next;
  unsigned number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    const std::string_view keyword = line.substr(0, line.find(' '));
    if (keyword != "out" && !next.outputs.empty())
      cases.push_back(std::exchange(next, {}));
    if (keyword == "run" && next.inputs.empty() && !cases.empty())
      next.inputs = cases.back().inputs;
    if (keyword == "#")
      next.comment += concat(line, '\n');
    else if (!line.empty() && !addLine(next, keyword, line.substr(std::min(line.size(), keyword.size() + 1))))
      throw Error(Status::Invalid, concat(path, ':', number,
                                          ": expected 'run CODE', or 'in' or 'out' with a name, "
                                          "a type and a value for each thread"));
  }
  if (!next.outputs.empty())
    cases.push_back(std::move(next));
  else if (!next.code.empty() || !next.inputs.empty())
    throw Error(Status::Invalid, concat(path, ": the last case has no 'out' line"));
  return cases;
}

std::string format(std::span<const Case> cases) {
  std::string text;
  const Case* previous = nullptr;
  for (const Case& test : cases) {
    const bool newInputs = previous == nullptr || test.inputs != previous->inputs;
    text += concat(newInputs && previous != nullptr ? "\n" : "", test.comment);
    if (newInputs)
      appendColumns(text, "in", test.inputs);
    for (const std::string_view line : split(trim(test.code), '\n'))
      text += concat("run ", line, '\n');
    appendColumns(text, "out", test.outputs);
    previous = &test;
  }
  return text;
}

std::string moduleOf(const Case& test) {
  std::map<std::string, unsigned> registers;
  std::string loads;
  std::string stores;
  const std::size_t stride = test.threads() * sizeof(std::uint64_t);
  for (std::size_t i = 0; i < test.inputs.size(); ++i) {
    registers[test.inputs[i].name] = test.inputs[i].bits;
    loads += load(test.inputs[i], i * stride);
  }
  for (std::size_t i = 0; i < test.outputs.size(); ++i) {
    registers[test.outputs[i].name] = test.outputs[i].bits;
    stores += store(test.outputs[i], i * stride);
  }
  std::string text = concat(kModuleHeader, R"(.visible .entry recorded(.param .u64 inputs, .param .u64 outputs) {
.shared .align 16 .b8 scratch[)",
                            16 * test.threads(), R"(];
.reg .b32 %thread, %smem;
.reg .b64 %in, %out, %word;
mov.u32 %thread, %tid.x;
mov.u32 %smem, scratch; mad.lo.u32 %smem, %thread, 16, %smem;
ld.param.u64 %in, [inputs]; cvta.to.global.u64 %in, %in; mad.wide.u32 %in, %thread, 8, %in;
ld.param.u64 %out, [outputs]; cvta.to.global.u64 %out, %out; mad.wide.u32 %out, %thread, 8, %out;
)");
  for (const auto& [name, bits] : registers)
    text += concat(".reg .", typeName(bits), ' ', name, ";\n");
  return concat(text, loads, test.code, stores, "ret;\n}\n");
}

std::string firstDifference(const Case& test, std::span<const Column> actual) {
  for (std::size_t i = 0; i < test.outputs.size(); ++i)
    for (unsigned thread = 0; thread < test.threads(); ++thread) {
      const std::optional<std::uint64_t> expected = test.outputs[i].values[thread];
      const std::uint64_t value = actual[i].values[thread].value_or(0);
      if (!expected || *expected == value)
        continue;
      std::string text =
          concat("in thread ", thread, ", ", actual[i].name, " is ", hex(value), "; the GPU gave ", hex(*expected));
      for (const Column& input : test.inputs)
        text += concat("; ", input.name, " was ", hex(input.values[thread].value_or(0)));
      return text;
    }
  return {};
}

} // namespace ptxi::recording

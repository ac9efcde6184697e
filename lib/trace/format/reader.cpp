#include "trace/format/reader.h"

#include "support/setting.h"
#include "support/text.h"
#include "trace/format/parser.h"

#include <utility>

namespace ptxi::trace {
namespace {

/// Why a file that begins with this line is no trace of ours.
Diagnostic whyForeign(std::string_view line, const Claim& claim) {
  if (!claim.format.empty())
    return {.message = concat("its format is ", quote(claim.format))};
  if (line.starts_with("\x1f\x8b"))
    return {.message = "it is compressed with gzip; unpack it, or compress it with zstd instead"};
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
    return {.message = "it is in UTF-16; convert it with 'iconv -f utf-16 -t utf-8'"};
  if (trim(line) == "{" || trim(line).starts_with('['))
    return {.message = "a trace has one event on each line, as 'jq -c' prints them"};
  return {.message = "it does not begin with a trace's header", .setting = Setting::Trace};
}

} // namespace

Reader::Reader(const std::string& path) : lines_(path) { readHeader(); }

Reader::Reader(std::string name, std::unique_ptr<std::istream> input) : lines_(std::move(name), std::move(input)) {
  readHeader();
}

void Reader::readHeader() {
  if (!readLine())
    throw Error(Status::Invalid, "not a ptxi trace: the file is empty", {.file = name()});
  const Claim claim = claimOf(line_);
  if (claim.format != kFormat) {
    const Diagnostic why = whyForeign(line_, claim);
    throw Error(Status::Invalid, {Diagnostic{.location = {.file = name()},
                                             .message = concat("not a ptxi trace: ", why.message),
                                             .setting = why.setting}});
  }
  if (claim.version > kVersion)
    fail(concat("the trace is of version ", *claim.version, ", and this ptxi reads up to version ", kVersion,
                "; use a newer ptxi"));
  if (mentions(line_, "\r{"))
    fail(R"(damaged trace: its lines end in a lone carriage return; mend it with tr '\r' '\n')");
  const auto* header = std::get_if<Header>(&parseLine());
  if (!header || header->version == 0)
    fail("damaged trace: it must begin with a header that gives its version");
  header_ = *header;
}

const Event& Reader::next() {
  if (ended_)
    return event_;
  if (!readLine())
    fail("truncated trace: it has no 'end' event");
  if (leader_ != nullptr && std::holds_alternative<Step>(leader_->event_) && leader_->line_ == line_) {
    ++steps_;
    checkBuffers(leader_->event_);
    return leader_->event_;
  }
  parseLine();
  steps_ += std::holds_alternative<Step>(event_) ? 1 : 0;
  if (Site* site = siteOf(event_))
    site->step = steps_;
  if (std::holds_alternative<Header>(event_))
    fail("damaged trace: a second header, with no 'end' event before it");
  checkBuffers(event_);
  ended_ = std::holds_alternative<End>(event_);
  if (ended_ && readLine())
    fail("damaged trace: there is more after the 'end' event");
  return event_;
}

void Reader::finish() {
  while (!ended_)
    next();
}

void Reader::copyTo(Sink& sink) {
  sink.write(header_);
  while (!ended_)
    sink.write(next());
}

const Event& Reader::parseLine() {
  JsonCursor cursor(line_);
  try {
    parseEvent(cursor, event_);
  } catch (const Malformed& error) {
    if (!lines_.wasWhole())
      fail("truncated trace: it ends in the middle of an event");
    fail(concat("damaged trace: ", error.what()), cursor.position());
  }
  return event_;
}

void Reader::checkBuffers(const Event& event) {
  const auto* buffer = std::get_if<BufferDump>(&event);
  if (nextElement_ != 0 && (!buffer || buffer->name != openBuffer_ || buffer->first != nextElement_))
    fail(concat("damaged trace: the buffer ", quote(openBuffer_), " breaks off at element ", nextElement_));
  if (!buffer)
    return;
  const std::uint64_t end = buffer->first + buffer->values.values.size();
  if (buffer->first != nextElement_ || (end == 0 && buffer->count != 0))
    fail(concat("damaged trace: the first elements of the buffer ", quote(buffer->name), " are missing"));
  openBuffer_ = buffer->name;
  nextElement_ = end == buffer->count ? 0 : end;
}

/// False at the end of the input.
bool Reader::readLine() {
  line_ = lines_.next().value_or("");
  return !line_.empty();
}

void Reader::fail(std::string message, std::size_t offset) const {
  const auto column = static_cast<unsigned>(offset == 0 ? 0 : offset + 1);
  throw Error(Status::Invalid, std::move(message), {.file = name(), .line = lines_.number(), .column = column});
}

} // namespace ptxi::trace

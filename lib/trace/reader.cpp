#include "trace/reader.h"

#include "support/encoding.h"
#include "support/files.h"
#include "support/text.h"
#include "trace/parser.h"

#include <utility>

namespace ptxi::trace {
namespace {

constexpr std::size_t kReadBytes = 1 << 18;
constexpr std::size_t kLongestLine = 16 << 20;

/// Why a file that begins with this line is no trace of ours.
std::string whyForeign(std::string_view line, const Claim& claim) {
  if (!claim.format.empty())
    return concat("its format is ", quote(claim.format));
  if (line.starts_with("\x1f\x8b"))
    return "it is compressed; give it as <(zcat FILE)";
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
    return "it is in UTF-16; convert it with 'iconv -f utf-16 -t utf-8'";
  if (trim(line) == "{" || trim(line).starts_with('['))
    return "a trace has one event on each line, as 'jq -c' prints them";
  return "it does not begin with a trace's header; 'ptxi run FILE --trace TRACE' writes a trace";
}

} // namespace

Reader::Reader(const std::string& path) : Reader(inputName(path), openInput(path)) {}

Reader::Reader(std::string name, std::unique_ptr<std::istream> input)
    : name_(std::move(name)), input_(std::move(input)) {
  readHeader();
}

void Reader::readHeader() {
  if (!readLine())
    throw Error(Status::Invalid, "not a ptxi trace: the file is empty", {.file = name_});
  line_ = withoutByteOrderMark(line_);
  const Claim claim = claimOf(line_);
  if (claim.format != kFormat)
    throw Error(Status::Invalid, concat("not a ptxi trace: ", whyForeign(line_, claim)), {.file = name_});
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
  parseLine();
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
    if (!lineIsWhole_)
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

/// Skips blank lines. False at the end of the input.
bool Reader::readLine() {
  do {
    std::size_t end = buffer_.find('\n', unread_);
    while (end == std::string::npos && fill())
      end = buffer_.find('\n');
    lineIsWhole_ = end != std::string::npos;
    if (!lineIsWhole_ && buffer_.empty())
      return false;
    line_ = std::string_view(buffer_).substr(unread_, end - unread_);
    unread_ += line_.size() + (lineIsWhole_ ? 1 : 0);
    ++lineNumber_;
  } while (trim(line_).empty());
  return true;
}

/// Drops the lines that were read, and appends more input. False if there is none.
bool Reader::fill() {
  buffer_.erase(0, std::exchange(unread_, 0));
  const std::size_t kept = buffer_.size();
  if (kept > kLongestLine)
    throw Error(Status::Invalid, concat("not a ptxi trace: a line is longer than ", byteSize(kLongestLine)),
                {.file = name_, .line = lineNumber_ + 1});
  buffer_.resize(kept + kReadBytes);
  input_->read(&buffer_[kept], kReadBytes);
  if (input_->bad())
    failOnFile("read", name_);
  buffer_.resize(kept + input_->gcount());
  return buffer_.size() > kept;
}

void Reader::fail(std::string message, std::size_t offset) const {
  const auto column = static_cast<unsigned>(offset == 0 ? 0 : offset + 1);
  throw Error(Status::Invalid, std::move(message), {.file = name_, .line = lineNumber_, .column = column});
}

} // namespace ptxi::trace

#pragma once

#include "support/diagnostic.h"
#include "trace/event.h"
#include "trace/format/line_reader.h"

namespace ptxi::trace {

/// Reads a trace, plain or compressed, event by event in constant memory. A file that is foreign, newer, damaged or cut
/// short throws an Error that says which, and where.
class Reader {
public:
  /// Opens the file, or standard input for "-", and reads its header.
  explicit Reader(const std::string& path);
  Reader(std::string name, std::unique_ptr<std::istream> input);

  const std::string& name() const { return lines_.name(); }
  const Header& header() const { return header_; }

  /// The event after the last one, valid until the next call. After the End it gives the End again.
  const Event& next();
  bool ended() const { return ended_; }

  /// Spares work where two traces are read side by side: a step whose line is the one that `leader` has just read is
  /// not parsed again. `next` then gives the leader's own event, which lasts only until the leader reads on.
  void follow(const Reader* leader) { leader_ = leader; }

  /// Reads the rest, to be sure that the trace is whole.
  void finish();

  /// Gives `sink` the header and every event that is left.
  void copyTo(Sink& sink);

private:
  void readHeader();
  bool readLine();
  const Event& parseLine();
  void checkBuffers(const Event& event);
  [[noreturn]] void fail(std::string message, std::size_t offset = 0) const;

  LineReader lines_;
  std::string_view line_;
  const Reader* leader_ = nullptr;

  Header header_;
  Event event_;
  std::uint64_t steps_ = 0;
  std::uint64_t nextElement_ = 0; ///< Of a buffer that has more to come; else 0.
  std::string openBuffer_;
  bool ended_ = false;
};

} // namespace ptxi::trace

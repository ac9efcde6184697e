#pragma once

#include "trace/event.h"

#include <functional>
#include <span>

namespace ptxi::trace {

/// Turns events into JSON Lines, in constant memory.
class Writer final : public Sink {
public:
  using Output = std::function<void(std::string_view)>;

  /// `output` gets the text in large pieces, the last of them with the End event.
  explicit Writer(Output output) : output_(std::move(output)) {}

  void write(const Event& event) override;

private:
  Output output_;
  std::string buffer_; ///< Its first `used_` bytes are text that `output_` has yet to get.
  std::size_t used_ = 0;
};

/// The line that a Writer gives for the event, without its newline.
std::string toJson(const Event& event);

/// Writes a whole buffer as BufferDump events. `defined` has the defined bits of each byte, or is null if all are.
void writeBuffer(Sink& sink, const std::string& name, ir::Type type, std::span<const std::uint8_t> bytes,
                 const std::uint8_t* defined = nullptr);

} // namespace ptxi::trace

#pragma once

// Traces that are put together event by event, for what no run of the interpreter gives.

#include "trace/diff/compare.h"
#include "trace/format/writer.h"

#include <sstream>

namespace ptxi::trace {

inline Header headerOf(std::vector<Region> memory = {}, std::string_view device = {}) {
  return {.launch = {"k", "sm_90", {2, 1, 1}, {64, 1, 1}, {}, "k.ptx", std::move(memory)},
          .device = std::string(device)};
}

/// Each of `lanes` writes `first` + its lane to the register r.
inline Step stepOf(std::string text, LaneMask lanes, Bits first, ir::Type type = ir::Type::U32, unsigned warp = 0) {
  Write write{"r", type, {.digits = digitsOf(type)}, {.digits = digitsOf(type)}};
  for (const unsigned lane : Lanes(lanes))
    write.values.set(lane, first + lane);
  return {{{0, 0, 0}, warp, 10, lanes}, std::move(text), "", lanes, {write}};
}

inline std::string textOf(const std::vector<Event>& events) {
  std::string text;
  Writer writer([&](std::string_view more) { text += more; });
  for (const Event& event : events)
    writer.write(event);
  return text;
}

inline Reader readerOf(const std::string& text, std::string name = "t") {
  return {std::move(name), std::make_unique<std::istringstream>(text)};
}

/// The message of the Error that `action` throws, or "".
inline std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

} // namespace ptxi::trace

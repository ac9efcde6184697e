#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ptxi::trace {

/// Whether JSON may spell the text otherwise than as it is.
inline bool needsEscapes(std::string_view text) {
  std::uint8_t any = 0; // With no early exit, the loop takes many bytes at a time.
  for (const std::uint8_t byte : text)
    any |= (byte < ' ') | (byte > '~') | (byte == '"') | (byte == '\\');
  return any != 0;
}

/// Any text as a JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string jsonString(std::string_view text);

/// The text that a JSON string stands for, if it is a valid one.
std::optional<std::string> parseJsonString(std::string_view quoted);

} // namespace ptxi::trace

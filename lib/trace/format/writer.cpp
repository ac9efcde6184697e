#include "trace/format/writer.h"

#include "trace/format/fields.h"
#include "trace/format/json_string.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

namespace ptxi::trace {
namespace {

constexpr std::size_t kFlushBytes = 1 << 18;
constexpr unsigned kMostDigits = 2 * sizeof(Bits);
/// The room for a hex string with its quotes and a comma.
constexpr std::size_t kHexRoom = kMostDigits + 5;

using Bytes [[gnu::vector_size(16)]] = std::int8_t;
using Words [[gnu::vector_size(16)]] = std::uint64_t;

[[gnu::always_inline]] inline char* putText(char* out, std::string_view text) {
  return std::copy_n(text.data(), text.size(), out);
}

/// Takes bytes in turn from the low halves of two vectors. GCC 11 and clang have no builtin for that in common.
[[gnu::always_inline]] inline Bytes interleave(Bytes even, Bytes odd) {
#if defined(__clang__)
  return __builtin_shufflevector(even, odd, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
#else
  return __builtin_shuffle(even, odd, Bytes{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23});
#endif
}

/// Writes the last 1 to 16 hex digits of a word, and scribbles on the rest of 16 bytes.
[[gnu::always_inline]] inline char* putDigits(char* out, std::uint64_t word, unsigned digits) {
  const Words bytes = {__builtin_bswap64(word << (64 - 4 * digits)), 0};
  const Bytes nibbles = interleave(Bytes(bytes >> 4), Bytes(bytes)) & 0xf;
  const Bytes text = nibbles + '0' + ((nibbles > 9) & ('a' - '9' - 1));
  std::memcpy(out, &text, sizeof text);
  return out + digits;
}

/// Needs `kHexRoom` bytes.
[[gnu::always_inline]] inline char* putHex(char* out, Bits value, unsigned digits) {
  out = putText(out, "\"0x");
  if (digits > 16)
    out = putDigits(out, static_cast<std::uint64_t>(value >> 64), digits - 16);
  return putText(putDigits(out, static_cast<std::uint64_t>(value), std::min(digits, 16U)), "\"");
}

/// Appends JSON to a buffer. A JSON library would take ten times as long over a step.
class JsonEmitter {
public:
  JsonEmitter(std::string& buffer, std::size_t& used) : buffer_(buffer), used_(used) {}

  template <class Kind>
  void event(const Kind& kind) {
    raw(R"({"event":")");
    raw(Kind::kName);
    raw("\",");
    fields(*this, kind);
    close('}');
  }
  void endLine() { raw("\n"); }

  template <class T>
  [[gnu::always_inline]] void operator()(std::string_view key, const T& value, bool present = true) {
    if (!present)
      return;
    done(putText(putText(putText(room(key.size() + 3), "\""), key), "\":"));
    put(value);
    raw(",");
  }

private:
  [[gnu::noinline]] void grow(std::size_t bytes) { buffer_.resize(2 * (used_ + bytes)); }
  [[gnu::always_inline]] char* room(std::size_t bytes) {
    if (used_ + bytes > buffer_.size())
      grow(bytes);
    return buffer_.data() + used_;
  }
  void done(const char* end) { used_ = end - buffer_.data(); }
  [[gnu::always_inline]] void raw(std::string_view text) { done(putText(room(text.size()), text)); }

  /// Every member and element is followed by a comma; this takes the last one back.
  void close(char bracket) {
    used_ -= buffer_[used_ - 1] == ',' ? 1 : 0;
    raw({&bracket, 1});
  }

  void put(bool flag) { raw(flag ? "true" : "false"); }
  void put(unsigned number) { put(std::uint64_t{number}); }
  void put(std::uint64_t number) {
    constexpr std::size_t kLongest = 20;
    char* out = room(kLongest);
    done(std::to_chars(out, out + kLongest, number).ptr);
  }
  void put(ir::Type type) { put(ir::nameOf(type)); }
  void put(ir::Space space) { put(ir::nameOf(space)); }
  void put(AccessKind kind) { put(nameOf(kind)); }
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(ir::Dim3 extent) { putList(std::array{extent.x, extent.y, extent.z}); }

  void put(std::string_view text) {
    if (needsEscapes(text))
      raw(jsonString(text));
    else
      done(putText(putText(putText(room(text.size() + 2), "\""), text), "\""));
  }

  template <class T>
  void put(AsHex<T> number) {
    done(putHex(room(kHexRoom), number.value, 2 * sizeof(T)));
  }

  void put(const Row& row) {
    switch (row.digits) { // With a constant width, each value is a few instructions.
    case 8: return putRow(row, 8);
    case 16: return putRow(row, 16);
    default: return putRow(row, std::clamp(row.digits, 1U, kMostDigits));
    }
  }

  [[gnu::always_inline]] void putRow(const Row& row, unsigned digits) {
    char* out = putText(room(1 + kWarpSize * kHexRoom), "[");
    const LaneMask lanes = row.lanes;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      out = hasLane(lanes, lane) ? putHex(out, row.values[lane], digits) : putText(out, "null");
      *out++ = ',';
    }
    out[-1] = ']';
    done(out);
  }

  void put(const BufferDump::Elements& elements) {
    raw("[");
    for (const std::uint64_t value : elements.values)
      done(putText(putHex(room(kHexRoom), value, std::clamp(elements.digits, 1U, 16U)), ","));
    close(']');
  }

  template <class T>
  void put(const std::vector<T>& items) {
    putList(items);
  }

  void putList(const auto& items) {
    raw("[");
    for (const auto& item : items) {
      put(item);
      raw(",");
    }
    close(']');
  }

  template <class Object>
  void put(const Object& object) {
    raw("{");
    fields(*this, object);
    close('}');
  }

  std::string& buffer_;
  std::size_t& used_;
};

void emitEvent(JsonEmitter& emitter, const Event& event) {
  std::visit([&](const auto& kind) { emitter.event(kind); }, event);
}

void assignElements(BufferDump::Elements& elements, std::span<const std::uint8_t> bytes, unsigned size) {
  elements.digits = 2 * size;
  elements.values.assign(bytes.size() / size, 0);
  for (std::size_t i = 0; i < elements.values.size(); ++i)
    std::memcpy(&elements.values[i], &bytes[i * size], size);
}

} // namespace

void Writer::write(const Event& event) {
  JsonEmitter emitter(buffer_, used_);
  emitEvent(emitter, event);
  emitter.endLine();
  if (used_ >= kFlushBytes || std::holds_alternative<End>(event))
    output_({buffer_.data(), std::exchange(used_, 0)});
}

std::string toJson(const Event& event) {
  std::string text;
  std::size_t used = 0;
  JsonEmitter emitter(text, used);
  emitEvent(emitter, event);
  text.resize(used);
  return text;
}

void writeBuffer(Sink& sink, const std::string& name, ir::Type type, std::span<const std::uint8_t> bytes,
                 const std::uint8_t* defined) {
  constexpr std::size_t kElementsPerEvent = 256;
  if (const unsigned size = ir::bytesOf(type); size == 0 || size > sizeof(std::uint64_t) || bytes.size() % size != 0)
    type = ir::Type::B8;
  const unsigned size = ir::bytesOf(type);

  Event event = BufferDump{.name = name, .type = type, .count = bytes.size() / size};
  auto& buffer = std::get<BufferDump>(event);
  do {
    const std::size_t offset = buffer.first * size;
    const std::size_t length = std::min(kElementsPerEvent * size, bytes.size() - offset);
    std::vector<std::uint8_t> undefined;
    if (defined && std::any_of(defined + offset, defined + offset + length, [](auto bits) { return bits != 0xff; }))
      std::transform(defined + offset, defined + offset + length, std::back_inserter(undefined), std::bit_not<>());
    assignElements(buffer.values, bytes.subspan(offset, length), size);
    assignElements(buffer.undefined, undefined, size);
    sink.write(event);
    buffer.first += kElementsPerEvent;
  } while (buffer.first < buffer.count);
}

} // namespace ptxi::trace

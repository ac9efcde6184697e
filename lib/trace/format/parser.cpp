#include "trace/format/parser.h"

#include "support/text.h"
#include "trace/format/fields.h"
#include "trace/format/hex_row.h"

#include <llvm/ADT/StringExtras.h>

#include <limits>

namespace ptxi::trace {
namespace {

/// No instruction moves more for one thread.
constexpr unsigned kLargestAccess = 1 << 20;
/// Far more than any architecture has, and far more bytes than any has in one.
constexpr unsigned kMostBanks = 1 << 10;

struct HexNumber {
  Bits value = 0;
  unsigned digits = 0;
};

HexNumber parseHex(std::string_view text, unsigned mostDigits) {
  if (!text.starts_with("0x") || text.size() == 2 || text.size() - 2 > mostDigits)
    throw Malformed(concat("expected 0x and up to ", mostDigits, " hex digits, not ", quote(text)));
  Bits value = 0;
  unsigned all = 0;
  for (const char character : text.substr(2)) {
    const unsigned digit = llvm::hexDigitValue(character);
    value = value << 4 | digit;
    all |= digit;
  }
  if (all > 0xf)
    throw Malformed(concat(quote(text), " is not a hex number"));
  return {value, static_cast<unsigned>(text.size() - 2)};
}

template <class T>
T known(std::optional<T> value, std::string_view what, std::string_view name) {
  if (!value)
    throw Malformed(concat("unknown ", what, ' ', quote(name)));
  return *value;
}

/// What the keys alone do not ensure, and the users of an event rely on.
void validate(const auto& /*object*/) {}

void validate(const Launch& launch) {
  if (launch.block.x == 0 || launch.block.y == 0 || launch.block.z == 0)
    throw Malformed("a block has no threads");
  if (launch.banks.count == 0 || launch.banks.bytes == 0 || launch.banks.count > kMostBanks ||
      launch.banks.bytes > kMostBanks)
    throw Malformed("shared memory cannot have such banks");
}

void validate(const Header& header) { validate(header.launch); }

void validate(const Access& access) {
  if (access.size > kLargestAccess)
    throw Malformed("an access is larger than any instruction makes");
}

void validate(const Step& step) {
  if (step.at.lanes == 0 || (step.executed & ~step.at.lanes) != 0)
    throw Malformed("a step needs some 'active' lanes, and 'executed' must be among them");
}

void validate(const BufferDump& buffer) {
  const std::size_t length = buffer.values.values.size();
  if (ir::bytesOf(buffer.type) == 0 || ir::bytesOf(buffer.type) > sizeof(std::uint64_t))
    throw Malformed("a buffer cannot have that type");
  if (buffer.first > buffer.count || length > buffer.count - buffer.first)
    throw Malformed("there are more values than the buffer holds");
  if (!buffer.undefined.values.empty() && buffer.undefined.values.size() != length)
    throw Malformed("'undefined' and 'values' differ in length");
}

class EventParser {
public:
  explicit EventParser(JsonCursor& cursor) : cursor_(cursor) {}

  template <class Object>
  void get(Object& object) {
    std::uint32_t seen = 0;
    // Reads the value of each key for which `comesNext` holds, in the order of `fields`.
    const auto readFields = [&](auto comesNext) {
      std::uint32_t bit = 1;
      auto read = [&](std::string_view name, auto&& value, bool /*present*/ = true) __attribute__((always_inline)) {
        if (comesNext(name)) {
          get(value);
          seen |= bit;
        }
        bit <<= 1;
      };
      fields(read, object);
    };
    const auto anyMember = [&](std::string_view key) {
      bool found = false;
      readFields([&](std::string_view name) {
        found |= name == key;
        return name == key;
      });
      if (!found)
        cursor_.skipValue();
    };
    cursor_.object(anyMember, [&](auto acceptKey) {
      if (acceptKey("event"))
        cursor_.skipValue();
      readFields(acceptKey);
    });
    auto fillIn = [&](std::string_view name, auto&& value, auto... present) {
      if ((seen & 1) == 0) {
        if constexpr (sizeof...(present) == 0)
          missing(name);
        else
          reset(value);
      }
      seen >>= 1;
    };
    fields(fillIn, object);
    validate(object);
  }

private:
  [[noreturn]] static void missing(std::string_view key) { throw Malformed(concat(quote(key), " is missing")); }

  template <class T>
  static void reset(T& value) {
    value = T{};
  }
  template <class T>
  static void reset(AsHex<T>& number) {
    number.value = 0;
  }
  static void reset(Row& row) { row.lanes = 0; }

  void get(bool& flag) { flag = cursor_.boolean(); }
  void get(std::string& text) { cursor_.string(text); }
  void get(std::uint64_t& number) { number = cursor_.number(); }

  void get(unsigned& number) {
    const std::uint64_t wide = cursor_.number();
    if (wide > std::numeric_limits<unsigned>::max())
      throw Malformed("the number is too large");
    number = wide;
  }

  void get(ir::Type& type) {
    const std::string_view name = cursor_.rawString();
    type = known(ir::typeNamed(name), "type", name);
  }

  void get(ir::Space& space) {
    const std::string_view name = cursor_.rawString();
    space = known(ir::spaceNamed(name), "state space", name);
  }

  void get(AccessKind& kind) {
    const std::string_view name = cursor_.rawString();
    std::optional<AccessKind> match;
    for (const AccessKind candidate : {AccessKind::Load, AccessKind::Store, AccessKind::Atomic})
      if (nameOf(candidate) == name)
        match = candidate;
    kind = known(match, "kind of access", name);
  }

  template <class T>
  void get(AsHex<T>& number) {
    number.value = static_cast<T>(parseHex(cursor_.rawString(), 2 * sizeof(T)).value);
  }

  /// Calls `element(index)` for each of exactly `count` elements.
  void getExactly(unsigned count, auto element) {
    unsigned index = 0;
    cursor_.array([&] {
      if (index < count)
        element(index);
      else
        cursor_.skipValue();
      ++index;
    });
    if (index != count)
      throw Malformed(concat("expected ", count, " entries, not ", index));
  }

  void get(ir::Dim3& extent) {
    getExactly(3, [&](unsigned axis) { get(axis == 0 ? extent.x : (axis == 1 ? extent.y : extent.z)); });
  }

  void get(Row& row) {
    if (const std::size_t bytes = readPlainRow(cursor_.rest(), row))
      return cursor_.skip(bytes);
    row.lanes = 0;
    row.digits = 1;
    getExactly(kWarpSize, [&](unsigned lane) {
      if (cursor_.null())
        return;
      const HexNumber number = parseHex(cursor_.rawString(), 2 * sizeof(Bits));
      row.set(lane, number.value);
      row.digits = std::max(row.digits, number.digits);
    });
  }

  void get(BufferDump::Elements& elements) {
    elements.values.clear();
    cursor_.array([&] {
      const HexNumber number = parseHex(cursor_.rawString(), 2 * sizeof(std::uint64_t));
      elements.values.push_back(static_cast<std::uint64_t>(number.value));
      elements.digits = number.digits;
    });
  }

  template <class T>
  void get(std::vector<T>& items) {
    std::size_t count = 0;
    cursor_.array([&] {
      if (count == items.size())
        items.emplace_back();
      get(items[count++]);
    });
    items.resize(count);
  }

  JsonCursor& cursor_;
};

/// The value of the key "event", which is nearly always the first.
std::string_view kindAt(JsonCursor cursor) {
  if (JsonCursor ahead = cursor; ahead.acceptWord(R"({"event":)"))
    return ahead.rawString();
  std::string_view kind;
  cursor.object([&](std::string_view key) {
    if (key == "event")
      kind = cursor.rawString();
    else
      cursor.skipValue();
  });
  if (kind.empty())
    throw Malformed("'event' is missing");
  return kind;
}

} // namespace

Claim claimOf(std::string_view line) {
  Claim claim;
  JsonCursor cursor(line);
  try {
    cursor.object([&](std::string_view key) {
      if (key == "format")
        cursor.string(claim.format);
      else if (key == "version")
        claim.version = cursor.number();
      else
        cursor.skipValue();
    });
  } catch (const Malformed&) {
    return claim; // What came before the damage still tells what the file was meant to be.
  }
  return claim;
}

void parseEvent(JsonCursor& cursor, Event& event) {
  if (const std::string_view kind = kindAt(cursor); kind != nameOf(event))
    event = known(eventNamed(kind), "kind of event", kind);
  EventParser parser(cursor);
  std::visit([&](auto& kind) { parser.get(kind); }, event);
  cursor.expectEnd();
}

} // namespace ptxi::trace

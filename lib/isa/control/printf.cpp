#include "isa/control/printf.h"

#include "machine/memory/address.h"

#include <algorithm>
#include <bit>
#include <cstdio>

namespace ptxi::isa {
namespace {

/// Keeps one conversion from asking for gigabytes.
constexpr int kWidestField = 1 << 16;

class PrintfFormatter {
public:
  PrintfFormatter(PrintfMemory& memory, std::string_view format, std::uint64_t arguments)
      : memory_(memory), rest_(format), next_(arguments) {}

  Printed run() {
    while (!rest_.empty()) {
      const std::size_t plain = std::min(rest_.find('%'), rest_.size());
      printed_.text += rest_.substr(0, plain);
      rest_.remove_prefix(plain);
      if (!rest_.empty())
        convert();
    }
    return std::move(printed_);
  }

private:
  std::string_view takeAny(std::string_view characters) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(char character) {
    const bool there = rest_.starts_with(character);
    rest_.remove_prefix(there ? 1 : 0);
    return there;
  }

  std::uint64_t argument(unsigned size) {
    ++printed_.arguments;
    next_ = machine::alignUp(next_, size) + size;
    return memory_.read(next_ - size, size);
  }

  int number() {
    if (take('*'))
      return std::clamp(static_cast<int>(argument(4)), -kWidestField, kWidestField);
    int value = 0;
    for (const char digit : takeAny("0123456789"))
      value = std::min(value * 10 + (digit - '0'), kWidestField);
    return value;
  }

  /// The host's printf does the work, from a specification that is rebuilt here and so is safe.
  template <class Value>
  void emit(const std::string& conversion, Value value) {
    const std::string specification = "%" + flags_ + "*.*" + conversion;
    const int size = std::snprintf(nullptr, 0, specification.c_str(), width_, precision_, value);
    const std::size_t start = printed_.text.size();
    printed_.text.resize(start + std::max(size, 0));
    std::snprintf(printed_.text.data() + start, size + 1, specification.c_str(), width_, precision_, value);
  }

  void emitText(const std::string& text) {
    const std::size_t padding = std::max<std::size_t>(std::abs(width_), text.size()) - text.size();
    const bool left = width_ < 0 || flags_.find('-') != std::string::npos;
    printed_.text += left ? text + std::string(padding, ' ') : std::string(padding, ' ') + text;
  }

  void emitInteger(std::string_view length, char letter) {
    if (length.empty() || length == "h" || length == "hh")
      emit(std::string(length) + letter, static_cast<int>(argument(4)));
    else
      emit(std::string("ll") + letter, static_cast<long long>(argument(8)));
  }

  void emitPointer() {
    const std::uint64_t address = argument(8);
    flags_ += '#';
    if (address == 0)
      emitText("(nil)");
    else
      emit("llx", static_cast<unsigned long long>(address));
  }

  void convert() {
    const std::string_view whole = rest_;
    take('%');
    flags_ = takeAny("-+ #0");
    width_ = number();
    const bool precisionIsArgument = rest_.starts_with(".*");
    precision_ = take('.') ? number() : -1;
    const std::string_view length = takeAny("hljztL");
    const char letter = rest_.empty() ? '\0' : rest_.front();
    take(letter);
    const auto among = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
    const std::string_view conversion = whole.substr(0, whole.size() - rest_.size());
    // A GPU knows the sizes h, l and ll, and has no wide characters. After any other it misplaces the arguments.
    const bool sizeIsKnown = length.empty() || (!among("cs") && (length == "h" || length == "l" || length == "ll"));
    if (printed_.unsupported.empty() && (precisionIsArgument || !sizeIsKnown || !among("diouxXeEfFgGaAcsp%")))
      printed_.unsupported = conversion;
    if (among("diouxX"))
      emitInteger(length, letter);
    else if (among("eEfFgGaA"))
      emit({letter}, std::bit_cast<double>(argument(8)));
    else if (letter == 'c')
      emitText({static_cast<char>(argument(4))});
    else if (letter == 's')
      emitText(readString(memory_, argument(8), precision_ < 0 ? std::string::npos : precision_));
    else if (letter == 'p')
      emitPointer();
    else
      printed_.text += letter == '%' ? "%" : conversion;
  }

  PrintfMemory& memory_;
  std::string_view rest_;
  std::uint64_t next_;
  Printed printed_;
  std::string flags_;
  int width_ = 0;
  int precision_ = -1;
};

} // namespace

std::string readString(PrintfMemory& memory, std::uint64_t address, std::size_t most) {
  if (address == 0)
    return "(null)";
  std::string text;
  while (text.size() < most) {
    const auto character = static_cast<char>(memory.read(address + text.size(), 1));
    if (character == '\0')
      break;
    text += character;
  }
  return text;
}

Printed formatPrintf(PrintfMemory& memory, std::uint64_t format, std::uint64_t arguments) {
  const std::string text = readString(memory, format);
  return PrintfFormatter(memory, text, arguments).run();
}

} // namespace ptxi::isa

#include "repl/display/printing.h"

#include "repl/display/changes.h"
#include "repl/display/display.h"
#include "repl/display/tensor_view.h"
#include "repl/lane_values.h"
#include "repl/state/objects.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// `name[first..last]`, or `name[first]`.
struct Subscript {
  std::string name;
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

std::optional<Subscript> subscriptIn(const std::string& text) {
  const std::size_t opening = text.rfind('[');
  if (opening == std::string::npos || !text.ends_with(']'))
    return std::nullopt;
  const std::string_view inside = std::string_view(text).substr(opening + 1, text.size() - opening - 2);
  const std::size_t dots = inside.find("..");
  const std::optional<paste::Scalar> first = paste::parseLiteral(inside.substr(0, dots));
  const std::optional<paste::Scalar> last =
      dots == std::string_view::npos ? first : paste::parseLiteral(inside.substr(dots + 2));
  if (!first || !last || first->bits > last->bits)
    return std::nullopt;
  return Subscript{text.substr(0, opening), first->bits, last->bits};
}

class Printer {
public:
  Printer(const State& state, const Environment& environment, unsigned warp)
      : state_(state), environment_(environment), console_(environment.console), warp_(warp) {}

  void run(std::string_view request) {
    if (const std::size_t as = request.rfind(" as "); as != std::string_view::npos) {
      view_ = trim(request.substr(as + 4));
      request = trim(request.substr(0, as));
    } else if (const std::size_t of = request.find(" of "); of != std::string_view::npos) {
      view_ = trim(request.substr(0, of));
      request = trim(request.substr(of + 4));
    }
    const bool asksForMatrix = (request == "matrix" && !isKnown(request)) || request.starts_with("matrix ");
    if (view_ == "matrix" || asksForMatrix)
      return printMatrices(asksForMatrix ? trim(request.substr(6)) : request);
    if (request.empty())
      return printAll();
    if (request.starts_with("reg "))
      return printRegister(trim(request.substr(4)));

    std::vector<std::string_view> words = split(request, ' ');
    std::erase(words, "");
    if (isKnown(request) || !std::ranges::all_of(words, [&](std::string_view word) { return isKnown(word); }))
      words = {request};
    for (const std::string_view word : words)
      printOne(word);
  }

private:
  bool isKnown(std::string_view text) const {
    const std::string name = paste::variableName(text);
    return state_.find(name) != nullptr || state_.findBuffer(name) != nullptr;
  }

  void printOne(std::string_view text) {
    const std::string name = paste::variableName(text);
    std::string shown(text);
    std::erase_if(shown, [](char character) { return character == ' ' || character == '\t'; });
    const std::optional<Subscript> subscript = subscriptIn(name);
    if (isAnyOf(view_, {"mbarrier", "tensormap", "descriptor"}))
      printObject(text);
    else if (const Value* value = state_.find(name))
      printValue(shown, *value);
    else if (const Buffer* buffer = state_.findBuffer(name))
      printMemory(*buffer, std::nullopt);
    else if (const Buffer* part = subscript ? state_.findBuffer(subscript->name) : nullptr)
      printMemory(*part, subscript);
    else if ((subscript ? subscript->name : name) == "tmem" &&
             !isKnown(concat("tmem[", subscript ? subscript->first : 0, ']')))
      printTensorMemory(subscript);
    else if (subscript && subscript->last > subscript->first)
      printArray(shown, *subscript);
    else if (paste::tokenize(name, paste::Language::C).size() <= (name.starts_with('%') ? 2U : 1U) &&
             !paste::parseLiteral(name) && name != "lane")
      refuseUnknown(state_, name);
    else
      printValue(shown, evaluateInThreads(state_, text));
  }

  /// What the first lane's value is, or points at.
  void printObject(std::string_view expression) {
    const Held held = evaluateInThreads(state_, expression).at(warp_ * kWarpSize);
    const Buffer* buffer = bufferAt(state_, held.bits);
    if (!held.isDefined() || (view_ != "descriptor" && buffer == nullptr))
      throw Error(Status::Invalid,
                  concat(quote(expression), held.isDefined() ? " is the address of no buffer" : " is undefined"));
    if (view_ == "descriptor")
      return console_.text(concat(expression, '\n', describeMatrixDescriptor(held.bits, state_)));
    const std::uint64_t offset = offsetIn(*buffer, held.bits);
    if (view_ == "mbarrier" && (offset % 8 != 0 || offset + 8 > buffer->size))
      throw Error(Status::Invalid, "an mbarrier has 8 bytes, and is aligned to them");
    console_.text(concat(buffer->name, '+', offset, '\n',
                         view_ == "mbarrier" ? describeMbarrier(buffer->contents->element(ir::Type::B64, offset / 8))
                                             : describeTensorMap(tensorMapIn(*buffer, offset), state_)));
  }

  void printRegister(std::string_view name) {
    const Value* value = state_.findRegister(name);
    if (value == nullptr)
      throw Error(Status::Invalid, concat("there is no register ", quote(name)));
    printValue(std::string(name), *value);
  }

  View viewOf(ir::Type type, std::span<const Held> values) const {
    return view_.empty() ? viewFor(type, values) : parseView(view_, type);
  }

  void printValue(const std::string& name, const Value& value) {
    const std::vector<Held> threads = threadsOf(value, state_.threads);
    const View view = viewOf(value.view, threads);
    const std::string head = leftAligned(name + "  ", 5);
    const std::string summary =
        summarise(threads, view, console_.width() - std::min<std::size_t>(console_.width(), head.size() + 1));
    const bool isWhole = !mentions(summary, "...") || (view.type == ir::Type::Pred && threads.size() <= kWarpSize);
    const std::string_view doubt = value.isDoubtful ? kDoubtMark : "";
    const std::string_view noun = threads.size() > kWarpSize ? "thread" : "lane";
    console_.value("value", name, value.view, lanesOf(value, warp_, state_.threads),
                   isWhole ? concat(head, summary, doubt, '\n')
                           : concat(name, doubt, '\n', tabulate(threads, view, 0, noun, console_.width())));
  }

  /// `a[0..3]` are four variables. Under a view that is wider than one, they are its parts, lowest first.
  void printArray(const std::string& shown, const Subscript& range) {
    std::vector<std::pair<std::string, const Value*>> parts;
    for (std::uint64_t index = range.first; index <= range.last; ++index) {
      const std::string name = concat(range.name, '[', index, ']');
      if (parts.emplace_back(name, state_.find(name)).second == nullptr)
        refuseUnknown(state_, name);
    }
    const unsigned partBits = ir::bitsOf(parts[0].second->type);
    const unsigned bits = partBits * parts.size();
    const bool joins = bits >= 16 && bits <= 128 && std::has_single_bit(bits) &&
                       isAnyOf(view_, {"hex", "u128", "b128", "u64", "s64", "b64", "f64"});
    if (!joins) {
      for (const auto& [name, value] : parts)
        printValue(name, *value);
      return;
    }
    Value whole = Value::ofType(ir::typeWith(ir::TypeKind::Bits, bits), state_.threads);
    for (unsigned thread = 0; thread < state_.threads; ++thread) {
      Held& held = whole.threads[thread] = Held::of(0);
      for (std::size_t i = 0; i < parts.size(); ++i) {
        (i * partBits < 64 ? held.bits : held.high) |= parts[i].second->at(thread).bits << (i * partBits % 64);
        held.undefined |= parts[i].second->at(thread).isDefined() ? 0 : ~std::uint64_t{0};
      }
    }
    printValue(shown, whole);
  }

  void printMemory(const Buffer& buffer, const std::optional<Subscript>& range) {
    constexpr std::uint64_t kMostShown = 256;
    if (buffer.isFreed)
      throw Error(Status::Invalid, concat(quote(buffer.name), " has been freed"));
    // A view by type cuts the bytes anew.
    const std::optional<ir::Type> named = ir::typeNamed(view_);
    const ir::Type type = named && ir::bitsOf(*named) >= 8 && ir::bitsOf(*named) <= 64 ? *named : buffer.type;
    const std::uint64_t count = buffer.contents->bytes.size() / ir::bytesOf(type);
    if (range && range->last >= count)
      throw Error(Status::Invalid, concat(quote(buffer.name), " has ", counted(count, "element")));
    const std::uint64_t first = range ? range->first : 0;
    std::vector<Held> elements(range ? range->last - first + 1 : count);
    for (std::uint64_t i = 0; i < elements.size(); ++i)
      elements[i] = buffer.contents->element(type, first + i);
    const std::span<const Held> shown =
        std::span(elements).first(range ? elements.size() : std::min(count, kMostShown));
    std::string text =
        concat(describe(buffer), '\n', tabulate(shown, viewOf(type, shown), first, "", console_.width()));
    if (view_.empty() && buffer.object == Buffer::Object::Mbarrier)
      text = concat(buffer.name, '[', first, "]: an mbarrier\n", describeMbarrier(elements[0]));
    else if (view_.empty() && buffer.object == Buffer::Object::TensorMap && !range)
      text = concat(buffer.name, ": a tensor map\n", describeTensorMap(tensorMapIn(buffer, 0), state_));
    else if (shown.size() < elements.size())
      text += concat("  ... ':print ", buffer.name, '[', shown.size(), "..", count - 1, "]' shows the rest\n");
    console_.memory(buffer.name, type, first, elements, text);
  }

  /// Without a range, the first few columns that are allocated.
  void printTensorMemory(const std::optional<Subscript>& range) {
    constexpr std::uint64_t kColumnsShown = 8;
    const TensorCells* cells = state_.tensorMemory.get();
    if (cells == nullptr || std::ranges::count(cells->allocated, true) == 0)
      throw Error(Status::Invalid, "no tensor memory is allocated");
    const std::uint64_t first =
        range ? range->first : std::ranges::find(cells->allocated, true) - cells->allocated.begin();
    console_.text(
        describeTensorColumns(*cells, first, range ? range->last : first + kColumnsShown - 1, view_, console_.width()));
  }

  static std::string describe(const Buffer& buffer) {
    return concat(buffer.name, ": ", ir::nameOf(buffer.space), ' ', ir::nameOf(buffer.type), '[', buffer.count(),
                  "] at ", hex(buffer.address),
                  buffer.space == ir::Space::Local ? ", one thread's after another's" : "");
  }

  void printAll() {
    std::vector<Change> values;
    for (const std::string& name : state_.names())
      if (const Value* value = state_.find(name))
        values.push_back({name, *value, {}});
    showChanges(values, state_.buffers, state_, warp_, console_, "value");
    for (const Buffer& buffer : state_.buffers)
      if (!buffer.name.empty())
        console_.text(describe(buffer) + '\n');
  }

  void printMatrices(std::string_view which) {
    if (!state_.lastHistory)
      throw Error(Status::Invalid, state_.module == nullptr
                                       ? "no mma, ldmatrix or other matrix instruction has run yet"
                                       : "a kernel's matrices are recorded under :debug, and in block 0 only");
    console_.text(describeMatrices(paste::variableName(which), *environment_.histories[*state_.lastHistory],
                                   state_.tensorMemory.get(), state_.firstWarp + warp_, console_.width()));
  }

  const State& state_;
  const Environment& environment_;
  Console& console_;
  unsigned warp_;
  std::string_view view_;
};

} // namespace

void print(std::string_view request, const State& state, const Environment& environment, unsigned warp) {
  Printer(state, environment, warp).run(request);
}

void refuseUnknown(const State& state, std::string_view name) {
  const std::vector<std::string> names = state.names();
  throw Error(Status::Invalid, concat("nothing is named ", quote(name),
                                      didYouMean(name, std::vector<std::string_view>(names.begin(), names.end()))));
}

} // namespace ptxi::repl

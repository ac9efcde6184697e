#include "trace/event.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <utility>

namespace ptxi::trace {
namespace {

template <class... Kinds>
std::vector<std::string_view> namesOfKinds(const std::variant<Kinds...>* /*tag*/) {
  return {Kinds::kName...};
}

template <class... Kinds>
std::optional<Event> kindNamed(std::string_view name, const std::variant<Kinds...>* /*tag*/) {
  std::optional<Event> event;
  ((name == Kinds::kName ? void(event.emplace(Kinds{})) : void()), ...);
  return event;
}

constexpr const Event* kEventTag = nullptr;

} // namespace

bool Row::operator==(const Row& other) const {
  if (lanes != other.lanes)
    return false;
  for (const unsigned lane : Lanes(lanes))
    if (values[lane] != other.values[lane])
      return false;
  return true;
}

const Region* Launch::regionAt(ir::Space space, std::uint64_t address) const {
  const auto found = std::ranges::find_if(
      memory, [&](const Region& region) { return region.space == space && region.contains(address); });
  return found == memory.end() ? nullptr : &*found;
}

std::string_view nameOf(AccessKind kind) {
  switch (kind) {
  case AccessKind::Load: return "load";
  case AccessKind::Store: return "store";
  case AccessKind::Atomic: break;
  }
  return "atomic";
}

Print Print::of(const Site& at, std::string_view printed) {
  const auto* bytes = reinterpret_cast<const llvm::UTF8*>(printed.data());
  const bool isText = llvm::isLegalUTF8String(&bytes, bytes + printed.size()) != 0;
  return {at, std::string(printed), isText ? "" : llvm::toHex(printed, /*LowerCase=*/true)};
}

std::string Print::printed() const {
  std::string decoded;
  return !bytes.empty() && llvm::tryGetFromHex(bytes, decoded) ? decoded : text;
}

std::string_view nameOf(const Event& event) { return eventNames()[event.index()]; }

const std::vector<std::string_view>& eventNames() {
  static const std::vector<std::string_view> names = namesOfKinds(kEventTag);
  return names;
}

std::optional<Event> eventNamed(std::string_view name) { return kindNamed(name, kEventTag); }

const Site* siteOf(const Event& event) {
  return std::visit(
      [](const auto& kind) -> const Site* {
        if constexpr (requires { kind.at; })
          return &kind.at;
        else
          return nullptr;
      },
      event);
}

Site* siteOf(Event& event) { return const_cast<Site*>(siteOf(std::as_const(event))); }

const Launch* launchOf(const Event& event) {
  const auto* header = std::get_if<Header>(&event);
  return header ? &header->launch : std::get_if<Launch>(&event);
}

} // namespace ptxi::trace

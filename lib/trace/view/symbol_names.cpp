#include "trace/view/symbol_names.h"

#include "findings/names.h"
#include "support/text.h"
#include "trace/format/json_string.h"
#include "trace/view/json_list.h"

#include <llvm/ADT/StringExtras.h>

namespace ptxi::trace {
namespace {

/// Without parameters, and for a function's static variable without the function. A compiler names a kernel's
/// parameters by adding to its symbol.
std::string briefName(std::string_view symbol) {
  constexpr std::string_view kWithinFunction = ")::";
  const std::size_t suffix = std::min(symbol.rfind("_param_"), symbol.size());
  const findings::KernelName name{std::string(symbol.substr(0, suffix))};
  const std::size_t scope = name.qualified.rfind(kWithinFunction);
  if (scope != std::string::npos && name.qualified == name.signature)
    return name.qualified.substr(scope + kWithinFunction.size());
  return concat(name.readable(), symbol.substr(suffix));
}

} // namespace

void SymbolNames::addFrom(std::string_view text) {
  const auto isWordy = [](char character) { return llvm::isAlnum(character) || character == '_'; };
  for (std::size_t start = 0; (start = text.find("_Z", start)) != std::string_view::npos;) {
    const std::string_view symbol = llvm::StringRef(text.substr(start)).take_while(isWordy);
    if (!names_.contains(symbol))
      names_.emplace(symbol, briefName(symbol));
    start += symbol.size();
  }
}

std::string SymbolNames::json() const {
  JsonList list;
  for (const auto& [symbol, name] : names_)
    list.add(concat('[', jsonString(symbol), ',', jsonString(name), ']'));
  return list.json();
}

} // namespace ptxi::trace

#pragma once

#include <map>
#include <string>

namespace ptxi::trace {

/// The C++ symbols that occur in some texts, each with the name that its source gives it.
class SymbolNames {
public:
  void addFrom(std::string_view text);
  /// Pairs of a symbol and its name.
  std::string json() const;

private:
  std::map<std::string, std::string, std::less<>> names_;
};

} // namespace ptxi::trace

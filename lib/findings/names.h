#pragma once

#include <string>

namespace ptxi::findings {

/// The ways in which one might name a kernel, from the most exact to the least.
struct KernelName {
  explicit KernelName(std::string mangled);

  /// For a message. Long template arguments are left out.
  std::string readable() const;
  /// Whether the pattern matches any of the spellings.
  bool matches(std::string_view pattern) const;

  std::string symbol;    ///< "_ZN1a1kIiEEvPT_"
  std::string signature; ///< "void a::k<int>(int*)"
  std::string qualified; ///< "a::k<int>"
  std::string bare;      ///< "k"
};

/// In a pattern, `*` stands for any text, and every other character for itself.
bool matchesPattern(std::string_view pattern, std::string_view text);

/// The pattern may leave out any of the leading folders.
bool matchesPath(std::string_view pattern, std::string_view path);

} // namespace ptxi::findings

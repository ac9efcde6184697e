#include "findings/stack.h"

#include "findings/names.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <filesystem>

namespace ptxi::findings {
namespace {

/// Null if it cannot be read. A file is read once, because a program may meet a finding in each of its launches.
const SourceFile* sourceFileAt(const std::string& path) {
  // Programs launch kernels from their destructors, so these must outlive all static objects.
  static std::mutex& lock = *new std::mutex;
  static auto& files = *new std::map<std::string, std::unique_ptr<SourceFile>>;
  const std::lock_guard guard(lock);
  const auto [entry, isNew] = files.try_emplace(path);
  std::error_code error;
  if (!isNew || !std::filesystem::is_regular_file(path, error))
    return entry->second.get();
  try {
    entry->second = std::make_unique<SourceFile>(nearPath(path), readText(path));
  } catch (const Error&) {
    return nullptr;
  }
  return entry->second.get();
}

} // namespace

bool isLibraryFile(std::string_view path) {
  constexpr std::string_view kPatterns[] = {
      "/usr/include/*",      "/usr/local/cuda*/include/*", "*/targets/*-linux/*include/*",
      "*-packages/nvidia/*", "*/include/cccl/*",           "*/include/c++/*",
      "*/clang/*/include/*", "*/triton/language/*",        "*/triton_helpers.py",
      "*/include/cute/*",    "*/include/cutlass/arch/*",   "*/warp/native/*"};
  return std::ranges::any_of(kPatterns, [&](std::string_view pattern) { return matchesPattern(pattern, path); });
}

std::vector<Location> stackOf(const Finding& finding) {
  std::vector<Location> stack = finding.sources;
  for (const Call& call : finding.calls)
    stack.insert(stack.end(), call.place.sources.begin(), call.place.sources.end());
  return stack;
}

const Location* ownLine(std::span<const Location> stack) {
  for (const Location& line : stack)
    if (!isLibraryFile(line.file))
      return &line;
  return stack.empty() ? nullptr : &stack.back();
}

std::string nearPath(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error))
    return path;
  const std::string near = std::filesystem::proximate(path, error);
  return error || near.starts_with("..") ? path : near;
}

std::optional<Location> withExcerpt(const Location& place) {
  const SourceFile* file = sourceFileAt(place.file);
  const std::string_view line = file != nullptr ? file->lineText(place.line) : "";
  if (line.empty())
    return std::nullopt;
  const std::size_t column = place.column > 0 ? place.column - 1 : line.find_first_not_of(" \t");
  return file->locate(rangeWithin(file->text(), line.substr(std::min(column, line.size() - 1), 1)));
}

std::optional<std::string_view> textOfLine(const Location& place) {
  const SourceFile* file = sourceFileAt(place.file);
  return file != nullptr ? std::optional(file->lineText(place.line)) : std::nullopt;
}

} // namespace ptxi::findings

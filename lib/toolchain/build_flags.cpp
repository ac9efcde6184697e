#include "toolchain/build_flags.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace ptxi::toolchain {
namespace {

using Words = std::vector<std::string>;
using Names = std::initializer_list<std::string_view>;

bool isOneOf(std::string_view word, Names names) { return std::ranges::find(names, word) != names.end(); }

bool hasFlag(const Words& words, Names names) {
  return std::ranges::any_of(words, [&](const std::string& word) { return isOneOf(word, names); });
}

Words splitAt(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;
       at += words.back().size())
    words.emplace_back(text.substr(at, text.find_first_of(separators, at) - at));
  return words;
}

/// The values of an option, whether they follow a = or stand on their own.
Words valuesOf(const Words& words, Names names) {
  Words values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    if (isOneOf(std::string_view(words[i]).substr(0, equals), names) &&
        (equals != std::string::npos || i + 1 < words.size()))
      values.push_back(equals != std::string::npos ? words[i].substr(equals + 1) : words[i + 1]);
  }
  return values;
}

/// All that nvcc will see: its arguments, its environment variables, and its files of options.
Words allNvccFlags(Words words) {
  std::string more;
  for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    if (const char* flags = std::getenv(variable))
      more.append(flags).append(" ");
  for (const std::string& paths : valuesOf(words, {"-optf", "--options-file"}))
    for (const std::string& path : splitAt(paths, ","))
      if (std::FILE* file = std::fopen(path.c_str(), "re")) {
        for (int byte = 0; (byte = std::fgetc(file)) != EOF;)
          more += static_cast<char>(byte);
        more += ' ';
        std::fclose(file);
      }
  std::erase(more, '"');
  for (std::string& word : splitAt(more, " \t\r\n"))
    words.push_back(std::move(word));
  return words;
}

/// The virtual architectures, such as compute_80, whose PTX nvcc would make and then throw away.
std::set<std::string> discardedPtx(const Words& flags) {
  std::set<std::string> compiled;
  std::set<std::string> kept;
  const auto collect = [](std::set<std::string>& into, std::string_view list) {
    for (const std::string& name : splitAt(list, "=,[]\"\\ "))
      if (name.starts_with("compute_"))
        into.insert(name);
  };
  for (const std::string& value : valuesOf(flags, {"-gencode", "--generate-code"})) {
    const std::size_t arch = std::min(value.find("arch="), value.size());
    const std::size_t code = std::min(value.find("code="), value.size());
    collect(compiled, value.substr(arch, code > arch ? code - arch : std::string::npos));
    collect(kept, value.substr(code, arch > code ? arch - code : std::string::npos));
  }
  const Words codes = valuesOf(flags, {"-code", "--gpu-code"});
  for (const std::string& value : codes)
    collect(kept, value);
  for (const std::string& value : valuesOf(flags, {"-arch", "--gpu-architecture"}))
    if (value.starts_with("all")) // That keeps only the newest, and ptxi prefers Hopper's.
      compiled.insert("compute_90");
    else if (!codes.empty())
      collect(compiled, value);
  std::erase_if(compiled, [&](const std::string& name) { return kept.contains(name); });
  return compiled;
}

/// Link-time optimisation stores no PTX, and a machine without a GPU has no native architecture.
void replaceTargets(Words& words) {
  std::erase_if(words, [](const std::string& word) { return isOneOf(word, {"-dlto", "--dlink-time-opt"}); });
  const Names options = {"-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    if (!isOneOf(std::string_view(words[i]).substr(0, equals), options) ||
        (equals == std::string::npos && ++i == words.size()))
      continue;
    for (const auto& [from, to] : {std::pair<std::string_view, std::string_view>{"lto_", "sm_"}, {"native", "sm_90"}})
      for (std::size_t at = 0; (at = words[i].find(from, at)) != std::string::npos;)
        words[i].replace(at, from.size(), to);
  }
}

Words adjustNvcc(Words words) {
  replaceTargets(words);
  // The driver loads a fat binary wherever it loads a cubin.
  std::ranges::replace_if(
      words,
      [](const std::string& word) {
        return isOneOf(word, {"-cubin", "--cubin"});
      },
      "-fatbin");
  const Words flags = allNvccFlags(words);
  Words added;
  if (!hasFlag(flags, {"-lineinfo", "--generate-line-info", "-G", "--device-debug"}))
    added.emplace_back("-lineinfo");
  if (!hasFlag(flags, {"-g", "--debug"})) // Findings name the host's lines too.
    added.emplace_back("-g");
  if (!hasFlag(flags, {"-ptx", "--ptx", "-optix-ir", "--optix-ir", "-ltoir", "--ltoir"}))
    for (const std::string& name : discardedPtx(flags))
      added.push_back(std::string("-gencode=arch=").append(name).append(",code=").append(name));
  words.insert(words.begin(), added.begin(), added.end());
  return words;
}

Words adjustLinker(Words words) {
  std::erase_if(words, [](const std::string& word) { return isOneOf(word, {"-s", "--strip-all"}); });
  return words;
}

Words adjustStrip(Words words) {
  if (!hasFlag(words, {"--keep-symbol=cuda*"}))
    words.insert(words.begin(), {"--wildcard", "--keep-symbol=cuda*", "--keep-symbol=__cuda*"});
  return words;
}

} // namespace

BuildTool buildToolNamed(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("-.0123456789") + 1); // A version, as in ld.lld-18.
  name.remove_prefix(name.rfind('-') + 1);                          // Such as x86_64-linux-gnu- or llvm-.
  if (name == "nvcc")
    return BuildTool::Nvcc;
  if (name == "strip")
    return BuildTool::Strip;
  return name == "ld" || name.starts_with("ld.") ? BuildTool::Linker : BuildTool::Other;
}

Words adjustedForPtxi(BuildTool tool, Words arguments) {
  switch (tool) {
  case BuildTool::Nvcc: return adjustNvcc(std::move(arguments));
  case BuildTool::Linker: return adjustLinker(std::move(arguments));
  case BuildTool::Strip: return adjustStrip(std::move(arguments));
  case BuildTool::Other: break;
  }
  return arguments;
}

} // namespace ptxi::toolchain

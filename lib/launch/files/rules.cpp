#include "launch/files/rules.h"

#include "launch/data/values.h"
#include "launch/files/launch_file.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <filesystem>

namespace ptxi::launch {
namespace {

using arch::Arch;
using numeric::TensorCore;

/// How one key of a rules file reads and writes its member of Arch.
struct Rule {
  std::string_view key;
  std::function<void(const JsonValue&, Arch&)> read;
  std::function<nlohmann::json(const Arch&)> write;
};

/// `names` are in the order of the enumerators.
template <class Enum>
Rule choiceRule(std::string_view key, Enum Arch::*member, const std::vector<std::string_view>& names) {
  return {
      key,
      [=](const JsonValue& value, Arch& arch) { arch.*member = static_cast<Enum>(parseChoice(value.string(), names)); },
      [=](const Arch& arch) { return names[static_cast<std::size_t>(arch.*member)]; }};
}

template <class AnyArch, class Value>
auto& fieldOf(AnyArch& arch, Value Arch::*member) {
  return arch.*member;
}

template <class AnyArch, class Value>
auto& fieldOf(AnyArch& arch, Value TensorCore::*member) {
  return arch.tensorCore.*member;
}

template <class Owner>
Rule flagRule(std::string_view key, bool Owner::*member) {
  return {key, [=](const JsonValue& value, Arch& arch) { fieldOf(arch, member) = value.boolean(); },
          [=](const Arch& arch) { return fieldOf(arch, member); }};
}

template <class Owner>
Rule countRule(std::string_view key, std::uint32_t Owner::*member, std::uint32_t least, std::uint32_t most) {
  return {key, [=](const JsonValue& value, Arch& arch) { fieldOf(arch, member) = value.count(least, most); },
          [=](const Arch& arch) { return fieldOf(arch, member); }};
}

Rule extentRule(std::string_view key, ir::Dim3 Arch::*member) {
  return {key, [=](const JsonValue& value, Arch& arch) { arch.*member = readExtent(value); },
          [=](const Arch& arch) {
            return nlohmann::json{(arch.*member).x, (arch.*member).y, (arch.*member).z};
          }};
}

Arch presetNamed(std::string_view name) {
  if (std::optional<Arch> arch = arch::archNamed(name))
    return *arch;
  const std::size_t digits = name.find_first_of("0123456789");
  std::string guess = concat("sm_", name.substr(std::min(digits, name.size())));
  std::erase(guess, '.');
  const std::string hint = arch::archNamed(guess)
                               ? concat("did you mean ", quote(guess), '?')
                               : concat("'ptxi arch' lists them, from ", arch::archPresets().front().name, " to ",
                                        arch::archPresets().back().name);
  throw Error(Status::Invalid, concat("unknown architecture ", quote(name), "; ", hint));
}

/// The upper bounds keep a rules file from asking for more than the interpreter can lay out.
const std::vector<Rule>& ruleTable() {
  constexpr std::uint32_t kMiB = 1 << 20;
  static const std::vector<Rule> rules = {
      {"name", [](const JsonValue& value, Arch& arch) { arch.name = value.string(); },
       [](const Arch& arch) { return arch.name; }},
      {"target", [](const JsonValue& value, Arch& arch) { arch.target = presetNamed(value.string()).target; },
       [](const Arch& arch) { return arch::archFor(arch.target).name; }},
      choiceRule("rests_on", &Arch::restsOn, {"documents", "recordings", "hardware"}),
      choiceRule("scheduling", &Arch::scheduling, {"lockstep", "independent"}),
      choiceRule("first_side", &Arch::firstSide, {"fallthrough", "taken"}),
      choiceRule("member_masks", &Arch::memberMasks, {"converged", "waiting"}),
      choiceRule("barriers", &Arch::barriers, {"per-warp", "per-thread"}),
      flagRule("converged_lanes_ordered", &Arch::convergedLanesOrdered),
      countRule("max_threads_per_block", &Arch::maxThreadsPerBlock, 1, 1024),
      extentRule("max_block", &Arch::maxBlock),
      extentRule("max_grid", &Arch::maxGrid),
      countRule("max_blocks_per_cluster", &Arch::maxBlocksPerCluster, 1, 16),
      flagRule("cooperative_launch", &Arch::cooperativeLaunch),
      countRule("max_shared_bytes", &Arch::maxSharedBytes, 0, kMiB),
      countRule("reserved_shared_bytes", &Arch::reservedSharedBytes, 0, kMiB),
      countRule("tensor_memory_columns", &Arch::tensorMemoryColumns, 0, 512),
      countRule("max_local_bytes", &Arch::maxLocalBytes, 0, kMiB),
      countRule("max_parameter_bytes", &Arch::maxParameterBytes, 0, kMiB),
      countRule("heap_bytes", &Arch::heapBytes, 0, UINT32_MAX),
      countRule("multiprocessors", &Arch::multiprocessors, 1, 1024),
      countRule("max_blocks_per_multiprocessor", &Arch::maxBlocksPerMultiprocessor, 1, 1024),
      countRule("max_threads_per_multiprocessor", &Arch::maxThreadsPerMultiprocessor, 32, 65536),
      countRule("max_shared_bytes_per_multiprocessor", &Arch::maxSharedBytesPerMultiprocessor, 0, kMiB),
      countRule("shared_banks", &Arch::sharedBanks, 1, 64),
      countRule("shared_bank_bytes", &Arch::sharedBankBytes, 1, 16),
      choiceRule("undefined_fill", &Arch::undefinedFill, {"zeros", "ones", "random"}),
      countRule("tensor_block_size", &TensorCore::blockSize, TensorCore::kMinBlockSize,
                numeric::TensorProduct::kMaxDepth),
      countRule("tensor_alignment_bits", &TensorCore::alignmentBits, TensorCore::kMinAlignmentBits,
                TensorCore::kMaxAlignmentBits),
      countRule("tensor_fp8_alignment_bits", &TensorCore::fp8AlignmentBits, TensorCore::kMinAlignmentBits,
                TensorCore::kMaxAlignmentBits),
      flagRule("tensor_widens_fp8_mma", &TensorCore::widensFp8Mma),
      flagRule("tensor_emulates_m8n8k4", &TensorCore::emulatesM8n8k4),
      flagRule("tensor_measured", &TensorCore::measured),
  };
  return rules;
}

bool namesAFile(const std::string& text) {
  std::error_code absent;
  return text == "-" || text.ends_with(".json") || text.find('/') != std::string::npos ||
         (!arch::archNamed(text) && std::filesystem::exists(text, absent));
}

std::string compactJson(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

} // namespace

ArchChoice::ArchChoice(const std::string& nameOrPath) {
  if (namesAFile(nameOrPath))
    *this = ArchChoice(readJson(nameOrPath));
  else
    base_ = presetNamed(nameOrPath);
}

ArchChoice::ArchChoice(JsonValue rules) : rules_(std::move(rules)) {
  checkFormat(*rules_, "ptxi-rules");
  std::vector<std::string_view> keys = ruleKeys();
  keys.insert(keys.begin(), {"format", "version", "base"});
  rules_->allowKeys(keys);
  if (const JsonValue* base = rules_->find(rules_->find("base") != nullptr ? "base" : "target"))
    base_ = base->locating([&] { return presetNamed(base->string()); });
  resolve(); // A wrong value is reported now, not at first use.
}

Arch ArchChoice::resolve(const Arch& base) const {
  Arch arch = base_.value_or(base);
  if (!rules_)
    return arch;
  arch.name = std::filesystem::path(rules_->location().file).filename();
  for (const Rule& rule : ruleTable())
    if (const JsonValue* value = rules_->find(rule.key))
      value->locating([&] { rule.read(*value, arch); });
  return arch;
}

std::string rulesJson(const Arch& arch) {
  std::string text;
  for (const Rule& rule : ruleTable())
    text += concat(text.empty() ? "{" : ",", "\n  \"", rule.key, "\": ", compactJson(rule.write(arch)));
  return text + "\n}\n";
}

std::vector<std::string_view> ruleKeys() {
  std::vector<std::string_view> keys;
  for (const Rule& rule : ruleTable())
    keys.push_back(rule.key);
  return keys;
}

std::string ruleText(const Arch& arch, std::string_view key) {
  const nlohmann::json value = ruleTable()[parseChoice(key, ruleKeys())].write(arch);
  return value.is_string() ? value.get<std::string>() : compactJson(value);
}

} // namespace ptxi::launch

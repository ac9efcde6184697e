#include "probes/tensor.h"

#include "assemble/assemble.h"
#include "gpu/run.h"
#include "isa/alu/float_mode.h"
#include "runtime/context.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace ptxi::hardware {
namespace {

using ir::Type;
using numeric::Bits;
using numeric::Format;

constexpr std::uint32_t kTensorThreads = 128;
/// A block has a buffer of this size for each of A, B, C and D. A warp's or a thread's part of it is its own.
constexpr std::uint32_t kBytesPerThread = 64;
constexpr std::uint32_t kBytesPerBlock = kTensorThreads * kBytesPerThread;

struct TensorForm {
  explicit TensorForm(const std::string& text) : mnemonic(ir::Mnemonic::parse(text)) {
    for (const std::string& modifier : mnemonic.modifiers)
      std::sscanf(modifier.c_str(), "m%un%uk%u", &m, &n, &k);
    const std::vector<Type>& types = mnemonic.types;
    const bool namesInputs = types.size() > 2;
    d = types[0];
    a = namesInputs ? types[1] : Type::F16;
    b = namesInputs ? types[2] : Type::F16;
    c = mnemonic.opcode == "wgmma" ? d : types.back();
  }

  ir::Mnemonic mnemonic;
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;
  Type a, b, c, d;
};

/// As it lies in memory.
Format storedFormatOf(Type type) { return isa::formatOf(type == Type::TF32 ? Type::F32 : type); }

/// The registers in which each of `threads` threads holds its part of a matrix.
struct Fragment {
  Fragment(char letter, Type type, unsigned elements, unsigned threads)
      : name(letter), bytes(type == Type::F64 ? 8 : 4),
        count(elements * storedFormatOf(type).width() / 8 / threads / bytes) {}

  std::string declaration() const { return concat(".reg .b", bytes * 8, " ", name, "<", count, ">;\n"); }

  std::string list() const {
    std::string text;
    for (unsigned i = 0; i < count; ++i)
      text += concat(i == 0 ? "{" : ", ", name, i);
    return text + "}";
  }

  std::string transfer(bool load) const {
    std::string text;
    for (unsigned i = 0; i < count; ++i) {
      const std::string at = concat("[thread_", name, "+", i * bytes, "]");
      text += load ? concat("ld.b", bytes * 8, " ", name, i, ", ", at, ";\n")
                   : concat("st.b", bytes * 8, " ", at, ", ", name, i, ";\n");
    }
    return text;
  }

  char name;
  unsigned bytes;
  unsigned count;
};

std::string mmaBody(const TensorForm& form) {
  const unsigned threads = form.a == Type::F16 && form.k == 4 ? 8 : kWarpSize;
  const Fragment a('a', form.a, form.m * form.k, threads);
  const Fragment b('b', form.b, form.k * form.n, threads);
  const Fragment c('c', form.c, form.m * form.n, threads);
  const Fragment d('d', form.d, form.m * form.n, threads);
  return concat(a.declaration(), b.declaration(), c.declaration(), d.declaration(), a.transfer(true), b.transfer(true),
                c.transfer(true), form.mnemonic.text, " ", d.list(), ", ", a.list(), ", ", b.list(), ", ", c.list(),
                ";\n", d.transfer(false));
}

std::string wmmaBody(const TensorForm& form) {
  constexpr unsigned kHalfFragment = 512; // Elements, whatever the shape.
  const Fragment a('a', form.a, form.a == Type::F16 ? kHalfFragment : form.m * form.k, kWarpSize);
  const Fragment b('b', form.b, form.b == Type::F16 ? kHalfFragment : form.k * form.n, kWarpSize);
  const Fragment c('c', form.c, form.m * form.n, kWarpSize);
  const Fragment d('d', form.d, form.m * form.n, kWarpSize);
  const auto modifiers = [&](Type type) {
    return concat(".sync.aligned.row.m", form.m, "n", form.n, "k", form.k, ".", ir::nameOf(type), " ");
  };
  std::string text = d.declaration();
  for (const auto& [fragment, type] : {std::pair{&a, form.a}, {&b, form.b}, {&c, form.c}})
    text += concat(fragment->declaration(), "wmma.load.", fragment->name, modifiers(type), fragment->list(), ", [warp_",
                   fragment->name, "];\n");
  return concat(text, form.mnemonic.text, " ", d.list(), ", ", a.list(), ", ", b.list(), ", ", c.list(),
                ";\nwmma.store.d", modifiers(form.d), "[warp_d], ", d.list(), ";\n");
}

std::string wgmmaBody(const TensorForm& form) {
  const Fragment a('a', form.a, form.m * form.k, kTensorThreads);
  const Fragment c('c', form.c, form.m * form.n, kTensorThreads);
  // B's core matrices are 128 bytes apart along k, and 256 along n.
  return concat(a.declaration(), c.declaration(), a.transfer(true), c.transfer(true), R"(
.shared .align 128 .b32 tile[128];
.reg .b64 descriptor;
mov.u32 word, tile;
cvt.u64.u32 descriptor, word;
bfe.u64 descriptor, descriptor, 4, 14;
or.b64 descriptor, descriptor, 0x1000080000;
mad.lo.u32 word, thread, 4, word;
ld.b32 thread, [thread_b];
st.shared.b32 [word], thread;
fence.proxy.async;
bar.sync 0;
wgmma.fence.sync.aligned;
)",
                form.mnemonic.text, " ", c.list(), ", ", a.list(), ", descriptor, 1, 1, 1", form.k == 16 ? ", 0" : "",
                R"(;
wgmma.commit_group.sync.aligned;
wgmma.wait_group.sync.aligned 0;
mov.b64 thread_c, thread_d;
)",
                c.transfer(false));
}

std::string tensorModule(const TensorForm& form) {
  std::string text = concat(R"(.version 8.7
.target sm_90a
.address_size 64
.visible .entry probe(.param .u64 all_a, .param .u64 all_b, .param .u64 all_c, .param .u64 all_d) {
.reg .b32 thread, index, word;
mov.u32 thread, %tid.x;
mov.u32 index, %ctaid.x;
mad.lo.u32 index, index, )",
                            kTensorThreads, ", thread;\nand.b32 word, index, -32;\n");
  for (const char name : {'a', 'b', 'c', 'd'})
    text += concat(".reg .b64 thread_", name, ", warp_", name, ";\nld.param.u64 warp_", name, ", [all_", name,
                   "];\nmad.wide.u32 thread_", name, ", index, ", kBytesPerThread, ", warp_", name,
                   ";\nmad.wide.u32 warp_", name, ", word, ", kBytesPerThread, ", warp_", name, ";\n");
  const std::string& opcode = form.mnemonic.opcode;
  return concat(text, opcode == "mma" ? mmaBody(form) : (opcode == "wmma" ? wmmaBody(form) : wgmmaBody(form)), "}\n");
}

/// What the elements of one matrix look like.
struct Regime {
  int exponent;
  int spread;
  unsigned percentZeros;
  unsigned percentNonFinite;
};

/// For A, B and C in one block. The counts of choices have no common factor, so that all combinations come up.
std::array<Regime, 3> regimesOf(const TensorForm& form, std::uint32_t block) {
  const int in = storedFormatOf(form.a).bias();
  const int out = storedFormatOf(form.d).bias();
  const int tiny = -out / 2 - 4;
  const std::array<std::pair<int, int>, 7> exponents{
      {{0, 0}, {-in, 0}, {-in, -in}, {tiny, tiny}, {tiny - 2, tiny - 2}, {out / 2, out / 2}, {-in, in / 2}}};
  const auto [a, b] = exponents[block % exponents.size()];
  const int spread = std::array{1, 3, 8}[block % 3];
  const unsigned zeros = std::array{0, 30, 80, 95}[block % 4];
  const unsigned nonFinite = block % 5 == 4 ? 2 : 0;
  return {{{a, spread, zeros, nonFinite}, {b, spread, zeros / 2, nonFinite}, {a + b, 2 * spread, zeros, nonFinite}}};
}

/// Uses the engine's raw output, which is the same in every standard library.
Bits randomElement(Format format, const Regime& regime, std::mt19937_64& random) {
  const auto chance = [&](unsigned percent) { return random() % 100 < percent; };
  const Bits sign = format.sign(chance(50));
  if (chance(regime.percentNonFinite))
    return sign | (chance(70) ? format.infinity() : format.nan());
  if (chance(regime.percentZeros))
    return sign;
  const int exponent = regime.exponent - regime.spread + static_cast<int>(random() % (2 * regime.spread + 1));
  Bits fraction = random() % format.minNormal();
  if (chance(30))
    fraction >>= random() % (format.fractionBits + 1);
  else if (chance(30)) // Few bits make ties.
    fraction &= ~Bits{0} << random() % (format.fractionBits + 1);
  const auto field = static_cast<Bits>(std::clamp(exponent + format.bias(), 0, 2 * format.bias() + 1));
  return sign | std::min(field << format.fractionBits | fraction, format.maxFinite());
}

void fillOperand(const TensorForm& form, std::size_t operand, std::span<std::uint8_t> bytes) {
  const Format format = storedFormatOf(std::array{form.a, form.b, form.c}[operand]);
  std::mt19937_64 random(operand);
  for (std::uint32_t block = 0; block < bytes.size() / kBytesPerBlock; ++block) {
    const Regime regime = regimesOf(form, block)[operand];
    for (std::size_t at = 0; at < kBytesPerBlock; at += format.width() / 8) {
      const Bits element = randomElement(format, regime, random);
      std::memcpy(&bytes[std::size_t{block} * kBytesPerBlock + at], &element, format.width() / 8);
    }
  }
}

} // namespace

std::vector<std::string> tensorForms() {
  std::vector<std::string> forms;
  const auto add = [&](std::string_view head, std::initializer_list<std::string_view> shapes, std::string_view middle,
                       std::initializer_list<std::string_view> types) {
    for (const std::string_view shape : shapes)
      for (const std::string_view type : types)
        forms.push_back(concat(head, shape, middle, type));
  };
  const auto mma = [&](std::initializer_list<std::string_view> shapes, std::initializer_list<std::string_view> types) {
    add("mma.sync.aligned.", shapes, ".row.col.", types);
  };
  mma({"m8n8k4"}, {"f16.f16.f16.f16", "f32.f16.f16.f16", "f32.f16.f16.f32"});
  mma({"m16n8k8", "m16n8k16"}, {"f16.f16.f16.f16", "f32.f16.f16.f32", "f32.bf16.bf16.f32"});
  mma({"m16n8k4", "m16n8k8"}, {"f32.tf32.tf32.f32"});
  mma({"m16n8k16", "m16n8k32"}, {"f32.e4m3.e4m3.f32", "f32.e5m2.e4m3.f32", "f16.e4m3.e5m2.f16", "f16.e5m2.e5m2.f16"});
  mma({"m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16"}, {"f64.f64.f64.f64"});

  constexpr std::string_view kWmma = "wmma.mma.sync.aligned.row.row.";
  add(kWmma, {"m16n16k16", "m8n32k16", "m32n8k16"}, ".", {"f16.f16", "f32.f32", "f32.bf16.bf16.f32"});
  add(kWmma, {"m16n16k16"}, ".", {"f16.f32", "f32.f16"});
  add(kWmma, {"m16n16k8"}, ".", {"f32.tf32.tf32.f32"});
  add(kWmma, {"m8n8k4"}, ".", {"f64.f64.f64.f64"});

  constexpr std::string_view kWgmma = "wgmma.mma_async.sync.aligned.";
  add(kWgmma, {"m64n16k16"}, ".", {"f16.f16.f16", "f32.f16.f16", "f32.bf16.bf16"});
  add(kWgmma, {"m64n16k8"}, ".", {"f32.tf32.tf32"});
  add(kWgmma, {"m64n16k32"}, ".", {"f32.e4m3.e4m3", "f32.e5m2.e4m3", "f16.e4m3.e5m2", "f16.e5m2.e5m2"});
  return forms;
}

std::vector<std::uint32_t> runTensorForm(const std::string& mnemonic, std::uint32_t blocks, gpu::Card* device) {
  const TensorForm form(mnemonic);
  const auto module = assemble::assemble(std::make_shared<SourceFile>(mnemonic, tensorModule(form))).module;
  runtime::Context context(arch::archFor(module->target));
  const runtime::LoadedModule program = context.load(module);
  schedule::Launch launch{.grid = {blocks}, .block = {kTensorThreads}};
  std::span<std::uint8_t> bytes;
  for (const char* name : {"a", "b", "c", "d"}) {
    const machine::Region& buffer = context.memory().allocate({name, std::uint64_t{blocks} * kBytesPerBlock, true});
    bytes = buffer.contents();
    if (launch.arguments.size() < 3)
      fillOperand(form, launch.arguments.size(), bytes);
    launch.arguments.push_back(runtime::argument(buffer.base));
  }
  const schedule::Outcome outcome = device != nullptr
                                        ? gpu::run(*device, *program, launch)
                                        : context.launch(*program, launch, {.checks = findings::Checks::none()});
  if (outcome.status() != Status::Ok)
    throw Error(outcome.status(), outcome.findings.empty() ? outcome.diagnostics
                                                           : std::vector{findings::toDiagnostic(outcome.findings[0])});
  std::vector<std::uint32_t> results(bytes.size() / sizeof(std::uint32_t));
  std::memcpy(results.data(), bytes.data(), bytes.size());
  return results;
}

} // namespace ptxi::hardware

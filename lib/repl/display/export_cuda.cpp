#include "repl/display/export_cuda.h"

#include "repl/display/changes.h"
#include "repl/snippet/roles.h"
#include "repl/snippet/workspace.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

constexpr std::string_view kHelpers = R"(
template <class To, class From>
__device__ To bitsAs(From from) {
  To to{};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

int differences = 0;

// `known` has a 1 for each value that ptxi could tell.
template <class T, size_t N>
void compare(const char* name, const T (&onDevice)[N], const T (&expected)[N], const char* known) {
  static T got[N];
  cudaMemcpyFromSymbol(got, onDevice, sizeof got);
  printf("%s:", name);
  for (size_t i = 0; i < N; ++i) {
    const bool differs = known[i] == '1' && got[i] != expected[i];
    differences += differs;
    if (differs && differences < 128)
      printf(" [%zu: %#llx, but ptxi has %#llx]", i, 0ULL + got[i], 0ULL + expected[i]);
    else if (i < 128)
      printf(" %#llx", 0ULL + got[i]);
  }
  printf("\n");
}
)";

constexpr std::string_view kLaunch = R"(
int main() {
  repeat<<<1, kThreads>>>();
  cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess || (error = cudaDeviceSynchronize()) != cudaSuccess) {
    printf("%s\n", cudaGetErrorString(error));
    return 2;
  }
)";

constexpr std::string_view kVerdict =
    R"(  printf(differences == 0 ? "the same as in ptxi\n" : "%d values differ from ptxi's\n", differences);
  return differences != 0;
}
)";

[[noreturn]] void refuseExport(std::string_view what) {
  throw Error(Status::Unsupported, concat("cannot export ", what));
}

/// As adjacent C literals, one for each line.
std::string cString(std::string_view text) {
  std::string literal = "\"";
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '\n')
      literal += i + 1 < text.size() ? "\\n\"\n      \"" : "\\n";
    else if (byte == '"' || byte == '\\' || byte == '?')
      literal += concat('\\', text[i]);
    else if (byte < ' ' || byte > '~')
      literal += byte == '\t' ? "\\t" : concat('\\', byte >> 6, byte >> 3 & 7, byte & 7);
    else
      literal += text[i];
  }
  return literal + '"';
}

std::string doublePercents(std::string_view text) {
  std::string result;
  for (const char character : text)
    result.append(character == '%' ? 2 : 1, character);
  return result;
}

std::string initialiserOf(std::span<const Held> values) {
  std::string text = "{";
  for (std::size_t i = 0; i < values.size(); ++i)
    text += concat(i % 8 == 0 ? "\n    " : " ", hex(values[i].bits), ',');
  return text + '}';
}

/// The constraint and the C type that carry a register's bits.
std::pair<char, std::string_view> carrierOf(ir::Type type) {
  if (type == ir::Type::F32 || type == ir::Type::F64)
    return type == ir::Type::F32 ? std::pair('f', "float") : std::pair('d', "double");
  switch (ir::bitsOf(type)) {
  case 16: return {'h', "uint16_t"};
  case 1:
  case 32: return {'r', "uint32_t"};
  case 64: return {'l', "uint64_t"};
  default: refuseExport(concat("a register of ", ir::bitsOf(type), " bits"));
  }
}

bool isExported(const Buffer& buffer) {
  return !buffer.name.empty() && !buffer.isFreed &&
         (buffer.space == ir::Space::Global || buffer.space == ir::Space::Shared);
}

/// The operands of a C statement. Outputs come first there, and "n" operands are text by now.
struct OperandLists {
  std::string outputs;
  std::string inputs;
  std::map<std::size_t, std::size_t> numbers; ///< From those of the paste to those of the statement.
};

class CudaWriter {
public:
  CudaWriter(const SnippetRun& run, const History& history)
      : run_(run), fitted_(run.fitted), snippet_(*fitted_.snippet), registers_(fitted_.function->registers),
        history_(history) {}

  std::string write(const arch::Arch& arch) {
    if (!fitted_.awaited.empty() || fitted_.outline.labels.contains(std::string(kEntryLabel)))
      refuseExport("a branch between inputs; paste the lines together");
    for (const auto& [index, role] : findRoles(*fitted_.function))
      if (role.kind == Role::Kind::MatrixDescriptor && history_.seeds.contains(index))
        refuseExport("a matrix descriptor as an input, since it holds an address; build it in the asm");
    for (const ir::Instruction& instruction : fitted_.function->body)
      if (instruction.operandIn(ir::Role::Replicated) != nullptr)
        refuseExport("multimem, which needs several GPUs");
    for (const Buffer& buffer : run_.buffersBefore)
      prepareBuffer(buffer);
    prepareRegisters();
    for (std::size_t i = 0; i < run_.paste.statements.size(); ++i)
      repeatStatement(run_.paste.statements[i], snippet_.expansions[i]);
    for (const auto& [index, value] : run_.results)
      keepResult(index, value);
    if (fitted_.outline.openScopes.size() > 1)
      ptx(std::string(fitted_.outline.openScopes.size() - 1, '}'));
    keepMemory();
    // st.async and red.async fault outside a cluster.
    const bool signals = std::ranges::any_of(fitted_.function->body, [](const ir::Instruction& instruction) {
      return instruction.has("mbarrier::complete_tx::bytes");
    });

    return concat(
        "// Repeats an input of the ptxi REPL on a GPU, and compares the results with ptxi's.\n//   nvcc -arch=",
        targetName(arch.target),
        " THIS.cu && ./a.out\n#include <cstdint>\n#include <cstdio>\n#include <cstring>\n\nconstexpr int kThreads = ",
        run_.threads, ";\n", kHelpers, '\n', data_, "\n__global__ void ", signals ? "__cluster_dims__(1, 1, 1) " : "",
        "repeat() {\n  const int t = threadIdx.x;\n", kernel_, "}\n", kLaunch, checks_, kVerdict);
  }

private:
  void ptx(std::string_view text, std::string_view operands = "") {
    kernel_ += concat("  asm volatile(", cString(text), operands, ");\n");
  }

  /// Bare PTX gives its registers the names that the compiler uses for its own, and buffers have C's names.
  std::string renamed(std::string_view text) const {
    std::string result;
    std::size_t copied = 0;
    for (const paste::Token& token : paste::tokenize(text, paste::Language::C)) {
      const char before = token.offset > 0 ? text[token.offset - 1] : ' ';
      const std::string_view stem = token.text.substr(0, token.text.find_first_of("0123456789"));
      const bool isCompilers =
          before == '%' &&
          (fitted_.isBare || snippet_.isCompiled || !fitted_.outline.declares(concat('%', token.text))) &&
          isAnyOf(stem, {"r", "rd", "rs", "rq", "f", "fd", "p", "h", "hh"});
      const bool isLabel = token.text.starts_with("$L__") && (fitted_.isBare || snippet_.isCompiled);
      const bool isBuffer = before != '%' && before != '.' && globals_.contains(token.text);
      if (isCompilers || isBuffer || isLabel) {
        result += concat(text.substr(copied, token.offset - copied), isBuffer ? "buffer_" : "my_");
        copied = token.offset;
      }
    }
    return result += text.substr(copied);
  }

  static std::string arrayOf(const Buffer& buffer) { return "buffer_" + symbolFor(buffer.symbol); }

  static std::vector<Held> bytesOf(const Buffer& buffer) {
    constexpr std::uint64_t kLargestBuffer = 1 << 20;
    if (buffer.size > kLargestBuffer)
      refuseExport(concat(quote(buffer.name), ", which is larger than ", byteSize(kLargestBuffer)));
    std::vector<Held> bytes(buffer.size);
    for (std::uint64_t i = 0; i < buffer.size; ++i)
      bytes[i] = buffer.contents->element(ir::Type::U8, i);
    return bytes;
  }

  void prepareBuffer(const Buffer& buffer) {
    if (buffer.name.empty() || buffer.isFreed)
      return;
    const bool isNamed = fitted_.outline.names.contains(buffer.symbol) &&
                         std::ranges::count(registers_, buffer.symbol, &ir::Register::name) == 0;
    if (!isExported(buffer)) {
      if (isNamed)
        refuseExport(concat(quote(buffer.name), ", which an earlier input declared in .", ir::nameOf(buffer.space)));
      return;
    }
    if (buffer.object == Buffer::Object::TensorMap)
      refuseExport(concat("the tensor map ", quote(buffer.name), ", since it holds an address"));
    const std::string array = arrayOf(buffer);
    data_ += concat("__device__ __align__(256) uint8_t ", array, "[] = ", initialiserOf(bytesOf(buffer)), ";\n");
    if (buffer.space == ir::Space::Global) {
      if (isNamed)
        globals_.insert(buffer.symbol);
      return;
    }
    ptx(trim(declarationOf(buffer, buffer.symbol)));
    kernel_ += concat("  uint8_t* shared_", array, ";\n");
    ptx(concat("cvta.shared.u64 %0, ", buffer.symbol, ';'), concat(" : \"=l\"(shared_", array, ')'));
    kernel_ += concat("  for (int i = t; i < ", buffer.size, "; i += kThreads)\n    shared_", array, "[i] = ", array,
                      "[i];\n  __syncthreads();\n");
  }

  /// What to add to a value that points into a buffer, which lies elsewhere on the GPU.
  std::string relocationOf(const Value& value) const {
    const std::uint64_t address = value.at(0).bits;
    for (const Buffer& buffer : run_.buffersBefore) {
      const std::uint64_t generic = buffer.address + machine::windowOf(buffer.space);
      const bool isShared = buffer.space == ir::Space::Shared;
      if (!isExported(buffer))
        continue;
      if (address - generic <= buffer.size || (value.pointee == buffer.name && address >= machine::kSharedWindow))
        return concat(" - ", hex(generic), " + uint64_t(", isShared ? "shared_" : "", arrayOf(buffer), ')');
      if (isShared && value.pointee == buffer.name)
        return concat(" - ", hex(buffer.address), " + __cvta_generic_to_shared(shared_", arrayOf(buffer), ')');
    }
    return "";
  }

  std::string variableOf(std::uint32_t index) const {
    return concat(symbolFor(history_.nameOf(*fitted_.function, index)), '_', index == History::kCarry ? 0 : index);
  }
  ir::Type typeOf(std::uint32_t index) const {
    return index == History::kCarry ? ir::Type::Pred : registers_[index].type;
  }

  /// A C variable for a register, with the value that it began with.
  void declareVariable(std::uint32_t index) {
    const std::string_view type = carrierOf(typeOf(index)).second;
    const std::string variable = variableOf(index);
    const auto seed = history_.seeds.find(index);
    if (seed != history_.seeds.end())
      data_ += concat("__device__ uint64_t in_", variable,
                      "[] = ", initialiserOf(threadsOf(seed->second, run_.threads)), ";\n");
    kernel_ += concat("  ", type, ' ', variable,
                      seed == history_.seeds.end()
                          ? ""
                          : concat(" = bitsAs<", type, ">(in_", variable, "[t]", relocationOf(seed->second), ')'),
                      ";\n");
    declared_.insert(index);
  }

  std::string operandOf(std::uint32_t index, std::string_view access) const {
    return concat('"', access, carrierOf(typeOf(index)).first, "\"(", variableOf(index), ')');
  }

  void prepareRegisters() {
    for (std::uint32_t index = 0; index < snippet_.registers.size(); ++index) {
      if (registers_[index].type == ir::Type::Pred)
        refuseExport("a predicate operand, which CUDA does not have");
      declareVariable(index);
    }
    for (std::size_t scope = 0; scope < run_.scopesBefore.size(); ++scope)
      reopenScope(scope);
    if (history_.seeds.contains(History::kCarry) && std::ranges::any_of(history_.steps, &History::Step::readsCarry)) {
      declareVariable(History::kCarry);
      ptx("add.cc.u32 %0, %0, 0xffffffff;", " : " + operandOf(History::kCarry, "+"));
    }
  }

  /// Bare PTX may declare registers that already have their values, so its outermost declarations move up here.
  bool isHoisted(const Outline::Declaration& declaration) const {
    return fitted_.isBare && declaration.scope == 0 && declaration.declared.isRegister;
  }

  void reopenScope(std::size_t number) {
    Scope scope = run_.scopesBefore[number];
    for (const Outline::Declaration& declaration : fitted_.outline.declarations)
      if (number == 0 && isHoisted(declaration))
        scope.declarations.push_back(declaration.declared);
    if (number > 0)
      ptx("{");
    for (const Declared& declared : scope.declarations)
      ptx(renamed(declared.text));
    for (std::uint32_t index = fitted_.firstNamed; index < registers_.size(); ++index) {
      const ir::Register& named = registers_[index];
      const bool isOwn = fitted_.outline.declares(named.name, fitted_.scopeOf(index)) &&
                         !(fitted_.isBare && fitted_.scopeOf(index) == 0);
      if (isOwn && history_.seeds.contains(index))
        refuseExport(concat("the value that ", quote(named.name), " has before its declaration"));
      if (isOwn || fitted_.scopeOf(index) != number)
        continue;
      if (!scope.declares(named.name))
        ptx(renamed(concat(".reg .", ir::nameOf(named.type), ' ', named.name, ';')));
      if (!history_.seeds.contains(index))
        continue;
      declareVariable(index);
      const std::string name = doublePercents(renamed(named.name));
      ptx(named.type == ir::Type::Pred ? concat("setp.ne.u32 ", name, ", %0, 0;")
                                       : concat("mov.b", ir::bitsOf(named.type), ' ', name, ", %0;"),
          " :: " + operandOf(index, ""));
    }
  }

  OperandLists listOperands(const paste::Statement& statement, const paste::Expansion& expansion) const {
    OperandLists lists;
    std::size_t next = 0;
    for (const bool isOutput : {true, false})
      for (std::size_t i = 0; i < statement.operands.size(); ++i) {
        const paste::Operand& operand = statement.operands[i];
        const std::optional<std::uint32_t> held = expansion.registers[i];
        if (operand.tiedTo && !isOutput)
          lists.numbers[i] = lists.numbers[*operand.tiedTo];
        if (!held || operand.isWritten() != isOutput || operand.tiedTo)
          continue;
        const bool isRead = operand.isRead() || std::ranges::count(statement.operands, i, &paste::Operand::tiedTo) != 0;
        std::string& list = isOutput ? lists.outputs : lists.inputs;
        list += concat(list.empty() ? "" : ", ", operandOf(*held, isOutput ? (isRead ? "+" : "=") : ""));
        lists.numbers[i] = next++;
      }
    return lists;
  }

  void repeatStatement(const paste::Statement& statement, const paste::Expansion& expansion) {
    std::string text(snippet_.source->text(expansion.range));
    for (const Outline::Declaration& declaration : fitted_.outline.declarations)
      if (isHoisted(declaration))
        text.replace(declaration.range.offset, declaration.range.length, declaration.range.length, ' ');

    OperandLists operands = listOperands(statement, expansion);
    for (const auto& [from, to] : expansion.copies)
      kernel_ += concat("  ", variableOf(to), " = ", variableOf(from), ";\n");

    std::string filled;
    std::size_t copied = 0;
    for (const paste::OperandUse& use : expansion.uses)
      if (const std::optional<std::uint32_t> held = expansion.registers[use.operand]) {
        const std::size_t at = use.offset - expansion.range.offset;
        filled += concat(doublePercents(renamed(text.substr(copied, at - copied))), '%', operands.numbers[use.operand]);
        copied = at + registers_[*held].name.size();
      }
    filled += doublePercents(renamed(text.substr(copied)));
    // nvcc reads percent signs only in a statement that has operands.
    if (operands.numbers.empty())
      return ptx(renamed(text), " ::: \"memory\"");
    kernel_ +=
        concat("  asm", statement.isVolatile ? " volatile(" : "(", cString(filled), "\n      : ", operands.outputs,
               " : ", operands.inputs, run_.buffersAfter.empty() ? "" : " : \"memory\"", ");\n");
  }

  void addCheck(std::string_view name, const std::string& array, std::string_view type, std::span<const Held> expected,
                bool isAddress) {
    std::string known;
    for (const Held& held : expected)
      known += held.isDefined() && !isAddress ? '1' : '0';
    data_ += concat("const ", type, " ptxi_", array, "[] = ", initialiserOf(expected), ";\n");
    checks_ += concat("  compare(", cString(name), ", ", array, ", ptxi_", array, ", \"", known, "\");\n");
  }

  void keepResult(std::uint32_t index, const Value& value) {
    const bool isOperand = index < snippet_.registers.size();
    if (!isOperand && index != History::kCarry &&
        std::ranges::count(fitted_.outline.openScopes, fitted_.scopeOf(index)) == 0)
      return;
    const std::string variable = variableOf(index);
    if (!declared_.contains(index))
      kernel_ += concat("  ", carrierOf(typeOf(index)).second, ' ', variable, ";\n");
    if (index == History::kCarry) {
      ptx("addc.u32 %0, 0, 0;", " : " + operandOf(index, "="));
    } else if (!isOperand) {
      const std::string name = doublePercents(renamed(registers_[index].name));
      ptx(typeOf(index) == ir::Type::Pred ? concat("selp.u32 %0, 1, 0, ", name, ';')
                                          : concat("mov.b", ir::bitsOf(typeOf(index)), " %0, ", name, ';'),
          " : " + operandOf(index, "="));
    }
    data_ += concat("__device__ uint64_t out_", variable, "[kThreads];\n");
    kernel_ += concat("  out_", variable, "[t] = bitsAs<uint64_t>(", variable, ");\n");
    addCheck(history_.nameOf(*fitted_.function, index), "out_" + variable, "uint64_t", threadsOf(value, run_.threads),
             !relocationOf(value).empty());
  }

  void keepMemory() {
    for (const Buffer& before : run_.buffersBefore) {
      const auto after = std::ranges::find(run_.buffersAfter, before.name, &Buffer::name);
      // On a GPU, a plain load need not see what has happened to an mbarrier.
      if (!isExported(before) || before.object == Buffer::Object::Mbarrier || after == run_.buffersAfter.end() ||
          after->isFreed || after->contents->bytes.flat() == before.contents->bytes.flat())
        continue;
      const std::string array = arrayOf(before);
      if (before.space == ir::Space::Shared)
        kernel_ += concat("  __syncthreads();\n  for (int i = t; i < ", before.size, "; i += kThreads)\n    ", array,
                          "[i] = shared_", array, "[i];\n");
      addCheck(before.name, array, "uint8_t", bytesOf(*after), false);
    }
  }

  const SnippetRun& run_;
  const Fitted& fitted_;
  const paste::Snippet& snippet_;
  const std::vector<ir::Register>& registers_;
  const History& history_;
  std::set<std::string, std::less<>> globals_; ///< The global buffers that the PTX names.
  std::set<std::uint32_t> declared_;
  std::string data_;
  std::string kernel_;
  std::string checks_;
};

} // namespace

std::string exportCuda(const SnippetRun& run, const History& history, const arch::Arch& arch) {
  return CudaWriter(run, history).write(arch);
}

} // namespace ptxi::repl

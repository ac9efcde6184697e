#include "assemble/matching/operands.h"

#include <bit>

namespace ptxi::assemble {
namespace {

/// A module's variable may be declared `.extern` before and after its definition.
bool mergeWithEarlier(Declared& declared, ModuleBuilder& module) {
  const Symbol* symbol = module.scope.find(declared.name);
  if (symbol == nullptr || symbol->kind != Symbol::Kind::Variable || symbol->model != nullptr)
    return false;
  ir::Variable& earlier = module.module.variables[symbol->index];
  ir::Variable& later = declared.variable;
  if (later.linkage != ir::Linkage::Extern &&
      (earlier.linkage != ir::Linkage::Extern || later.linkage == ir::Linkage::Internal))
    return false;
  ir::Variable comparable{.space = earlier.space,
                          .type = earlier.type,
                          .vectorLength = earlier.vectorLength,
                          .dimensions = earlier.dimensions,
                          .alignment = earlier.alignment};
  if ((earlier.size == 0 || later.size == 0) && !earlier.dimensions.empty() && !later.dimensions.empty())
    comparable.dimensions[0] = later.dimensions[0];
  if (!sameLayout(comparable, later))
    failAgainst(symbol->declaration, declared.name, quote(declared.name), " was declared as .", nameOf(earlier.space),
                ' ', describeLayout(earlier));
  if (later.linkage != ir::Linkage::Extern) {
    later.range = module.rangeOf(declared.name);
    earlier = std::move(later);
  }
  return true;
}

void declareOne(Declared declared, const Node* initializer, ModuleBuilder& module, FunctionBuilder* body) {
  Scope& scope = body != nullptr ? body->scope() : module.scope;
  ir::Variable& variable = declared.variable;
  variable.owner = body != nullptr ? body->index() : ir::Variable::kModuleScope;
  Symbol symbol{.kind = declared.isRegister ? Symbol::Kind::Register : Symbol::Kind::Variable,
                .type = variable.type,
                .vectorLength = variable.vectorLength};
  if (declared.count) {
    symbol.model = declared.isRegister ? nullptr : &module.models.emplace_back(variable);
    scope.declareRange(declared.name, *declared.count, symbol);
    return;
  }
  if (initializer != nullptr && variable.opaqueType.empty())
    readInitialiser(initializer->first(), variable, module, body);
  if (body == nullptr && specialNamed(declared.name))
    fail(declared.name, quote(declared.name), " is a special register");
  if (body == nullptr && mergeWithEarlier(declared, module))
    return;
  Symbol& entry = scope.declare(declared.name, symbol);
  if (!declared.isRegister)
    entry.index = module.addVariable(variable, declared.name, variable.owner);
}

/// Spares the user an error at each use of a name whose declaration is wrong.
void markFaulty(const Node& declaration, Scope& scope) {
  for (const Node& declarator : declaration) {
    if (declarator.kind != Kind::Declarator)
      continue;
    try {
      if (declarator.find(Kind::Range) != nullptr)
        scope.declareRange(declarator.first().text, UINT32_MAX, {});
      else
        scope.declare(declarator.first().text, {});
    } catch (const Fault&) { // NOLINT(bugprone-empty-catch): the name has a meaning already.
    }
  }
}

class InitialiserReader {
public:
  InitialiserReader(ir::Variable& variable, ModuleBuilder& module, FunctionBuilder* body)
      : variable_(variable), module_(module), body_(body) {}

  /// `size` is that of the part of the variable that `value` stands for.
  void read(const Node& value, std::size_t level, std::uint64_t offset, std::uint64_t size) {
    const bool isArray = level < variable_.dimensions.size();
    const bool isVector = level == variable_.dimensions.size() && variable_.vectorLength > 1;
    if (!isArray && !isVector) {
      readScalar(value, offset);
      return;
    }
    const std::uint64_t length = isArray ? variable_.dimensions[level] : variable_.vectorLength;
    if (value.kind != Kind::Braces)
      fail(value.text, "expected the values of ", isArray ? "an array" : "a vector", " in braces");
    if (const unsigned count = value.childCount(); count > length || (isVector && count != length))
      fail(value.text, counted(count, "value"), " for ", isArray ? "an array" : "a vector", " of ", length);
    for (const Node& element : value) {
      read(element, level + 1, offset, size / length);
      offset += size / length;
    }
  }

private:
  void readScalar(const Node& value, std::uint64_t offset) {
    if (value.kind == Kind::Braces)
      fail(value.text, "expected one value, without braces");
    if (variable_.type == ir::Type::F16 || variable_.type == ir::Type::F16x2)
      fail(value.text, "a .", nameOf(variable_.type), " variable cannot be initialised; give the bits to a .b",
           bitsOf(variable_.type));
    if (value.kind == Kind::Suffixed && value.first().kind == Kind::Integer) {
      readMasked(value, offset);
    } else if (beginsWithName(value)) {
      if (variable_.type != ir::Type::U32 && variable_.type != ir::Type::U64)
        fail(value.text, "only a .u64 or .u32 variable can hold an address");
      variable_.relocations.push_back(
          {offset, static_cast<std::uint8_t>(bytesOf(variable_.type)), 0, readAddress(value)});
    } else {
      const Constant constant = evaluate(value);
      const auto bits = lenientBitsAs(constant, variable_.type);
      if (!bits)
        fail(value.text, whyNot(constant, variable_.type));
      store(*bits, offset, value.text);
    }
  }

  /// `0xff00(x)` is the second byte of x.
  void readMasked(const Node& value, std::uint64_t offset) {
    const std::uint64_t mask = evaluateInteger(value.first());
    const Node& parentheses = value.first().next();
    const auto shift = static_cast<std::uint8_t>(std::countr_zero(mask) % 64);
    if (mask >> shift != 0xff || shift % 8 != 0 || parentheses.childCount() != 1)
      fail(value.text, "a mask selects one whole byte of one value, as in 0xFF00(x)");
    const bool ofAddress = beginsWithName(parentheses.first());
    require({static_cast<ir::Version>(ofAddress ? 71 : 73)}, module_.dialect, "a mask", value.text);
    if (ofAddress)
      variable_.relocations.push_back({offset, 1, shift, readAddress(parentheses.first())});
    else
      store((evaluateInteger(parentheses.first()) & mask) >> shift, offset, value.text);
  }

  ir::Operand readAddress(const Node& value) {
    auto [base, offset] = splitOffset(value);
    ir::Operand address{.kind = ir::Operand::Kind::Variable, .type = ir::Type::U64, .value = offset.value_or(0)};
    if (base->kind == Kind::Suffixed && base->first().text == "generic" && base->first().next().childCount() == 1) {
      require({31}, module_.dialect, "generic()", base->text);
      address.generic = true;
      base = &base->first().next().first();
    }
    if (base->kind != Kind::Name)
      fail(base->text, "expected a constant, a name or generic(name)");
    const Symbol symbol = findAddressable(base->text);
    address.index = symbol.index;
    if (symbol.kind == Symbol::Kind::Function) {
      address.kind = ir::Operand::Kind::Function;
      if (address.generic || offset)
        fail(value.text, "the address of a function takes neither generic() nor an offset");
    } else if (const ir::Space space = module_.module.variables[symbol.index].space;
               space != ir::Space::Global && space != ir::Space::Const) {
      fail(base->text, "an initialiser can hold the address of a .global or .const variable, but not of a .",
           nameOf(space), " one");
    }
    return address;
  }

  Symbol findAddressable(std::string_view name) {
    std::optional<Symbol> symbol;
    if (body_ != nullptr) {
      symbol = body_->find(name);
    } else if (Symbol* global = module_.scope.find(name)) {
      module_.realise(*global, name);
      symbol = *global;
    }
    if (!symbol)
      fail(name, quote(name), " is not declared; an initialiser can name only what comes before it");
    if (symbol->kind == Symbol::Kind::Faulty)
      throw Fault(name, "");
    if (symbol->kind != Symbol::Kind::Variable && symbol->kind != Symbol::Kind::Function)
      fail(name, quote(name), " is ", describe(symbol->kind), ", which has no address");
    return *symbol;
  }

  void store(std::uint64_t bits, std::uint64_t offset, std::string_view where) {
    // Short rows of a huge array could make a small file fill the host's memory.
    constexpr std::uint64_t kMostPadding = std::uint64_t{256} << 20;
    const unsigned size = bytesOf(variable_.type);
    module_.initialiserPadding += offset - variable_.initialiser.size();
    if (module_.initialiserPadding > kMostPadding)
      throw Fault(where, concat("the initialisers skip more than the limit of ", byteSize(kMostPadding)),
                  Status::Unsupported);
    variable_.initialiser.resize(offset + size);
    for (unsigned i = 0; i < size && i < sizeof bits; ++i)
      variable_.initialiser[offset + i] = bits >> 8 * i;
  }

  ir::Variable& variable_;
  ModuleBuilder& module_;
  FunctionBuilder* body_;
};

} // namespace

void declareVariables(const Node& declaration, ModuleBuilder& module, FunctionBuilder* body) {
  const Place place = body != nullptr ? Place::Body : Place::Module;
  try {
    const Declared shared = readQualifiers(declaration, place, module.dialect);
    for (const Node& declarator : declaration)
      if (declarator.kind == Kind::Declarator)
        declareOne(readDeclarator(shared, declarator, place), declarator.find(Kind::Initializer), module, body);
  } catch (const Fault&) {
    markFaulty(declaration, body != nullptr ? body->scope() : module.scope);
    throw;
  }
}

void readInitialiser(const Node& value, ir::Variable& variable, ModuleBuilder& module, FunctionBuilder* body) {
  InitialiserReader(variable, module, body).read(value, 0, 0, variable.size);
}

} // namespace ptxi::assemble

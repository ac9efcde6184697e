#include "paste/c/surroundings.h"
#include "paste/compile/structure.h"
#include "paste/readers/language.h"
#include "paste/readers/readers.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::paste {
namespace {

/// Walks the statements of C code just far enough to know which asm statements there are and what governs them. It
/// takes any text, since a paste may begin and end anywhere.
class CReader : TokenCursor {
public:
  CReader(Tokens tokens, Paste& paste, Definitions& definitions, const Lookup& variables)
      : TokenCursor(tokens), paste_(paste), surroundings_(paste, definitions, variables) {}

  void run() {
    while (!atEnd())
      if (!accept("}"))
        statement();
    const auto isBare = [](const Statement& statement) { return statement.syntax == Statement::Syntax::Bare; };
    if (!paste_.statements.empty() && std::ranges::all_of(paste_.statements, isBare))
      paste_.statements = {barePtx(*paste_.source, rangeOf(tokens_))};
  }

private:
  bool opensHead(std::size_t ahead) const {
    return peek(ahead).is("(") && closingOf(tokens_, next_ + ahead) < tokens_.size();
  }

  void statement() {
    if (++depth_ > kMaxDepth)
      paste_.refuse(peek().range(), concat("statements nest deeper than ", kMaxDepth), Status::Unsupported);
    if (accept("{"))
      block();
    else if (beginsAsmStatement(tokens_, next_))
      asmStatement();
    else if (peek().is("if") && opensHead(peek(1).is("constexpr") ? 2 : 1))
      conditional();
    else if (isAnyOf(peek().text, {"for", "while", "switch"}) && opensHead(1))
      loop();
    else if (!atEnd() && beginsPtxLine(tokens_, next_))
      ptxLine();
    else if (!accept(";"))
      other();
    --depth_;
  }

  void block() {
    while (!atEnd() && !accept("}"))
      statement();
  }

  void asmStatement() {
    Statement statement = readAsmStatement(paste_, tokens_, next_);
    accept(";");
    if (!isReached_)
      return;
    statement.isInFunction = isInFunction_;
    surroundings_.explain(statement);
    paste_.statements.push_back(std::move(statement));
  }

  void ptxLine() {
    const std::size_t start = next_;
    while (!tokens_[next_++].is(";")) {
    }
    if (isReached_)
      paste_.statements.push_back(barePtx(*paste_.source, rangeOf(tokens_.subspan(start, next_ - start))));
  }

  void governed(bool isReached) {
    const bool outer = std::exchange(isReached_, isReached_ && isReached);
    statement();
    isReached_ = outer;
  }

  /// A condition that is not known is taken to hold.
  void conditional() {
    const SourceRange keyword = tokens_[next_++].range();
    accept("constexpr");
    const std::optional<Scalar> condition = surroundings_.valueOf(takeBracketed());
    const std::size_t before = paste_.statements.size();
    governed(!condition || condition->isTrue());
    const bool ranFirst = paste_.statements.size() > before;
    if (accept("else"))
      governed(condition ? !condition->isTrue() : !ranFirst);
    if (!condition && paste_.statements.size() > before)
      paste_.skip(keyword, concat("this condition is skipped; all threads run the asm of its ",
                                  ranFirst ? "first" : "else", " branch"));
  }

  void loop() {
    const Token& keyword = tokens_[next_++];
    surroundings_.scan(takeBracketed());
    const std::size_t before = paste_.statements.size();
    statement();
    if (paste_.statements.size() > before)
      paste_.skip(keyword.range(),
                  concat("this ", keyword.is("switch") ? "switch" : "loop", " is skipped; each asm in it runs once"));
  }

  /// Whether the brace at the cursor opens an initialiser or an enumeration.
  bool opensList() const {
    const std::size_t end = closingOf(tokens_, next_);
    for (std::size_t i = next_; i < end; ++i)
      if (tokens_[i].is(";") || beginsAsmStatement(tokens_, i))
        return false;
    return end < tokens_.size();
  }

  /// Anything else, up to its semicolon or to the block that it heads.
  void other() {
    const std::size_t start = next_;
    while (!atEnd() && !peek().is(";") && !peek().is("}") && !beginsAsmStatement(tokens_, next_)) {
      if (peek().is("{") && !opensList())
        break;
      if (peek().is(Token::Kind::Unfinished))
        paste_.refuse({peek().offset, 1}, "this string or comment never ends");
      next_ = peek().is("{") ? closingOf(tokens_, next_) + 1 : next_ + 1;
    }
    const Tokens code = tokens_.subspan(start, next_ - start);
    if (isReached_)
      surroundings_.scan(code);
    if (!accept("{")) {
      accept(";");
      return;
    }
    const bool isFunction = !code.empty() && isAnyOf(code.back().text, {")", "const", "noexcept"});
    const bool outer = std::exchange(isInFunction_, isInFunction_ || (isFunction && !holdsWord(code, "__global__")));
    block();
    isInFunction_ = outer;
    if (isFunction)
      surroundings_.leaveFunction();
  }

  Paste& paste_;
  Surroundings surroundings_;
  bool isReached_ = true;
  bool isInFunction_ = false;
};

} // namespace

void readC(Paste& paste, Definitions& definitions, const Lookup& variables) {
  const std::vector<Token> tokens = tokenize(paste.source->text(), Language::C);
  CReader(tokens, paste, definitions, variables).run();
}

} // namespace ptxi::paste

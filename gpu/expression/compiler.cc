#include "gpu/expression/compiler.h"

#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "gpu/expression/builtins.h"
#include "gpu/math/random.h"
#include "status_macros.h"

namespace spindrift {
namespace {

// The limit on nesting, which keeps the recursive parser from overflowing the stack.
constexpr int kMaxDepth = 64;

// The binary operators, from the lowest precedence to the highest. Within a level, an operator is
// listed before any shorter one that is its prefix.
const std::vector<std::vector<std::string>> kPrecedenceLevels = {
    {"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}};

bool IsNameCharacter(char character) { return absl::ascii_isalnum(character) || character == '_'; }

absl::Status ErrorAt(size_t offset, const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat("at column ", offset + 1, ": ", problem));
}

// A recursive-descent parser, which builds the graph as it reads.
class Parser {
 public:
  Parser(const std::string& text, const Variables& variables, uint32_t seed, Graph& graph)
      : text_(text), variables_(variables), seed_(seed), graph_(graph) {}

  absl::StatusOr<Term> Parse() {
    ASSIGN_OR_RETURN(const Term term, Conditional());
    if (NextOffset() < text_.size()) return Unexpected("an operator");
    return term;
  }

 private:
  // Skips white space, and returns the offset of the next token.
  size_t NextOffset() {
    while (cursor_ < text_.size() && absl::ascii_isspace(text_[cursor_])) ++cursor_;
    return cursor_;
  }

  bool Consume(const std::string& symbol) {
    if (text_.compare(NextOffset(), symbol.size(), symbol) != 0) return false;
    cursor_ += symbol.size();
    return true;
  }

  std::string ConsumeName() {
    const size_t start = NextOffset();
    while (cursor_ < text_.size() && IsNameCharacter(text_[cursor_])) ++cursor_;
    return text_.substr(start, cursor_ - start);
  }

  absl::Status Unexpected(const std::string& wanted) {
    const char next = text_[NextOffset()];
    return ErrorAt(cursor_, absl::StrCat("expected ", wanted, ", not ",
                                         cursor_ == text_.size()     ? "the end"
                                         : absl::ascii_isgraph(next) ? std::string{'"', next, '"'}
                                                                     : "this character"));
  }

  absl::StatusOr<Term> Call(size_t offset, const std::string& name,
                            const std::vector<Term>& terms) {
    absl::StatusOr<Term> result = CallBuiltIn(graph_, name, terms);
    if (!result.ok()) return ErrorAt(offset, std::string(result.status().message()));
    return result;
  }

  // All recursion goes through this function, which limits its depth.
  absl::StatusOr<Term> Nested(absl::StatusOr<Term> (Parser::*part)()) {
    if (++depth_ > kMaxDepth) return ErrorAt(NextOffset(), "it is nested over 64 levels deep");
    absl::StatusOr<Term> term = (this->*part)();
    --depth_;
    return term;
  }

  absl::StatusOr<Term> Conditional() {
    ASSIGN_OR_RETURN(const Term condition, Binary(0));
    const size_t offset = NextOffset();
    if (!Consume("?")) return condition;
    ASSIGN_OR_RETURN(const Term if_true, Nested(&Parser::Conditional));
    if (!Consume(":")) return Unexpected("\":\"");
    ASSIGN_OR_RETURN(const Term if_false, Nested(&Parser::Conditional));
    return Call(offset, "?", {condition, if_true, if_false});
  }

  absl::StatusOr<Term> Binary(size_t level) {
    if (level == kPrecedenceLevels.size()) return Unary();
    ASSIGN_OR_RETURN(Term left, Binary(level + 1));
    while (true) {
      const size_t offset = NextOffset();
      const auto symbol =
          std::ranges::find_if(kPrecedenceLevels[level], [&](const auto& s) { return Consume(s); });
      if (symbol == kPrecedenceLevels[level].end()) return left;
      ASSIGN_OR_RETURN(const Term right, Binary(level + 1));
      ASSIGN_OR_RETURN(left, Call(offset, *symbol, {left, right}));
    }
  }

  absl::StatusOr<Term> Unary() {
    const size_t offset = NextOffset();
    const bool negates = Consume("-");
    if (!negates && !Consume("!") && !Consume("+")) return Power();
    ASSIGN_OR_RETURN(const Term operand, Nested(&Parser::Unary));
    if (negates) return graph_.Apply(Operation::kNegate, {operand});
    return text_[offset] == '+' ? operand : Call(offset, "!", {operand});
  }

  absl::StatusOr<Term> Power() {
    ASSIGN_OR_RETURN(Term base, Primary());
    for (size_t offset = NextOffset(); Consume("."); offset = NextOffset()) {
      const std::string axis = ConsumeName();
      if (base.components != 3) return ErrorAt(offset, "a number has no components");
      if (axis != "x" && axis != "y" && axis != "z")
        return ErrorAt(offset, "expected .x, .y or .z");
      base = base[axis[0] - 'x'];
    }
    const size_t offset = NextOffset();
    if (!Consume("^")) return base;
    ASSIGN_OR_RETURN(const Term exponent, Nested(&Parser::Unary));
    return Call(offset, "^", {base, exponent});
  }

  absl::StatusOr<Term> Primary() {
    const size_t offset = NextOffset();
    if (absl::ascii_isdigit(text_[offset]) || text_[offset] == '.') return Number();
    if (Consume("(")) {
      ASSIGN_OR_RETURN(const Term inner, Nested(&Parser::Conditional));
      if (!Consume(")")) return Unexpected("\")\"");
      return inner;
    }
    const bool is_vector = Consume("[");
    const std::string name = is_vector ? "[" : ConsumeName();
    if (name.empty()) return Unexpected("a value");
    if (!is_vector && !Consume("(")) return Identifier(offset, name);
    ASSIGN_OR_RETURN(const std::vector<Term> arguments, ArgumentsUpTo(is_vector ? "]" : ")"));
    if (name != "random" || !arguments.empty()) return Call(offset, name, arguments);
    return graph_.Read(Operation::kStepRandom, HashCombine(seed_, ++random_calls_));
  }

  absl::StatusOr<std::vector<Term>> ArgumentsUpTo(const std::string& end) {
    std::vector<Term> terms;
    while (!Consume(end)) {
      if (!terms.empty() && !Consume(",")) return Unexpected(R"("," or ")" + end + '"');
      ASSIGN_OR_RETURN(terms.emplace_back(), Nested(&Parser::Conditional));
    }
    return terms;
  }

  absl::StatusOr<Term> Number() {
    float value = 0;
    const auto [end, error] = std::from_chars(&text_[cursor_], text_.data() + text_.size(), value);
    if (error == std::errc::invalid_argument) return Unexpected("a value");
    if (error != std::errc()) return ErrorAt(cursor_, "the number is beyond a float's range");
    cursor_ = end - text_.data();
    return graph_.Constant(value);
  }

  absl::StatusOr<Term> Identifier(size_t offset, const std::string& name) {
    if (const std::optional<Term> built_in = BuiltInValue(graph_, name)) return *built_in;
    const auto found = variables_.find(name);
    if (found == variables_.end()) {
      std::string known = "position, velocity, age, lifetime, id, time, dt, pi";
      for (const auto& [variable_name, variable] : variables_)
        absl::StrAppend(&known, ", ", variable_name);
      return ErrorAt(offset, absl::StrCat("there is no \"", name, "\"; there are ", known));
    }
    const auto [type, first_word] = found->second;
    Term term{type == ValueType::kVector ? 3 : 1};
    const Operation read = type == ValueType::kInt ? Operation::kIntWord : Operation::kFloatWord;
    for (int i = 0; i < term.components; ++i)
      term.nodes[i] = graph_.Read(read, first_word + i).nodes[0];
    return term;
  }

  const std::string& text_;
  const Variables& variables_;
  const uint32_t seed_;
  Graph& graph_;
  size_t cursor_ = 0;
  int depth_ = 0;
  uint32_t random_calls_ = 0;
};

}  // namespace

bool IsFreeName(const std::string& name) {
  Graph graph;
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, IsNameCharacter) && !BuiltInValue(graph, name);
}

absl::StatusOr<Program> CompileExpression(const std::string& text, int components,
                                          const Variables& variables, uint32_t seed,
                                          std::vector<Instruction>& code) {
  if (text.size() > kMaxExpressionLength) {
    return ErrorAt(kMaxExpressionLength, "it is over the limit of 4096 characters");
  }
  Graph graph;
  ASSIGN_OR_RETURN(const Term term, Parser(text, variables, seed, graph).Parse());
  if (term.components > components)
    return ErrorAt(0, "it gives a vector, where a number is needed");
  absl::StatusOr<Program> program =
      graph.Assemble(components == 3 ? Term::Vector(term[0], term[1], term[2]) : term, code);
  if (!program.ok()) return ErrorAt(0, std::string(program.status().message()));
  return program;
}

}  // namespace spindrift

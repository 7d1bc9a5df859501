#include "gpu/expression/compiler.h"

#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "gpu/expression/builtins.h"
#include "gpu/math/random.h"
#include "status_macros.h"

namespace spindrift {
namespace {

constexpr int kMaxDepth = 64;

// From the loosest to the tightest. A sign comes before any shorter one that it starts with.
const std::vector<std::vector<std::string>> kLevels = {
    {"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}};

bool IsNameLetter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

absl::Status ErrorAt(size_t place, const std::string& problem) {
  return absl::InvalidArgumentError(absl::StrCat("at column ", place + 1, ": ", problem));
}

class Parser {
 public:
  Parser(const std::string& text, const Variables& variables, uint32_t seed, Graph& graph)
      : text_(text), variables_(variables), seed_(seed), graph_(graph) {}

  absl::StatusOr<Term> Whole() {
    ASSIGN_OR_RETURN(const Term term, Choice());
    if (Place() < text_.size()) return Unexpected("an operator");
    return term;
  }

 private:
  // Of the next token.
  size_t Place() {
    while (at_ < text_.size() && absl::ascii_isspace(text_[at_])) ++at_;
    return at_;
  }

  bool Take(const std::string& sign) {
    if (text_.compare(Place(), sign.size(), sign) != 0) return false;
    at_ += sign.size();
    return true;
  }

  std::string TakeName() {
    const size_t start = Place();
    while (at_ < text_.size() && IsNameLetter(text_[at_])) ++at_;
    return text_.substr(start, at_ - start);
  }

  absl::Status Unexpected(const std::string& wanted) {
    const char next = text_[Place()];
    return ErrorAt(at_, absl::StrCat("expected ", wanted, ", not ",
                                     at_ == text_.size()         ? "the end"
                                     : absl::ascii_isgraph(next) ? std::string{'"', next, '"'}
                                                                 : "this character"));
  }

  absl::StatusOr<Term> Call(size_t place, const std::string& name, const std::vector<Term>& terms) {
    absl::StatusOr<Term> result = CallBuiltIn(graph_, name, terms);
    if (!result.ok()) return ErrorAt(place, std::string(result.status().message()));
    return result;
  }

  // Every way down passes through here.
  absl::StatusOr<Term> Deeper(absl::StatusOr<Term> (Parser::*part)()) {
    if (++depth_ > kMaxDepth) return ErrorAt(Place(), "it is nested over 64 levels deep");
    absl::StatusOr<Term> term = (this->*part)();
    --depth_;
    return term;
  }

  absl::StatusOr<Term> Choice() {
    ASSIGN_OR_RETURN(const Term condition, Binary(0));
    const size_t place = Place();
    if (!Take("?")) return condition;
    ASSIGN_OR_RETURN(const Term yes, Deeper(&Parser::Choice));
    if (!Take(":")) return Unexpected("\":\"");
    ASSIGN_OR_RETURN(const Term no, Deeper(&Parser::Choice));
    return Call(place, "?", {condition, yes, no});
  }

  absl::StatusOr<Term> Binary(size_t level) {
    if (level == kLevels.size()) return Unary();
    ASSIGN_OR_RETURN(Term left, Binary(level + 1));
    while (true) {
      const size_t place = Place();
      const auto sign =
          std::ranges::find_if(kLevels[level], [&](const auto& s) { return Take(s); });
      if (sign == kLevels[level].end()) return left;
      ASSIGN_OR_RETURN(const Term right, Binary(level + 1));
      ASSIGN_OR_RETURN(left, Call(place, *sign, {left, right}));
    }
  }

  absl::StatusOr<Term> Unary() {
    const size_t place = Place();
    const bool negates = Take("-");
    if (!negates && !Take("!") && !Take("+")) return Raised();
    ASSIGN_OR_RETURN(const Term operand, Deeper(&Parser::Unary));
    if (negates) return graph_.Apply(Operation::kNegate, {operand});
    return text_[place] == '+' ? operand : Call(place, "!", {operand});
  }

  absl::StatusOr<Term> Raised() {
    ASSIGN_OR_RETURN(Term base, Primary());
    for (size_t place = Place(); Take("."); place = Place()) {
      const std::string axis = TakeName();
      if (base.components != 3) return ErrorAt(place, "a number has no components");
      if (axis != "x" && axis != "y" && axis != "z") return ErrorAt(place, "expected .x, .y or .z");
      base = base[axis[0] - 'x'];
    }
    const size_t place = Place();
    if (!Take("^")) return base;
    ASSIGN_OR_RETURN(const Term exponent, Deeper(&Parser::Unary));
    return Call(place, "^", {base, exponent});
  }

  absl::StatusOr<Term> Primary() {
    const size_t place = Place();
    if (absl::ascii_isdigit(text_[place]) || text_[place] == '.') return Number();
    if (Take("(")) {
      ASSIGN_OR_RETURN(const Term inner, Deeper(&Parser::Choice));
      if (!Take(")")) return Unexpected("\")\"");
      return inner;
    }
    const bool is_vector = Take("[");
    const std::string name = is_vector ? "[" : TakeName();
    if (name.empty()) return Unexpected("a value");
    if (!is_vector && !Take("(")) return Named(place, name);
    ASSIGN_OR_RETURN(const std::vector<Term> arguments, ListUpTo(is_vector ? "]" : ")"));
    if (name != "random" || !arguments.empty()) return Call(place, name, arguments);
    return graph_.Read(Operation::kFreshRandom, Stir(seed_, ++draws_));
  }

  absl::StatusOr<std::vector<Term>> ListUpTo(const std::string& end) {
    std::vector<Term> terms;
    while (!Take(end)) {
      if (!terms.empty() && !Take(",")) return Unexpected(R"("," or ")" + end + '"');
      ASSIGN_OR_RETURN(terms.emplace_back(), Deeper(&Parser::Choice));
    }
    return terms;
  }

  absl::StatusOr<Term> Number() {
    float value = 0;
    const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), value);
    if (error == std::errc::invalid_argument) return Unexpected("a value");
    if (error != std::errc()) return ErrorAt(at_, "the number is beyond a float's range");
    at_ = end - text_.data();
    return graph_.Constant(value);
  }

  absl::StatusOr<Term> Named(size_t place, const std::string& name) {
    if (const std::optional<Term> built_in = BuiltInValue(graph_, name)) return *built_in;
    const auto found = variables_.find(name);
    if (found == variables_.end()) {
      std::string known = "position, velocity, age, lifetime, id, time, dt, pi";
      for (const auto& [own, variable] : variables_) absl::StrAppend(&known, ", ", own);
      return ErrorAt(place, absl::StrCat("there is no \"", name, "\"; there are ", known));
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
  size_t at_ = 0;
  int depth_ = 0;
  uint32_t draws_ = 0;
};

}  // namespace

bool IsFreeName(const std::string& name) {
  Graph graph;
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, IsNameLetter) && !BuiltInValue(graph, name);
}

absl::StatusOr<Program> CompileExpression(const std::string& text, int components,
                                          const Variables& variables, uint32_t seed,
                                          std::vector<Instruction>& code) {
  if (text.size() > kMaxExpressionLetters) {
    return ErrorAt(kMaxExpressionLetters, "it is over the limit of 4096 characters");
  }
  Graph graph;
  ASSIGN_OR_RETURN(const Term term, Parser(text, variables, seed, graph).Whole());
  if (term.components > components)
    return ErrorAt(0, "it gives a vector, where a number is needed");
  absl::StatusOr<Program> program =
      graph.Assemble(components == 3 ? Term::Vector(term[0], term[1], term[2]) : term, code);
  if (!program.ok()) return ErrorAt(0, std::string(program.status().message()));
  return program;
}

}  // namespace spindrift

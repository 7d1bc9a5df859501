#include "gpu/expression/builtins.h"

#include <functional>
#include <numbers>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace spindrift {
namespace {

using Op = Operation;
using Terms = std::vector<Term>;

struct BuiltIn {
  // One letter for each argument: n for a number, v for a vector, and a for either.
  std::string_view signature;
  std::function<Term(Graph&, const Terms&)> make;
};

BuiltIn Direct(std::string_view signature, Op operation) {
  return {signature, [operation](Graph& g, const Terms& x) { return g.Apply(operation, x); }};
}

BuiltIn Reversed(Op operation) {
  return {"nn", [operation](Graph& g, const Terms& x) { return g.Apply(operation, {x[1], x[0]}); }};
}

Term Add(Graph& g, const Term& a, const Term& b) { return g.Apply(Op::kAdd, {a, b}); }
Term Subtract(Graph& g, const Term& a, const Term& b) { return g.Apply(Op::kSubtract, {a, b}); }
Term Multiply(Graph& g, const Term& a, const Term& b) { return g.Apply(Op::kMultiply, {a, b}); }
Term Divide(Graph& g, const Term& a, const Term& b) { return g.Apply(Op::kDivide, {a, b}); }
Term Not(Graph& g, const Term& a) { return g.Apply(Op::kEqual, {a, g.Constant(0)}); }

// Intermediate terms are put in variables before use. C++ leaves the order in which arguments are
// evaluated to the compiler, and that order would decide the order of the graph's nodes.
Term Dot(Graph& g, const Term& a, const Term& b) {
  const Term products = Multiply(g, a, b);
  return Add(g, Add(g, products[0], products[1]), products[2]);
}

Term Length(Graph& g, const Terms& x) { return g.Apply(Op::kSqrt, {Dot(g, x[0], x[0])}); }

Term Normalize(Graph& g, const Terms& x) {
  const Term length = Length(g, x);
  return g.Apply(Op::kSelect, {length, Divide(g, x[0], length), length});
}

Term Cross(Graph& g, const Terms& x) {
  const auto rotated = [](const Term& v, int by) {
    return Term::Vector(v[by], v[(by + 1) % 3], v[(by + 2) % 3]);
  };
  const Term first = Multiply(g, rotated(x[0], 1), rotated(x[1], 2));
  return Subtract(g, first, Multiply(g, rotated(x[0], 2), rotated(x[1], 1)));
}

Term Clamp(Graph& g, const Terms& x) {
  return g.Apply(Op::kMin, {g.Apply(Op::kMax, {x[0], x[1]}), x[2]});
}

Term Mix(Graph& g, const Terms& x) {
  return Add(g, x[0], Multiply(g, Subtract(g, x[1], x[0]), x[2]));
}

Term Smoothstep(Graph& g, const Terms& x) {
  const Term offset = Subtract(g, x[2], x[0]);
  const Term t =
      Clamp(g, {Divide(g, offset, Subtract(g, x[1], x[0])), g.Constant(0), g.Constant(1)});
  const Term twice = Add(g, t, t);
  const Term factor = Subtract(g, g.Constant(3), twice);
  return Multiply(g, Multiply(g, t, t), factor);
}

// The remainder has the divisor's sign, so that it repeats evenly through zero.
Term Remainder(Graph& g, const Terms& x) {
  return Subtract(g, x[0], Multiply(g, x[1], g.Apply(Op::kFloor, {Divide(g, x[0], x[1])})));
}

// A constant whole exponent up to this is expanded into products, which allow a negative base.
constexpr int kMaxExpandedExponent = 16;

Term Power(Graph& g, const Terms& x) {
  Term product = x[0];
  for (int n = 1; n <= kMaxExpandedExponent; ++n) {
    if (g.ValueOf(x[1]) == static_cast<float>(n)) {
      while (--n > 0) product = Multiply(g, product, x[0]);
      return product;
    }
  }
  return g.Apply(Op::kPower, x);
}

Term And(Graph& g, const Terms& x) {
  return Not(g, g.Apply(Op::kMax, {Not(g, x[0]), Not(g, x[1])}));
}
Term Or(Graph& g, const Terms& x) {
  return Not(g, g.Apply(Op::kMin, {Not(g, x[0]), Not(g, x[1])}));
}

const std::map<std::string, BuiltIn>& BuiltIns() {
  static const std::map<std::string, BuiltIn> all = {
      {"+", Direct("aa", Op::kAdd)},
      {"-", Direct("aa", Op::kSubtract)},
      {"*", Direct("aa", Op::kMultiply)},
      {"/", Direct("aa", Op::kDivide)},
      {"%", {"aa", Remainder}},
      {"^", {"aa", Power}},
      {"<", Direct("nn", Op::kLess)},
      {"<=", Direct("nn", Op::kLessOrEqual)},
      {">", Reversed(Op::kLess)},
      {">=", Reversed(Op::kLessOrEqual)},
      {"==", Direct("nn", Op::kEqual)},
      {"!=", {"nn", [](Graph& g, const Terms& x) { return Not(g, g.Apply(Op::kEqual, x)); }}},
      {"!", {"n", [](Graph& g, const Terms& x) { return Not(g, x[0]); }}},
      {"&&", {"nn", And}},
      {"||", {"nn", Or}},
      {"?", Direct("naa", Op::kSelect)},
      {"[", {"nnn", [](Graph&, const Terms& x) { return Term::Vector(x[0], x[1], x[2]); }}},
      {"abs", Direct("a", Op::kAbs)},
      {"atan2", Direct("nn", Op::kAtan2)},
      {"clamp", {"aaa", Clamp}},
      {"cos", Direct("a", Op::kCosine)},
      {"cross", {"vv", Cross}},
      {"dot", {"vv", [](Graph& g, const Terms& x) { return Dot(g, x[0], x[1]); }}},
      {"exp", Direct("a", Op::kExp)},
      {"floor", Direct("a", Op::kFloor)},
      {"length", {"v", Length}},
      {"log", Direct("a", Op::kLog)},
      {"max", Direct("aa", Op::kMax)},
      {"min", Direct("aa", Op::kMin)},
      {"mix", {"aaa", Mix}},
      {"noise",
       {"v",
        [](Graph& g, const Terms& x) {
          return g.Apply(Op::kNoise, {x[0][0], x[0][1], x[0][2]});
        }}},
      {"normalize", {"v", Normalize}},
      {"pow", {"aa", Power}},
      {"random", Direct("a", Op::kKeyedRandom)},
      {"sin", Direct("a", Op::kSine)},
      {"smoothstep", {"aaa", Smoothstep}},
      {"sqrt", Direct("a", Op::kSqrt)}};
  return all;
}

absl::Status UnknownFunction(const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [known, built_in] : BuiltIns()) {
    if (known[0] >= 'a' && known[0] <= 'z') names.push_back(known);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no function \"", name, "\"; there are ", absl::StrJoin(names, ", ")));
}

}  // namespace

std::optional<Term> BuiltInValue(Graph& graph, std::string_view name) {
  static const std::map<std::string_view, Op> numbers = {{"age", Op::kAge},
                                                         {"lifetime", Op::kLifetime},
                                                         {"id", Op::kId},
                                                         {"time", Op::kTime},
                                                         {"dt", Op::kStepSeconds}};
  if (numbers.contains(name)) return graph.Read(numbers.at(name));
  if (name == "pi") return graph.Constant(std::numbers::pi_v<float>);
  if (name != "position" && name != "velocity") return std::nullopt;
  Term vector{3};
  for (uint32_t axis = 0; axis < 3; ++axis) {
    vector.nodes[axis] =
        graph.Read(name == "position" ? Op::kPosition : Op::kVelocity, axis).nodes[0];
  }
  return vector;
}

absl::StatusOr<Term> CallBuiltIn(Graph& graph, const std::string& name, const Terms& arguments) {
  const auto found = BuiltIns().find(name);
  if (found == BuiltIns().end()) return UnknownFunction(name);
  const std::string_view signature = found->second.signature;
  if (arguments.size() != signature.size()) {
    return absl::InvalidArgumentError(absl::StrCat("\"", name, "\" takes ", signature.size(),
                                                   signature.size() == 1 ? " value" : " values",
                                                   ", not ", arguments.size()));
  }
  for (size_t i = 0; i < signature.size(); ++i) {
    if (signature[i] == 'a' || (signature[i] == 'v') == (arguments[i].components == 3)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("\"", name, "\" needs ",
                     signature[i] == 'v' ? "a vector, not a number" : "a number, not a vector"));
  }
  return found->second.make(graph, arguments);
}

}  // namespace spindrift

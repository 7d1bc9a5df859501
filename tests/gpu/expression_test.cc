#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "gpu/device/buffer.h"
#include "gpu/device/cpu/cpu_device.h"
#include "gpu/device/hardware.h"
#include "gpu/expression/compiler.h"
#include "tests/gpu/evaluate_kernel.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;

// Evaluates the expression at each point. The particles' ids count from zero.
std::vector<Vec3f> RunOn(Device& device, const std::string& text,
                         const std::vector<Vec3f>& points) {
  std::vector<Instruction> code;
  const Program program = Must(CompileExpression(text, 3, {}, 1, code));
  const auto count = static_cast<int32_t>(points.size());
  std::vector<float> columns;
  for (int axis = 0; axis < 3; ++axis) {
    for (const Vec3f& point : points) columns.push_back(point[axis]);
  }
  std::vector<uint32_t> words(2 * points.size());
  std::iota(words.begin(), words.begin() + count, 0);
  const Buffer<Instruction> on_device(device, code);
  const Buffer<float> values(device, columns);
  const Buffer<uint32_t> ids(device, words);
  const VectorOut both = {
      {values.data()}, {values.data() + count}, {values.data() + 2 * points.size()}};
  const Machine machine{
      .code = on_device, .id = {{ids.data()}, {ids.data() + count}}, .lifetime = both.x};
  device.Launch("evaluate", {0, count}, Evaluate{machine, program, both, both});
  HostBuffer<float> host(device);
  const std::span<const float> out = Must(host.Read(values.data(), columns.size()));
  std::vector<Vec3f> results(count);
  for (size_t i = 0; i < points.size(); ++i)
    results[i] = {out[i], out[count + i], out[2 * points.size() + i]};
  return results;
}

bool Same(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

class Expressions : public testing::Test {
 protected:
  Expressions() : devices(Must(hardware.OpenAll({"strict"}))) {
    for (const int width : SimdWidths())
      devices.push_back(std::move(Must(hardware.OpenAll({"cpu"}, width))[0]));
  }

  // Evaluates the expression on every device, and expects them all to agree.
  std::vector<Vec3f> Run(const std::string& text, const std::vector<Vec3f>& points) const {
    std::vector<Vec3f> first = RunOn(*devices[0], text, points);
    for (size_t n = 1; n < devices.size(); ++n) {
      EXPECT_TRUE(std::ranges::equal(first, RunOn(*devices[n], text, points), [](Vec3f a, Vec3f b) {
        return Same(a.x, b.x) && Same(a.y, b.y) && Same(a.z, b.z);
      })) << text;
    }
    return first;
  }

  std::vector<Vec3f> Points(int count, float low, float high) {
    std::uniform_real_distribution<float> value(low, high);
    std::vector<Vec3f> points(count);
    for (Vec3f& point : points) point = {value(random), value(random), value(random)};
    return points;
  }

  Hardware hardware{2};
  std::vector<std::unique_ptr<Device>> devices;
  std::mt19937 random{1};
};

// A random program, as text and as plain C++. It keeps to operations that IEEE 754 rounds exactly.
struct Formula {
  using Value = std::function<float(const Vec3f&)>;
  using Pair = float (*)(float, float);

  std::string text;
  Value value;

  static Formula Draw(std::mt19937& random, int depth) {
    if (depth == 0 || random() % 8 == 0) {
      const int n = static_cast<int>(random() % 12);
      if (n < 6)
        return {std::string("position.") + "xyz"[n % 3], [n](const Vec3f& p) { return p[n % 3]; }};
      return {std::to_string(n - 6) + ".5",
              [n](const Vec3f&) { return static_cast<float>(n) - 5.5F; }};
    }
    static const std::vector<std::pair<std::string, Pair>> forms = {
        {"(A + B)", [](float a, float b) { return a + b; }},
        {"(A - B * A)", [](float a, float b) { return a - b * a; }},
        {"(A / B / 2)", [](float a, float b) { return a / b / 2; }},
        {"(-A ^ 2 + B)", [](float a, float b) { return -(a * a) + b; }},
        {"(A % B)", [](float a, float b) { return a - b * std::floor(a / b); }},
        {"min(A, sqrt(abs(B)))",
         [](float a, float b) { return a < std::sqrt(std::abs(b)) ? a : std::sqrt(std::abs(b)); }},
        {"(A >= B ? A : B > 1 ? 7 : floor(B))",
         [](float a, float b) { return a >= b  ? a
                                       : b > 1 ? 7
                                               : std::floor(b); }},
        {"(A < 1 || B != 2.5 && !(A <= B))",
         [](float a, float b) { return a < 1 || (b != 2.5F && !(a <= b)) ? 1.0F : 0.0F; }},
        {"cross([A, 1, B], [2, B, A]).z", [](float a, float b) { return a * b - 2; }},
        {"dot([A, B, 3] * 2, [1, 1, A])", [](float a, float b) { return a * 2 + b * 2 + 6 * a; }},
        {"mix(A, B, 0.25)", [](float a, float b) { return a + (b - a) * 0.25F; }}};
    const auto& [form, apply] = forms[random() % forms.size()];
    const Formula a = Draw(random, depth - 1);
    const Formula b = Draw(random, depth - 1);
    std::string text;
    for (const char c : form) text += c == 'A' ? a.text : c == 'B' ? b.text : std::string(1, c);
    return {text, [a = a.value, b = b.value, apply = apply](const Vec3f& p) {
              return apply(a(p), b(p));
            }};
  }
};

TEST_F(Expressions, AgreeWithPlainCodeOnRandomPrograms) {
  const std::vector<Vec3f> points = Points(19, -4, 4);
  for (int n = 0; n < 400; ++n) {
    const Formula formula = Formula::Draw(random, 3);
    const std::vector<Vec3f> results = Run(formula.text, points);
    for (size_t i = 0; i < points.size(); ++i) {
      ASSERT_TRUE(Same(results[i].x, formula.value(points[i]))) << formula.text;
    }
  }
}

TEST_F(Expressions, HaveFunctionsGoodToSixDigits) {
  using Exact = double (*)(double, double);
  const std::vector<std::tuple<std::string, float, float, Exact>> cases = {
      {"exp(position.x)", -80, 80, [](double x, double) { return std::exp(x); }},
      {"log(position.x)", 1e-3, 1e3, [](double x, double) { return std::log(x); }},
      {"position.x ^ position.y", 0.1, 3, [](double x, double y) { return std::pow(x, y); }},
      {"2 + sin(position.x)", -1e4, 1e4, [](double x, double) { return 2 + std::sin(x); }},
      {"2 + cos(position.x)", -1e4, 1e4, [](double x, double) { return 2 + std::cos(x); }},
      {"atan2(position.y, position.x)", -2, 2, [](double x, double y) { return std::atan2(y, x); }},
      {"length(normalize(velocity)) * age", -2, 2, [](double, double) { return 2.0; }},
      {"1 + smoothstep(0, 2, position.x)", 0, 2,
       [](double x, double) { return 1 + x * x * (3 - x) / 4; }}};
  for (const auto& [text, low, high, exact] : cases) {
    const std::vector<Vec3f> points = Points(3000, low, high);
    const std::vector<Vec3f> results = Run(text, points);
    for (size_t i = 0; i < points.size(); ++i) {
      ASSERT_NEAR(results[i].x / exact(points[i].x, points[i].y), 1, 1e-6)
          << text << " at " << points[i].x;
    }
  }
  EXPECT_EQ(Run("[exp(-1000), 0 ^ 2.5, normalize(position).x]", {{}})[0], Vec3f{});
  const Vec3f wild = Run("[exp(1000), log(0), log(-1)]", {{}})[0];
  EXPECT_TRUE(wild.x == INFINITY && wild.y == -INFINITY && std::isnan(wild.z));
}

TEST_F(Expressions, DrawEvenAndIndependentRandomNumbers) {
  std::array<double, 64> counts = {};
  for (const Vec3f& r : Run("floor(4 * [random(), random(), random(3)])", Points(64'000, 0, 1))) {
    ++counts.at(static_cast<size_t>(16 * r.x + 4 * r.y + r.z));
  }
  double chi_squared = 0;
  for (const double count : counts) chi_squared += (count - 1000) * (count - 1000) / 1000;
  // The 99.9th percentile, at 63 degrees of freedom.
  EXPECT_LT(chi_squared, 103.4);
}

TEST_F(Expressions, ErrorsPointAtTheColumn) {
  for (const auto& [text, words] : std::map<std::string, std::string>{
           {"", "column 1: expected a value, not the end"},
           {"1 + agee", "column 5: there is no \"agee\"; there are position"},
           {"exp(-age", "column 9: expected \",\" or \")\", not the end"},
           {"2 * lenght(velocity)", "column 5: there is no function \"lenght\""},
           {"position < 1", "column 10: \"<\" needs a number, not a vector"},
           {"age.x", "column 4: a number has no components"},
           {"min(1)", "column 1: \"min\" takes 2 values, not 1"},
           {"age = 1", "column 5: expected an operator, not \"=\""},
           {"1e99", "column 1: the number is beyond"},
           {"velocity", "gives a vector, where a number is needed"},
           {std::string(100, '('), "over 64 levels"},
           {std::string(5000, '1'), "limit of 4096"}}) {
    std::vector<Instruction> code;
    EXPECT_THAT(CompileExpression(text, 1, {}, 0, code).status().ToString(), HasSubstr(words));
  }
  std::string long_sum = "age";
  for (int n = 1; n < 600; ++n) long_sum += "+" + std::to_string(n);
  std::vector<Instruction> code;
  EXPECT_THAT(CompileExpression(long_sum, 1, {}, 0, code).status().ToString(),
              HasSubstr("1024 operations"));
}

TEST_F(Expressions, RunOrAreRefusedWhateverIsTyped) {
  const std::vector<std::string> pieces = {"(",
                                           ")",
                                           "[",
                                           "]",
                                           ",",
                                           "-",
                                           "^",
                                           "?",
                                           ":",
                                           ".",
                                           ".x",
                                           "1e38",
                                           "0",
                                           "*",
                                           "noise(",
                                           "random(",
                                           "log(",
                                           "sin(",
                                           "position",
                                           "id",
                                           " ",
                                           "\xFF",
                                           std::string(1, '\0'),
                                           "/0"};
  const std::vector<Vec3f> points = {{0, -1, 1e38F}, {NAN, INFINITY, 1e-42F}};
  int ran = 0;
  for (int n = 0; n < 20'000; ++n) {
    std::string text =
        n % 2 == 0 ? Formula::Draw(random, 2).text
                   : "noise(position) + random(exp(velocity)) * cos(position) ^ log(position)";
    for (size_t edits = 1 + random() % 3; edits > 0; --edits) {
      const size_t at = random() % text.size();
      const size_t length = random() % 3;
      text.replace(at, length, pieces[random() % pieces.size()]);
    }
    std::vector<Instruction> code;
    const absl::Status status = CompileExpression(text, 3, {}, 0, code).status();
    if (status.ok()) {
      Run(text, points);
      ++ran;
    } else {
      ASSERT_THAT(std::string(status.message()), testing::StartsWith("at column "));
    }
  }
  EXPECT_GT(ran, 300);
}

}  // namespace
}  // namespace spindrift::test

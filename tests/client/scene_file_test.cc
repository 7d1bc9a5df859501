#include "client/scene/scene_file.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <google/protobuf/util/json_util.h>
#include <rapidcheck/gtest.h>

#include "client/cache/origin.h"
#include "client/scene/scene_digest.h"
#include "client/scene/snippets.h"
#include "proto/scene/scene_change.h"
#include "server/scene/scene_text.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

using client::SceneFile;
using testing::HasSubstr;

constexpr const char* kTank = R"(spacing: 0.02
objects:
  - name: water
    shape: {box: {min: [0, 0, 0], max: [1, 1, 1]}}
    fluid:
      viscosity: 1e-3
)";

v1::Scene Parse(const std::string& text, const std::vector<std::string>& overrides = {}) {
  return Must(SceneFile::Parse(text, "tank.yaml", overrides)).scene();
}

std::string SceneRefusal(const std::string& text, const std::vector<std::string>& overrides = {}) {
  const absl::Status status = SceneFile::Parse(text, "tank.yaml", overrides).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  return std::string(status.message());
}

std::string TankWith(const std::string& before, const std::string& after) {
  return absl::StrReplaceAll(kTank, {{before, after}});
}

TEST(SceneFiles, NameThePlaceAndCauseOfEachMistake) {
  const std::pair<std::string, std::string> cases[] = {
      {TankWith("viscosity", "viscocity"),
       R"(tank.yaml:6:7: unknown key "viscocity" in fluid; did you mean "viscosity"?)"},
      {std::string(kTank) + "spacing: 1",
       R"(tank.yaml:7:1: duplicate key "spacing"; it is also on line 1)"},
      {TankWith("1e-3", ".nan"),
       R"(tank.yaml:6:18: viscosity must be a finite number, not ".nan")"},
      {TankWith("1e-3", "-1"),
       "tank.yaml:6:18: objects.water.fluid.viscosity must be at least 0, not -1"},
      {TankWith("0.02", "0,02"), R"(tank.yaml:1:10: spacing must be a number, not "0,02")"},
      {TankWith(" 0.02", ""), "tank.yaml:1:1: spacing has no value"},
      {TankWith("spacing: 0.02", "frames: 1.5"),
       R"(tank.yaml:1:9: frames must be a whole number, not "1.5")"},
      {TankWith("spacing: 0.02", "fps: 24"), R"(tank.yaml:1:1: the scene needs "spacing")"},
      {TankWith("[0, 0, 0]", "[0, 0]"),
       "tank.yaml:4:19: objects.water.shape.box.min must be three numbers, [x, y, z], not 2"},
      {TankWith("{box:", "{sphere: {}, box:"),
       R"(tank.yaml:4:25: shape has both "sphere" and "box"; it takes one)"},
      {"spacing: 1\nobjects: [{name: a}]",
       "tank.yaml:2:11: objects.a needs a material: fluid, particles, grains, cloth, rope, hair, "
       "shape_matched, quads, rigid, ragdoll"},
      {"spacing: 1\nobjects: [{name: a, fluid: {}}, {name: a, fluid: {}}]",
       R"(tank.yaml:2:40: objects.1.name repeats "a"; names must differ)"},
      {std::string(kTank) + "---\nfps: 1",
       "tank.yaml:8:1: a second document starts here; a file holds one scene"},
      {std::string(kTank) + "version: 2", "tank.yaml:7:10: version must be at most 1, not 2"},
      {"# nothing\n", "tank.yaml:1:1: the file is empty"}};
  for (const auto& [text, message] : cases) EXPECT_EQ(SceneRefusal(text), message);
  EXPECT_THAT(SceneRefusal("a: [1, 2\nb: 3"),
              testing::ContainsRegex("^tank.yaml:.:.: not valid YAML"));
}

TEST(SceneFiles, AreTheSameInEveryMarkedEncodingWithAnyLineEnds) {
  const std::string text = TankWith("water", "wäßer 水 🌊") + "# ©\n";
  const std::u16string wide =
      u"\uFEFFspacing: 0.02\nobjects: [{name: wäßer 水 🌊, fluid: {viscosity: .001},\n"
      u"  shape: {box: {min: [0, 0, 0], max: [+1, 1., 1e0]}}}]";
  std::string little(reinterpret_cast<const char*>(wide.data()), wide.size() * 2);
  std::string big = little;
  for (size_t i = 0; i < big.size(); i += 2) std::swap(big[i], big[i + 1]);
  const std::u32string widest =
      U"\uFEFFspacing: 0.02\nobjects: [{name: wäßer 水 🌊, fluid: {viscosity: .001},\n"
      U"  shape: {box: {min: [0, 0, 0], max: [1, 1, 1]}}}]";
  const std::string utf32(reinterpret_cast<const char*>(widest.data()), widest.size() * 4);
  const std::string json = R"({"spacing":0.02,"objects":[{"name":"w\u00e4ßer 水 \ud83c\udf0a",
	"fluid":{"viscosity":1E-3},"shape":{"box":{"min":[0,0,0],"max":[1,1,1]}}}]})";
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + text, absl::StrReplaceAll(text, {{"\n", "\r\n"}}),
        absl::StrReplaceAll(text, {{"\n", "\r"}}), little, big, utf32, json}) {
    EXPECT_EQ(Parse(variant).DebugString(), Parse(text).DebugString());
  }
}

TEST(SceneFiles, InAnotherEncodingAreRefusedWithTheCauseAndThePlace) {
  const auto bytes_of = [](const auto& text) {
    return std::string(reinterpret_cast<const char*>(text.data()), text.size() * sizeof(text[0]));
  };
  const auto names_the_mark = [](const char* start) {
    return testing::AllOf(testing::StartsWith(start), HasSubstr("without a byte-order mark"));
  };
  EXPECT_THAT(SceneRefusal(bytes_of(std::u16string(u"fps: 1"))), names_the_mark("tank.yaml:1:2: "));
  EXPECT_THAT(SceneRefusal(bytes_of(std::u32string(U"fps: 1"))), names_the_mark("tank.yaml:1:2: "));
  std::u16string lone_surrogate = u"\uFEFFfps: 1\nname: ab";
  lone_surrogate.end()[-2] = 0xDC00;
  EXPECT_THAT(SceneRefusal(bytes_of(lone_surrogate)),
              testing::StartsWith("tank.yaml:2:7: this is not valid UTF-16"));
}

TEST(SceneFiles, TakeAnchorsAndMergesAndOverrideOneUseAtATime) {
  const v1::Scene scene = Parse(R"(
x-thick: &thick {density: 1400, viscosity: 10}
spacing: 0.02
objects:
  - {name: a.b, fluid: *thick}
  - {name: a, fluid: *thick}
  - {name: c, fluid: {<<: *thick, density: 900}}
)",
                                {"objects.a.b.fluid.viscosity=5", "objects.2.velocity=[1, 2, 3]",
                                 "solver.cfl=0.5", "frames=10"});
  EXPECT_EQ(scene.objects(0).fluid().viscosity(), 5);
  EXPECT_EQ(scene.objects(1).fluid().viscosity(), 10);
  EXPECT_EQ(scene.objects(2).fluid().viscosity(), 10);
  EXPECT_EQ(scene.objects(2).fluid().density(), 900);
  EXPECT_THAT(scene.objects(2).velocity(), testing::ElementsAre(1, 2, 3));
  EXPECT_EQ(scene.solver().cfl(), 0.5);
  EXPECT_EQ(scene.frames(), 10);
}

TEST(SceneFiles, BlameABadOverrideOnItsFlag) {
  EXPECT_EQ(SceneRefusal(kTank, {"spacing=0"}),
            "--set spacing=0: spacing must be at least 1e-05, not 0");
  EXPECT_THAT(SceneRefusal(kTank, {"spaceing=1"}),
              HasSubstr(R"(--set spaceing=1: unknown key "spaceing")"));
  EXPECT_THAT(SceneRefusal(kTank, {"objects.oil.fluid.density=1"}),
              HasSubstr(R"(no "oil"; it has "water")"));
  EXPECT_THAT(SceneRefusal(kTank, {"spacing"}), HasSubstr("expected PATH=VALUE"));
}

TEST(SceneFiles, AreRefusedBeyondTheLimits) {
  std::string bomb = "x-0: &a0 [aaaaaaaaaa]\n";
  std::string tower = bomb;
  for (int i = 1; i < 70; ++i) {
    const std::string alias = absl::StrCat("*a", i - 1);
    absl::StrAppend(&bomb, "x-", i, ": &a", i, " [", alias, ", ", alias, ", ", alias, "]\n");
    absl::StrAppend(&tower, "x-", i, ": &a", i, " [", alias, "]\n");
  }
  EXPECT_THAT(SceneRefusal(bomb), HasSubstr("over the limit of 16 MiB"));
  EXPECT_THAT(SceneRefusal(tower), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(SceneRefusal(std::string(100000, '[')), HasSubstr("limit of 64 levels"));
  EXPECT_THAT(SceneRefusal("a: &a [*a]"), HasSubstr("inside its own anchor"));

  const Scratch folder;
  fs::resize_file(folder.Write("big.yaml", ""), (16 << 20) + 1);
  EXPECT_THAT(SceneFile::Load(folder / "big.yaml").status().ToString(),
              HasSubstr("limit of 16 MiB"));
  fs::resize_file(folder.Write("big.obj", ""), (1 << 30) + 1);
  EXPECT_THAT(
      SceneRefusal(kTank, {"objects.water.shape={mesh: {file: " + folder / "big.obj" + "}}"}),
      HasSubstr("limit of 1024 MiB"));
}

TEST(SceneChanges, AreNamedExceptForTheFrameCount) {
  const auto change = [](const std::string& override) {
    return wire::FindChange(Parse(kTank), Parse(kTank, {override})).value_or("none");
  };
  EXPECT_EQ(change("frames=500"), "none");
  EXPECT_EQ(change("fps=24"), "none");
  EXPECT_EQ(change("objects.water.fluid.viscosity=5"),
            "objects.water.fluid.viscosity changed from 0.001 to 5");
  EXPECT_EQ(change("gravity=[0, -1, 0]"), "gravity changed from its default to [0, -1, 0]");
  EXPECT_EQ(change("colliders=[{shape: {plane: {}}}]"), "colliders had 0 entries and now has 1");
}

TEST(SceneChanges, IncludeAValueThatMattersOnceItIsGiven) {
  const auto expect_change = [](const std::string& before, const std::string& now,
                                const std::string& text) {
    const v1::Scene old_scene = Parse(kTank, {before});
    const v1::Scene scene = Parse(kTank, {before, now});
    EXPECT_EQ(wire::FindChange(old_scene, scene).value_or(""), text);
    EXPECT_EQ(client::DigestsByFrame(old_scene) == client::DigestsByFrame(scene), text.empty())
        << now;
  };
  const std::string cloth =
      "objects=[{name: flag, cloth: {}, shape: {sheet: {u: [1, 0, 0], v: [0, 1, 0]}}}]";
  expect_change(cloth, "objects.flag.cloth.shear=0", "objects.flag.cloth.shear was added");
  expect_change(cloth, "objects.flag.cloth.tethers=0", "objects.flag.cloth.tethers was added");
  expect_change("emitters=[{name: tap, into: water, rate: 9, point: {}}]",
                "emitters.tap.point.spread=0", "emitters.tap.point.spread was added");
  expect_change("frames=9", "objects.water.fluid.shear_thinning={}",
                "objects.water.fluid.shear_thinning was added");
  for (const char* same :
       {"frames=99", "fps=24", "preroll=0", "solver={}", "objects.water.fluid.surface_tension=0",
        "objects.water.fluid.viscosity=0.001", "camera={position: [1, 1, 1], look_at: [0, 0, 0]}"})
    expect_change("frames=9", same, "");
}

TEST(SceneChanges, CompareTheSolverThatTakesEffect) {
  const auto are_same = [](const std::string& objects, const std::string& a, const std::string& b) {
    const v1::Scene before = Parse(kTank, {objects, "solver=" + a});
    const v1::Scene now = Parse(kTank, {objects, "solver=" + b});
    const bool is_same = !wire::FindChange(before, now);
    EXPECT_EQ(client::DigestsByFrame(before) == client::DigestsByFrame(now), is_same) << a << b;
    return is_same;
  };
  const std::string water = "frames=9";
  EXPECT_TRUE(are_same(water, "{}", "{fluid: flip, cfl: 5}"));
  EXPECT_TRUE(are_same(water, "{fluid: dfsph}", "{fluid: dfsph, cfl: 0.6}"));
  EXPECT_FALSE(are_same(water, "{}", "{fluid: dfsph}"));
  EXPECT_FALSE(are_same(water, "{}", "{cfl: 0.6}"));
  const std::string sand = "objects=[{name: sand, grains: {}, shape: {sphere: {radius: 1}}}]";
  EXPECT_TRUE(are_same(sand, "{}", "{fluid: dfsph, cfl: 0.6}"));
  EXPECT_TRUE(are_same(sand, "{}", "{fluid: flip}"));
}

TEST(SceneChanges, LeaveTheDigestOfAStoredDfsphFrameValid) {
  const auto stored = kSourceRoot / "tests/fixtures/version-1-default-solver";
  const auto digests = [&](const std::vector<std::string>& overrides) {
    return client::DigestsByFrame(
        Must(client::SceneFile::Load(stored / "scene.yaml", overrides)).scene());
  };
  const client::Origin origin = client::ReadOrigin(stored / "with-origin.ply");
  EXPECT_EQ(digests({"solver.fluid=dfsph"}), origin.scene);
  EXPECT_NE(digests({}), origin.scene);
}

TEST(SceneFiles, AreDraftsIfAnOverrideRaisesCflAboveItsSolversDefault) {
  const std::string sph = std::string(kTank) + "solver: {fluid: dfsph}";
  EXPECT_FALSE(Parse(kTank, {"solver.cfl=0.9"}).has_draft_of());
  EXPECT_TRUE(Parse(kTank, {"solver.cfl=6"}).has_draft_of());
  EXPECT_FALSE(Parse(sph, {"solver.cfl=0.5"}).has_draft_of());
  EXPECT_TRUE(Parse(sph, {"solver.cfl=0.9"}).has_draft_of());
  EXPECT_TRUE(Parse(std::string(kTank) + "solver: {cfl: 2}", {"solver={}"}).has_draft_of());
}

RC_GTEST_PROP(SceneChanges, ShowInTheDigestsFromTheFrameThatTheyActOn, ()) {
  const auto random_scene = [] {
    v1::Scene scene = Parse(kTank);
    v1::MeshShape& mesh = *scene.add_colliders()->mutable_shape()->mutable_mesh();
    for (int keys = *rc::gen::inRange(0, 5); keys > 0; --keys)
      mesh.add_later_assets(*rc::gen::weightedElement<std::string>({{4, "a"}, {1, "b"}}));
    for (int edits = *rc::gen::inRange(0, 2); edits > 0; --edits) {
      v1::Edit& edit = *scene.add_edits();
      edit.set_frame(*rc::gen::inRange(1, 5));
      edit.set_set("gravity");
    }
    return scene;
  };
  const v1::Scene a = random_scene();
  const v1::Scene b = random_scene();
  for (int32_t frame = 1; frame < 7; ++frame) {
    const auto digest = [&](const v1::Scene& scene) {
      const std::map<int32_t, uint32_t> all = client::DigestsByFrame(scene);
      return std::prev(all.upper_bound(frame))->second;
    };
    RC_ASSERT((digest(a) != digest(b)) == wire::FindChange(a, b, frame).has_value());
  }
}

RC_GTEST_PROP(SceneFiles, ReadWhatProtobufWritesAsJson, (uint16_t frames, int32_t numerator)) {
  v1::Scene scene = Parse(kTank);
  scene.set_frames(frames + 1);
  scene.set_start_frame(numerator / 4);
  scene.mutable_objects(0)->mutable_shape()->mutable_box()->set_min(1, numerator / 7e3);
  scene.set_name(*rc::gen::container<std::string>(rc::gen::inRange<char>(1, 127)));
  std::string json;
  RC_ASSERT(google::protobuf::util::MessageToJsonString(scene, &json).ok());
  RC_ASSERT(Parse(json).DebugString() == scene.DebugString());
}

RC_GTEST_PROP(SceneFiles, ReadWhatAnExportWritesBitForBit, (uint64_t bits)) {
  v1::Scene scene = Parse(kTank);
  const std::vector<std::string> words = {
      "null", "~",  "true", "1e3",  "- ",     ": ",     " #",     "\"",     "'",
      "\\",   "\n", "\t",   "\x7F", "\u00E9", "\u2028", "\u0085", "\uFEFF", "\U0001F30A",
      "*",    "{",  ",",    " ",    "a",      "\uFFFE", "\uFDD0", "\u00A0", std::string(1, '\0')};
  for (const std::string& word :
       *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(words))) {
    if (scene.name().size() < 12) scene.set_name(scene.name() + word);
  }
  const double number =
      std::ldexp(static_cast<double>(static_cast<int64_t>(bits)), -*rc::gen::inRange(44, 1100));
  v1::Edit& edit = *scene.add_edits();
  edit.set_frame(3);
  edit.set_set("gravity");
  for (const double value : {number, -0.0, 1.0 / 3}) edit.add_to(value);
  RC_ASSERT(Parse(server::ToYaml(scene)).SerializeAsString() == scene.SerializeAsString());
}

TEST(SceneFiles, OfEveryExampleReadBackFromTheirExportBitForBit) {
  for (const auto& entry : fs::directory_iterator(kExamples)) {
    if (entry.path().extension() != ".yaml") continue;
    const v1::Scene scene = Must(SceneFile::Load(entry.path())).scene();
    EXPECT_EQ(Must(SceneFile::Parse(server::ToYaml(scene), entry.path())).scene().DebugString(),
              scene.DebugString());
  }
}

TEST(SceneFiles, TakeTheEditsThatARunPrints) {
  const v1::Scene scene = Parse(std::string(kTank) + R"(edits:
  - {frame: 3, set: gravity, to: [0.1, -0, 1e-30]}
  - {frame: 4, replace: "null", shape: {plane: {}}}
  - {frame: 5, move: "a: é", to: [0, 0.30000000000000004, 0]}
  - {frame: 6, set: objects.water.fluid.viscosity, to: 5}
)");
  const std::string printed = client::EditsAsYaml(scene);
  EXPECT_THAT(printed, testing::StartsWith("edits:\n  - {frame: 3, "));
  EXPECT_THAT(printed, testing::EndsWith("{frame: 6, set: objects.water.fluid.viscosity, to: 5}"));
  EXPECT_EQ(Parse(kTank + printed).SerializeAsString(), scene.SerializeAsString());
}

RC_GTEST_PROP(SceneFiles, AreReadOrRefusedWithAPlaceWhateverIsTypedInThem, ()) {
  std::string text = Contents(kExamples / "shapes.yaml");
  for (int edits = *rc::gen::inRange(1, 6); edits > 0; --edits) {
    text[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, text.size()))] =
        *rc::gen::elementOf(std::string("[]{},:&*-#'\"\n\t 0e.\xFF|>?!%"));
  }
  const absl::Status status = SceneFile::Parse(text, kExamples / "s.yaml").status();
  RC_ASSERT(status.ok() || (absl::IsInvalidArgument(status) &&
                            std::string(status.message()).find("s.yaml:") != std::string::npos));
}

}  // namespace
}  // namespace spindrift::test

// No cache or index that a command writes has frames of two simulations, or of two sets of options.
#include <regex>

#include <absl/strings/str_cat.h>

#include "tests/command/run_fixture.h"

namespace spindrift::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kTwoSimulations = "of two simulations";

class Mixing : public InFolderWithScene {
 protected:
  // Returns the frames that a root layer or a .pvd lists.
  std::string Listed(const std::string& index) const {
    const std::string text = Contents(folder / index);
    const std::regex name(R"(a\.(\d+)\.(usda|vtp))");
    std::string frames;
    for (std::sregex_iterator at(text.begin(), text.end(), name), end; at != end; ++at)
      frames += at->str(1) + " ";
    return frames;
  }

  const std::string run = "spindrift run tank.yaml --set frames=6 ";
  const std::string other = run + "--set objects.water.fluid.viscosity=0.5 ";
};

TEST_F(Mixing, ConvertJoinsNoFramesOfTwoSimulations) {
  Expect(run + "--out w.#.ply", 0);
  Expect(other + "--out w.#.ply --frames 1-3", 0,
         "frames 4-6, such as w.4.ply, are left from another");
  for (const char* command : {"convert", "mesh"}) {
    ExpectRefusal(std::string("spindrift ") + command + " w.#.ply --out a.#.usda",
                  "w.3.ply and w.4.ply are taken to be of two simulations");
  }
  // Farm tasks whose ranges meet at the break do not join the two either.
  Expect("spindrift convert w.#.ply --out a.#.bgeo --frames 1-3", 0);
  ExpectRefusal("spindrift convert w.#.ply --out a.#.bgeo --frames 4-6", kTwoSimulations);

  Expect(run + "--out w.#.ply --set spacing=0.05 --frames 5-6; rm w.4.ply", 0);
  ExpectRefusal("spindrift convert w.#.ply --out b.#.usda", "their spacings differ");
}

TEST_F(Mixing, APartialConvertMixesNoOptionsOrInputs) {
  Expect(run + "--out w.#.ply && " + other + "--out v.#.ply", 0);
  for (const std::string out : {"a.#.usda", "a.#.vtp", "a.mcx", "a.#.bgeo", "a.#.ply"}) {
    const std::string first = "spindrift convert w.#.ply --out " + out;
    Expect(first + " --frames 1-3", 0);
    for (const char* flags : {" --up z", " --unit mm"})
      ExpectRefusal(first + flags + " --frames 4-6", "would be mixed with the new frames");
    ExpectRefusal("spindrift convert v.#.ply --frames 4-6 --out " + out, "would be mixed");
    for (const char* flags : {" --frames 4-6", " --up z", " --up z --frames 2"})
      Expect(first + flags, 0);
  }
  EXPECT_EQ(Listed("a.usda"), "1 2 3 4 5 6 ");
}

TEST_F(Mixing, ATaskThatHasOnlyItsOwnInputMixesNothing) {
  Expect(run + "--out all/#.ply && " + run + "--out same/#.ply --frames 4-6 && " + other +
             "--out other/#.ply --frames 4-6 && "
             "spindrift convert all/#.ply --out a.#.ply --out a.#.usda --frames 1-3",
         0);
  for (const char* flags : {"other/#.ply --out a.#.ply", "same/#.ply --out a.#.ply --up z",
                            "same/#.ply --out a.#.usda --up z"})
    ExpectRefusal(std::string("spindrift convert ") + flags, "would be mixed");
  Expect("spindrift convert same/#.ply --out a.#.ply --out a.#.usda", 0);
}

TEST_F(Mixing, SamplesOfAnotherSimulationAreNotPlayed) {
  Expect(run + "--out w.#.ply && " + other + "--out v.#.ply", 0);
  for (const std::string out : {"a.#.usda", "a.#.bgeo"}) {
    Expect("spindrift convert w.#.ply --samples 4 --out " + out, 0);
    const std::string convert = "spindrift convert v.#.ply --out " + out;
    Expect(convert + " && ! ls a.*.500" + fs::path(out).extension().string(), 0);
    ExpectRefusal(convert + " --samples 4 --frames 1-3", "would be mixed");
  }
  // No run writes the samples between two tasks' ranges.
  const std::string out = "--out b.#.usda --samples 2 ";
  Expect(run + out + "&& " + run + out + "--frames 4-6 && test -e b.3.500.usda", 0);
  Expect(other + out + "--frames 1-3 && " + other + out + "--frames 4-6", 0);
  EXPECT_THAT(Contents(folder / "b.usda"),
              testing::AllOf(HasSubstr("b.2.500"), Not(HasSubstr("b.3.500"))));
}

TEST_F(Mixing, APlyOfVersion1IsOfTheSimulationThatHasItsPoints) {
  Expect(run + "--out w.#.ply", 0);
  Unmark("w.*.ply");
  EXPECT_THAT(Expect(run + "--out w.#.ply --frames 3-4", 0), Not(HasSubstr("left from")));
  Expect(other + "--out w.#.ply --frames 5", 0, "left from another simulation");
}

TEST_F(Mixing, ConvertNamesTheGapsInASequence) {
  Expect(run + "--out w.#.ply --frames 1,3,6", 0);
  Expect("spindrift convert w.#.ply --out a.#.bgeo", 0, "these frames are missing: 2, 4-5");
}

TEST_F(Mixing, AnIndexListsOnlyTheFramesOfOneSimulationAndOneSetOfOptions) {
  const std::string out = "--out a.#.usda --out a.#.vtp ";
  const auto expect = [&](const std::string& command, const std::string& frames) {
    Expect(command, 0);
    EXPECT_EQ(Listed("a.usda"), frames) << command;
    EXPECT_EQ(Listed("a.pvd"), frames) << command;
  };
  expect(run + out + "--frames 1-3", "1 2 3 ");
  expect(run + out + "--frames 4-6 --up z", "4 5 6 ");
  expect(run + out + "--frames 1 --up z", "1 4 5 6 ");
  expect(run + out, "1 2 3 4 5 6 ");
  expect("truncate -s 99 a.2.*; " + run + out + "--frames 2", "1 2 3 4 5 6 ");
  expect(other + out + "--set frames=3", "1 2 3 ");
  expect(other + out + "--frames 5", "1 2 3 5 ");
  expect("rm a.*; " + run + out + "--frames 1-3", "1 2 3 ");
  expect(run + out + "--frames 4", "1 2 3 4 ");
  // Both simulations start from the same state.
  expect(other + out + "--frames 5-6", "1 5 6 ");
  // The frames before an edit stay valid.
  expect(run + out, "1 2 3 4 5 6 ");
  expect(run + out + "--frames 5-6 --set 'edits=[{frame: 4, set: gravity, to: [0, -3, 0]}]'",
         "1 2 3 4 5 6 ");
}

TEST_F(Mixing, ConvertTellsTwoSimulationsApartInEveryFormat) {
  for (const std::string name :
       {"a.#.bgeo", "a.#.bhclassic", "a.#.prt", "a.pdc", "a.mc", "b.mcx"}) {
    Expect(absl::StrCat(run, "--out ", name, " && spindrift convert ", name, " --out whole/#.vtp"),
           0);
    Expect(other + "--set frames=3 --out " + name, 0, "frames 4-6");
    for (const char* command : {"convert ", "mesh "})
      ExpectRefusal("spindrift " + (command + name) + " --out c.#.usda", kTwoSimulations);
    Expect("spindrift convert " + name + " --frames 1-3 --out part/#.vtp; rm -r whole part", 0);
  }
}

TEST_F(Mixing, ConvertTellsThemApartAcrossGaps) {
  const std::string convert = "spindrift convert w.#.bgeo --out a.#.usda";
  const std::string out = "--out w.#.bgeo ";
  Expect(run + out + "--frames 2-6x2 && " + convert + " && rm a.*", 0);
  Expect(other + out + "--frames 2", 0, "frames 4,6");
  ExpectRefusal(convert, "w.2.bgeo and w.4.bgeo");

  // An edit between two frames is no break. An edit before both frames, in only one scene, is a
  // break.
  const auto edited = [&](int frame) {
    return absl::StrCat(run, out, "--set 'edits=[{frame: ", frame,
                        ", set: gravity, to: [0, -3, 0]}]' ");
  };
  Expect(run + out + "--frames 2,4 && " + edited(4) + "--frames 6 && " + convert + " && rm a.*", 0);
  Expect(edited(3) + "--frames 6", 0, "w.4.bgeo is left");
  ExpectRefusal(convert, "w.4.bgeo and w.6.bgeo");
}

TEST_F(Mixing, ConvertTellsOptionsApart) {
  const std::string convert = "spindrift convert w.#.bgeo --out a.#.usda";
  Expect(run + "--out w.#.bgeo --frames 4-6 --up z && " + run + "--out w.#.bgeo --frames 1-3", 0,
         "frames 4-6");
  ExpectRefusal(convert, "options differ");
  Expect(run + "--surface w.#.bgeo && " + run +
             "--surface w.#.bgeo --frames 1-3 --surface-smoothing 3",
         0, "frames 4-6");
  ExpectRefusal(convert, "options differ");
}

TEST_F(Mixing, ACacheMadeFromOtherProgramsFilesIsKnownByThem) {
  Expect(run + "--out w.#.ply && " + other + "--out v.#.ply --set frames=3", 0);
  Unmark("*.ply");
  Expect("spindrift convert w.#.ply --out a.#.prt", 0);
  // One frame has been touched up, and is converted again.
  Expect("cp w.3.ply kept; cp w.4.ply w.3.ply; spindrift convert w.#.ply --out a.#.prt --frames 3",
         0);
  Expect("mv kept w.3.ply; spindrift convert w.#.ply --out a.#.prt --frames 3-4", 0);
  Expect("spindrift convert a.#.prt --out whole/#.vtp", 0);
  Expect("spindrift convert v.#.ply --out a.#.prt", 0, "frames 4-6");
  ExpectRefusal("spindrift convert a.#.prt --out a.#.vtp", kTwoSimulations);
}

TEST_F(Mixing, JoinMakesOneSequenceOfSeveral) {
  Expect(run + "--out w.#.prt && " + other + "--out w.#.prt --frames 4-6", 0);
  for (const char* frames : {"5-6", "1-2", "3-4"})
    Expect(std::string("spindrift convert w.#.prt --join --out a.#.usda --out a.#.bgeo --frames ") +
               frames,
           0);
  EXPECT_EQ(Listed("a.usda"), "1 2 3 4 5 6 ");
  Expect("spindrift convert a.#.bgeo --out a.#.vtp", 0);
}

TEST_F(Mixing, ASequenceMayBeRenumberedHeldOrReversed) {
  Expect(run +
             "--out w.#.prt && n=100 && for f in 1 3 5 6 6 5 4 1; do cp w.$f.prt v.$((n += "
             "1)).prt; done",
         0);
  Expect("spindrift convert v.#.prt --out a.#.vtp", 0);
  EXPECT_EQ(Listed("a.pvd"), "101 102 103 104 105 106 107 108 ");
}

// Between the bursts, any seed gives one state: no particles, or only the falling box.
TEST_F(Mixing, FramesThatTwoSimulationsShareDoNotJoinTheirPasts) {
  folder.Write("bursts.yaml", R"(frames: 8
spacing: 0.05
objects: [{name: sparks, particles: {}}]
emitters:
  - {name: early, into: sparks, point: {}, speed: 1, lifetime: 0.06, bursts: [{frame: 2, count: 5}]}
  - {name: late, into: sparks, point: {}, speed: 1, bursts: [{frame: 7, count: 5}]}
)");
  const std::string convert = "spindrift convert w.#.ply --out b.#.vtp";
  for (const char* objects :
       {"",
        "--set 'objects=[{name: sparks, particles: {}}, {name: box, rigid: {}, "
        "shape: {box: {min: [5, 0, 0], max: [6, 1, 1]}}}]' "}) {
    const std::string bursts =
        std::string("spindrift run bursts.yaml --out w.#.ply --out a.#.usda ") + objects;
    for (const bool is_marked : {true, false}) {
      const auto start = [&] {
        Expect("rm -f a.* b.* w.*; " + bursts, 0);
        if (!is_marked) Unmark("w.* a.?.usda");
      };
      for (const char* frames : {"6-8", "1-5"}) {
        SCOPED_TRACE(absl::StrCat(objects, is_marked, " ", frames));
        start();
        Expect(bursts + "--set seed=5 --frames " + frames, 0, "left from another");
        EXPECT_THAT(Listed("a.usda"), Not(testing::AllOf(HasSubstr("2"), HasSubstr("8"))));
        ExpectRefusal(convert, kTwoSimulations);
      }
      start();
      Expect(absl::StrCat(bursts, "--set emitters.late.speed=2 --frames 6-8 && ", convert), 0);
      EXPECT_EQ(Listed("a.usda"), "1 2 3 4 5 6 7 8 ");
    }
    // A resumed run knows the hash of a shared frame, and not those before it.
    const std::string resumed = bursts + "--set seed=5 --checkpoint saved --frames ";
    Expect(absl::StrCat("rm -rf a.* b.* w.* saved; ", resumed, "5 && ", bursts), 0);
    Expect(resumed + "7-8", 0, "resuming from frame 5");
    EXPECT_THAT(Listed("a.usda"), Not(HasSubstr("2")));
    // The frames that differ come last.
    Expect(absl::StrCat("rm a.* w.*; ", bursts, "--frames 5-6 && ", bursts,
                        "--set seed=5 --frames 7-8 && ", bursts, "--frames 1-4"),
           0);
    ExpectRefusal(convert, "w.6.ply and w.7.ply");
    // Only the shared frames are unmarked.
    Expect("rm a.* w.*; " + bursts, 0);
    Unmark("w.* a.?.usda");
    Expect(bursts + "--frames 1-4", 0);
    Expect(bursts + "--set seed=5 --frames 7-8", 0, "left from another");
    ExpectRefusal(convert, "w.4.ply and w.7.ply");
  }
}

TEST_F(Mixing, AnNCachesRangeHoldsNoOtherSimulationsFrame) {
  const std::string edited =
      run + "--out a.mcx --set 'edits=[{frame: 2, set: gravity, to: [0, -3, 0]}]' ";
  Expect(run + "--out a.mcx && " + edited + "--frames 5-6", 0, "frames 3-4");
  EXPECT_THAT(Contents(folder / "a.xml"), HasSubstr("Range=\"1250-1500\""));
  Expect(edited + "--frames 3-4", 0);
  EXPECT_THAT(Contents(folder / "a.xml"), HasSubstr("Range=\"250-1500\""));
}

TEST_F(Mixing, BodiesOfTwoShapesShareNoRootLayer) {
  const std::string crate =
      run +
      "--out a.#.usda --set colliders=[] --set 'objects=[{name: crate, rigid: {}, shape: {box: ";
  Expect(crate + "{min: [0, 5, 0], max: [1, 6, 1]}}}]'", 0);
  Expect(crate + "{min: [-1, 5, 0], max: [2, 6, 1]}}}]' --frames 3-4", 0, "frames 1-2,5-6");
  EXPECT_EQ(Listed("a.usda"), "3 4 ");
}

TEST_F(Mixing, FramesFarApartInAnAnimationAreOneSimulation) {
  for (int frame = 1; frame <= 40; ++frame) {
    folder.Write(absl::StrCat("m.", frame, ".obj"),
                 absl::StrCat("v 0 -9 0\nv 1 -9 0\nv 0 -9 ", frame, "\nf 1 2 3\n"));
  }
  const std::string animated = run +
                               "--set frames=40 --set spacing=0.1 --out w.#.prt --set "
                               "'colliders=[{shape: {mesh: {files: m.#.obj}}}]' ";
  Expect(animated + "--frames 2,39 && spindrift convert w.#.prt --out a.#.vtp", 0);
  Expect("sed -i 's/v 1/v 2/' m.2.obj; " + animated + "--frames 2", 0, "w.39.prt is left");
  ExpectRefusal("spindrift convert w.#.prt --out b.#.vtp", kTwoSimulations);
}

TEST_F(Mixing, AFileThatIsNamedLikeASampleStays) {
  folder.Write("a.3.500.usda", "mine");
  Expect(run + "--out a.#.usda --samples 2 --frames 4-6", 0, "such as a.3.500.usda");
  EXPECT_EQ(Contents(folder / "a.3.500.usda"), "mine");
  EXPECT_THAT(Contents(folder / "a.usda"), Not(HasSubstr("a.3.500")));
}

TEST_F(Mixing, AConvertedCacheGoesOnOnceItsInputIsMarked) {
  Expect(run + "--out w.#.ply --frames 1-3", 0);
  Unmark("w.*");
  const std::string convert = "spindrift convert w.#.ply --out a.#.usda --out a.#.prt";
  Expect(convert + " && " + run + "--out w.#.ply --frames 3-6 && " + convert + " --frames 4-6", 0);
  EXPECT_EQ(Listed("a.usda"), "1 2 3 4 5 6 ");
  Expect("spindrift convert a.#.prt --out b.#.vtp", 0);
}

TEST_F(Mixing, AnIndexLeavesOutAnotherSimulationsLaterFrames) {
  const std::string out = "--out a.#.usda --out a.#.vtp --out b.mcx ";
  for (const auto& [frames, listed] : {std::pair("1-3", "1 2 3 "), {"2", "2 "}}) {
    Expect("rm -f a.* b*; " + run + out + "--frames 4-6", 0);
    Expect(other + out + "--frames " + frames, 0, "a.usda does not list them");
    EXPECT_EQ(Listed("a.usda"), listed);
    EXPECT_EQ(Listed("a.pvd"), listed);
    EXPECT_THAT(Contents(folder / "b.xml"), Not(HasSubstr("1500")));
  }
  // The tasks of one simulation finish in any order, among files that another simulation has left.
  Expect(run + out + "&& " + other + out + "--frames 6 && " + other + out + "--frames 2", 0);
  EXPECT_EQ(Listed("a.usda"), "1 2 6 ");
}

// The other scene's frames 4 and 5 follow from frame 3 of both scenes, but frame 6 does not follow
// from them.
TEST_F(Mixing, AnIndexLeavesOutFramesThatPartFromALaterTask) {
  const std::string edited =
      run + "--out a.#.usda --set 'edits=[{frame: 3, set: gravity, to: [0, -3, 0]}]' ";
  Expect(run + "--out a.#.usda && " + edited + "--frames 6 && " + edited + "--frames 1-3", 0);
  EXPECT_EQ(Listed("a.usda"), "1 2 3 6 ");
}

TEST_F(Mixing, TwoScenesShareTheFramesBeforeTheyPartAndNoLaterOnes) {
  const std::string changed = run + "--out a.#.usda --out w.#.bgeo --set seed=7 ";
  const std::string convert = "spindrift convert w.#.bgeo --out b.#.vtp";
  Expect(run + "--out a.#.usda --out w.#.bgeo", 0);
  Expect(changed + "--checkpoint saved --frames 3", 0, "frames 4-6");
  EXPECT_EQ(Listed("a.usda"), "1 2 3 ");
  ExpectRefusal(convert, "w.3.bgeo and w.4.bgeo");
  EXPECT_THAT(Expect(changed + "--checkpoint saved --frames 3-6", 0, "resuming from frame 3"),
              Not(HasSubstr("left from")));
  EXPECT_EQ(Listed("a.usda"), "1 2 3 4 5 6 ");
  Expect(convert, 0);
}

TEST_F(Mixing, SpellingOutADefaultChangesNoByte) {
  Expect(run + "--out a/#.ply && " + run +
             "--out b/#.ply --set name=pool --set 'gravity=[0, -9.81, 0]' "
             "--set 'objects.water.velocity=[0, 0, 0]' --set objects.water.fluid.surface_tension=0",
         0);
  EXPECT_TRUE(AreSame(FilesIn(folder / "a"), FilesIn(folder / "b")));
}

TEST_F(Mixing, UnmarkedFramesCountOnlyOnceTheyAreFoundToBelong) {
  const std::string out = "--out a.#.usda --out w.pdc ";
  const std::string convert = "spindrift convert w.pdc --out b.#.vtp";
  const auto leave_unmarked = [&](const std::string& frames) {
    Expect("rm -f a.* b.* w.*; " + run + out + "--frames " + frames, 0);
    Unmark("a.?.usda w.*");
  };
  for (const char* frames : {"1", "3", "2-4", "6", "1-5x2"}) {
    leave_unmarked("1-6");
    for (int round = 0; round < 2; ++round) {
      EXPECT_THAT(Expect(run + out + "--frames " + frames, 0), Not(HasSubstr("left from")))
          << frames;
      EXPECT_EQ(Listed("a.usda"), "1 2 3 4 5 6 ") << frames;
    }
    Expect(convert, 0);
  }
  leave_unmarked("1-3");
  Expect(run + out + "--frames 4-6 && " + convert, 0);
  EXPECT_EQ(Listed("a.usda"), "1 2 3 4 5 6 ");

  for (const auto& [old, frames, listed] :
       {std::tuple("1-6", "1-3", "1 2 3 "), {"1-6", "4-6", "1 4 5 6 "}, {"4-6", "1-3", "1 2 3 "}}) {
    leave_unmarked(old);
    Expect(other + out + "--frames " + frames, 0, "cannot be shown to be of this one");
    EXPECT_EQ(Listed("a.usda"), listed);
    ExpectRefusal(convert, kTwoSimulations);
  }
}

TEST_F(Mixing, WritingOverUnmarkedFramesGivesTheBytesOfAnEmptyFolder) {
  Expect(run + "--out old/#.ply --samples 2", 0);
  Unmark("old/*");
  Expect(run + "--out old/#.ply --out new/#.ply --samples 2", 0);
  EXPECT_TRUE(AreSame(FilesIn(folder / "old"), FilesIn(folder / "new")));
}

}  // namespace
}  // namespace spindrift::test

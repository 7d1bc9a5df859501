// The hash of each example's last frame, as same_bits_test.cc shrinks and runs it. These hold on
// every compiler, processor and device. Change one only when its results are meant to change.
#pragma once

#include <map>
#include <string>

namespace spindrift::test {

inline const std::map<std::string, std::string> kExampleHashes = {
    {"arm", "e2f82f14cf6bb8c4"},          {"box-pile", "6e465c3c3e4cfd56"},
    {"breakers", "0f04f8d9f4bbae9b"},     {"cloth-drape", "e24d66091fe0da0f"},
    {"confetti", "d3c55eb271357516"},     {"dam-break", "7467688c10365d1a"},
    {"flag", "1d01dbcadccaa213"},         {"floating-rigid", "e55e3356850e6383"},
    {"floating", "db4e8ec6bf393245"},     {"flock", "404c5edb2b848cf9"},
    {"fountain", "9d80bdfcd468e104"},     {"handover", "cb53f996b3fa770f"},
    {"hanging-rope", "1d519ebfed8bbf22"}, {"harbour", "72e1fb9d43c11411"},
    {"honey", "76867ae9eec2669c"},        {"jelly", "24b13c524603b992"},
    {"machine", "bf184952371437c9"},      {"moving-cup", "b4f1c42152281471"},
    {"odd-tank", "9ada1c45f4bb5e00"},     {"plunge", "b778dbbe07d7f1d2"},
    {"pour", "b3f8b61d9991fa3d"},         {"props", "4d2af63cfff70500"},
    {"quads", "b5c3d6c8db9be883"},        {"sand-column", "644d2629cc576faa"},
    {"shapes", "78a3348481d6cbf4"},       {"showpiece", "05afa6b5e3bab5d1"},
    {"sloshing", "6926a43600551e44"},     {"sparks", "43082fa30a8d5247"},
    {"stairs", "c2cc5ece602d1114"},       {"still-water", "482012f4bead799b"},
    {"submerged", "fd91f429492be5d1"},    {"surge-front", "b485ab507c918d79"},
    {"tap", "4ac27281f1a0541e"},          {"whirl", "320854ce59dfe0de"},
};

}  // namespace spindrift::test

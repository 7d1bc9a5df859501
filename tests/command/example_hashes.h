// The hash of each example's last frame, as same_bits_test.cc shrinks and runs it. These hold on
// every compiler, processor and device. Change one only when its results are meant to change.
#pragma once

#include <map>
#include <string>

namespace spindrift::test {

inline const std::map<std::string, std::string> kExampleHashes = {
    {"arm", "15077fbee81c4056"},
    {"box-pile", "6e465c3c3e4cfd56"},
    {"breakers", "f4c07908fef8e3aa"},
    {"cloth-drape", "e24d66091fe0da0f"},
    {"confetti", "d3c55eb271357516"},
    {"dam-break", "183a8461f2bdad45"},
    {"flag", "1d01dbcadccaa213"},
    {"floating-rigid", "2dcbc8aeadd20b72"},
    {"floating", "8eade0e5e059d032"},
    {"flock", "404c5edb2b848cf9"},
    {"fountain", "d88672fa04bf158c"},
    {"handover", "0e758a06d3e55645"},
    {"hanging-rope", "1d519ebfed8bbf22"},
    {"harbour", "078392d0b54c41c8"},
    {"honey", "5a19710ac927a9f9"},
    {"jelly", "24b13c524603b992"},
    {"machine", "bf184952371437c9"},
    {"moving-cup", "d3892041490868fb"},
    {"plunge", "0c05478b63fe01c6"},
    {"pour", "b04f08b233b878bc"},
    {"props", "4d2af63cfff70500"},
    {"quads", "b5c3d6c8db9be883"},
    {"sand-column", "644d2629cc576faa"},
    {"shapes", "98c27f8496581a8d"},
    {"showpiece", "f6130a6c5dd68bef"},
    {"sparks", "43082fa30a8d5247"},
    {"stairs", "c2cc5ece602d1114"},
    {"still-water", "2e936ff1c8b1263a"},
    {"surge-front", "6a2d13f20ab77a41"},
    {"tap", "ac7918010368b0f1"},
    {"odd-tank", "0"},
    {"sloshing", "0"},
    {"submerged", "0"},
    {"whirl", "320854ce59dfe0de"},
};

}  // namespace spindrift::test

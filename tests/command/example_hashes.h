// The hash of each example's last frame, as same_bits_test.cc shrinks and runs it. These hold on
// every compiler, processor and device. Change one only when its results are meant to change.
#pragma once

#include <map>
#include <string>

namespace spindrift::test {

inline const std::map<std::string, std::string> kExampleHashes = {
    {"arm", "0"},          {"box-pile", "0"},   {"breakers", "0"},    {"cloth-drape", "0"},
    {"confetti", "0"},     {"dam-break", "0"},  {"flag", "0"},        {"floating-rigid", "0"},
    {"floating", "0"},     {"flock", "0"},      {"fountain", "0"},    {"handover", "0"},
    {"hanging-rope", "0"}, {"harbour", "0"},    {"honey", "0"},       {"jelly", "0"},
    {"machine", "0"},      {"moving-cup", "0"}, {"plunge", "0"},      {"pour", "0"},
    {"props", "0"},        {"quads", "0"},      {"sand-column", "0"}, {"shapes", "0"},
    {"showpiece", "0"},    {"sparks", "0"},     {"stairs", "0"},      {"still-water", "0"},
    {"surge-front", "0"},  {"tap", "0"},        {"whirl", "0"},
};

}  // namespace spindrift::test

#include "client/cache/version1_index.h"

#include <map>
#include <regex>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/cache/usd_tools.h"

namespace spindrift::client {
namespace {

// std::regex recurses for each character, so a longer line could overflow the stack.
constexpr size_t kMaxMatchedBytes = 5000;

bool MatchesLine(const std::string& line, const std::regex& pattern, std::smatch& match) {
  return line.size() < kMaxMatchedBytes && std::regex_match(line, match, pattern);
}

bool MatchesLine(const std::string& line, const std::regex& pattern) {
  std::smatch match;
  return MatchesLine(line, pattern, match);
}

// Returns whether the clips play in order, each at its own frame, and span the stage's range.
bool AreClipsPlain(std::map<std::string, std::string>& values) {
  const std::vector<std::string> numbers =
      absl::StrSplit(values["double2[] active"], absl::ByAnyChar("[(, )]"), absl::SkipEmpty());
  std::string times;
  for (size_t i = 0; i + 1 < numbers.size(); i += 2) {
    if (numbers[i + 1] != std::to_string(i / 2)) return false;
    absl::StrAppend(&times, i == 0 ? "[(" : ", (", numbers[i], ", ", numbers[i], ")");
  }
  return numbers.size() >= 2 && values["double2[] times"] == times + "]" &&
         values["startTimeCode"] == numbers[0] && values["endTimeCode"] == numbers.end()[-2];
}

// Returns whether the layer is as we write it, or as usdcat prints that. In such a layer only a
// prototype's mesh has values.
bool IsPlainLayer(const std::string& text, bool is_manifest) {
  static const std::regex plain(
      R"re(#usda 1.0|[(){}]?|\) \{|def Xform "World" \(|defaultPrim = "World"|kind = "component"|)re"
      R"re(upAxis = "[YZ]"|(metersPerUnit|\w+PerSecond|(start|end)TimeCode) = [-+.e\d]+|)re"
      R"re((clips|dictionary default|customData) = \{|string primPath = "/World"|string name = ["'].*|)re"
      R"re(asset manifestAssetPath = @.*\.manifest\.usd[ac]?@+|)re"
      R"re(def (Points|Mesh|PointInstancer) "\w+" \((customData = \{string name = ".*"\}\) \{)?|)re"
      R"re(\w+\[\] [\w:]+( \((interpolation = "vertex"\))?)?|interpolation = "vertex"|)re"
      R"re(uniform token subdivisionScheme = "none"|rel prototypes = \[?</World/\w+/Prototypes/shape>\]?|)re"
      R"re(def (Scope "Prototypes"|Mesh "shape")( \{)?)re");
  static const std::regex array(
      R"re( {12}(double2\[\] (active|times)|asset\[\] assetPaths)|)re"
      R"re( {16}\w+\[\] (extent|points|faceVertexCounts|faceVertexIndices))re");
  std::map<std::string, std::string> values;
  for (const auto piece : absl::StrSplit(text, '\n')) {
    const std::string line(piece);
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(line, absl::MaxSplits(" = ", 1));
    if (!MatchesLine(parts.first, array) &&
        !MatchesLine(std::string(absl::StripLeadingAsciiWhitespace(line)), plain))
      return false;
    values[std::string(absl::StripLeadingAsciiWhitespace(parts.first))] = parts.second;
  }
  if (!values.contains("kind") || values["framesPerSecond"] != values["timeCodesPerSecond"])
    return false;
  return is_manifest ? !values.contains("clips") : AreClipsPlain(values);
}

// In an unedited file, each whole frame's time is its number divided by one frame rate.
bool IsPlainPvd(const std::vector<std::string>& lines, const CacheNames& names) {
  static const std::regex frame(
      R"re(<\?xml version="1.0"\?>|</?Collection>|</VTKFile>|<VTKFile type="Collection" version="0.1">|)re");
  static const std::regex entry(R"re(<DataSet timestep="([^"]+)" part="0" file="([^"]+)"/>)re");
  std::optional<double> seconds_per_frame;
  for (const std::string& line : lines) {
    if (MatchesLine(line, frame)) continue;
    std::smatch match;
    double time = 0;
    if (!MatchesLine(line, entry, match) || !absl::SimpleAtod(match.str(1), &time)) return false;
    const std::filesystem::path file = match.str(2);
    const int32_t number = names.GuessFrameOf(file);
    if (number == 0 || std::filesystem::path(names.Path(number)).filename() != file) continue;
    if (!seconds_per_frame) seconds_per_frame = time / number;
    if (std::abs(time / number - *seconds_per_frame) > 1e-9 * *seconds_per_frame) return false;
  }
  return true;
}

// In an unedited file, each channel spans the cache's whole range.
bool IsPlainNCacheXml(const std::vector<std::string>& lines) {
  static const std::regex frame(
      R"re(<\?xml version="1.0"\?>|</?Autodesk_Cache_File>|  </?Channels>|)re"
      R"re(  <(cacheType Type="OneFilePerFrame"|cacheTimePerFrame|cacheVersion) [^>]+/>|)re");
  static const std::regex range(R"re(  <time Range="(-?\d+)-(-?\d+)"/>)re");
  std::string ending;
  for (const std::string& line : lines) {
    std::smatch match;
    if (MatchesLine(line, range, match)) {
      ending =
          absl::StrCat(R"( StartTime=")", match.str(1), R"(" EndTime=")", match.str(2), "\"/>");
    } else if (!MatchesLine(line, frame) &&
               !(line.starts_with("    <channel") && line.ends_with(ending))) {
      return false;
    }
  }
  return !ending.empty();
}

}  // namespace

bool IsUneditedVersion1Index(const CacheFormat& format, const CacheNames& names,
                             const std::string& path, const std::string& bytes) {
  if (format.write_index == WriteUsdRoot) {
    return IsPlainLayer(format.is_crate ? CrateAsText(path).value_or("") : bytes,
                        path != names.stem() + format.index_suffix);
  }
  const std::vector<std::string> lines = absl::StrSplit(bytes, '\n');
  return lines.size() > 5 &&
         (format.write_index == WritePvd ? IsPlainPvd(lines, names) : IsPlainNCacheXml(lines));
}

}  // namespace spindrift::client

#include "client/scale/plot.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

namespace spindrift::client {
namespace {

constexpr double kLeft = 56, kRight = 440, kTop = 56, kBottom = 260;
// These colours can be told apart with any kind of colour blindness.
constexpr const char* kColours[] = {"#0072b2", "#e69f00", "#009e73", "#999999"};

struct Axis {
  void Include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  double ToPixel(double value) const {
    const auto scaled = [&](double each) { return is_logarithmic ? std::log(each) : each; };
    const double span = scaled(high) - scaled(low);
    return from + (to - from) * (span > 0 ? (scaled(value) - scaled(low)) / span : 0.5);
  }
  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    const double unit = std::pow(10, std::floor(std::log10(high / 2)));
    const double step = unit * (high / unit > 10 ? 5 : high / unit > 5 ? 2 : 1);
    const double base = high / low > 2000 || low < 0.5 ? 10 : high / low > 64 ? 4 : 2;
    for (int i = -20; i <= 40; ++i) {
      const double tick = is_logarithmic ? std::pow(base, i) : step * i;
      if (tick >= low * 0.999 && tick <= high * 1.001) ticks.push_back(tick);
    }
    return ticks.size() < 2 ? std::vector{low, high} : ticks;
  }

  bool is_logarithmic;
  double from, to;
  double low = INFINITY, high = 0;
};

std::string Text(double x, double y, const char* anchor, const std::string& text) {
  return absl::StrFormat(R"(<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>)", x, y, anchor,
                         EscapedForHtml(text));
}

std::string Label(double value) {
  return absl::StrFormat("%.*g", value < 1e3 ? 3 : 10, value < 1e3 ? value : std::round(value));
}

// Returns the start of the SVG, which has everything but the data and the labels along x.
std::string Opening(const Plot& plot, const Axis& y) {
  std::string svg =
      absl::StrCat(R"(<svg viewBox="0 0 470 305" width="470" font-size="12" role="img"><title>)",
                   EscapedForHtml(plot.title), R"(</title><g font-weight="bold" font-size="14">)",
                   Text(kLeft, 18, "start", plot.title), "</g>",
                   Text((kLeft + kRight) / 2, kBottom + 36, "middle", plot.x_label));
  for (const double tick : y.Ticks()) {
    absl::StrAppendFormat(&svg, R"(<path d="M%g %.1fH%g" stroke="#ddd"/>%s)", kLeft,
                          y.ToPixel(tick), kRight,
                          Text(kLeft - 8, y.ToPixel(tick) + 4, "end", Label(tick)));
  }
  for (size_t i = 0; i < plot.series.size(); ++i) {
    const double x = kLeft + 110 * static_cast<double>(i);
    absl::StrAppendFormat(&svg, R"(<rect x="%g" y="30" width="10" height="10" fill="%s"/>%s)", x,
                          kColours[i], Text(x + 14, 39, "start", plot.series[i].name));
  }
  return svg;
}

}  // namespace

std::string EscapedForHtml(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string Plot::Lines() const {
  Axis x{true, kLeft, kRight};
  Axis y{is_y_logarithmic, kBottom, kTop};
  if (!is_y_logarithmic) y.Include(0);
  for (const Series& each : series) {
    for (const auto& [across, up] : each.points) {
      x.Include(across);
      y.Include(up);
    }
  }
  std::string svg = Opening(*this, y);
  for (const double tick : x.Ticks())
    svg += Text(x.ToPixel(tick), kBottom + 18, "middle", Label(tick));
  for (size_t i = 0; i < series.size(); ++i) {
    std::string points;
    for (const auto& [across, up] : series[i].points) {
      absl::StrAppendFormat(&points, "%.1f,%.1f ", x.ToPixel(across), y.ToPixel(up));
      if (series[i].is_dashed) continue;
      absl::StrAppendFormat(&svg, R"(<circle cx="%.1f" cy="%.1f" r="3.5" fill="%s"/>)",
                            x.ToPixel(across), y.ToPixel(up), kColours[i]);
    }
    absl::StrAppendFormat(
        &svg, R"(<polyline points="%s" fill="none" stroke="%s" stroke-width="2"%s/>)", points,
        kColours[i], series[i].is_dashed ? R"( stroke-dasharray="5 4")" : "");
  }
  return svg + "</svg>\n";
}

std::string Plot::Bars() const {
  std::vector<double> tops(series[0].points.size());
  Axis y{false, kBottom, kTop, 0};
  for (const Series& each : series) {
    for (size_t bar = 0; bar < tops.size(); ++bar) y.Include(tops[bar] += each.points[bar].second);
  }
  std::string svg = Opening(*this, y);
  const double width = (kRight - kLeft) / static_cast<double>(tops.size());
  for (size_t bar = 0; bar < tops.size(); ++bar) {
    const double middle = kLeft + width * (static_cast<double>(bar) + 0.5);
    svg += Text(middle, kBottom + 18, "middle", Label(series[0].points[bar].first));
    double below = 0;
    for (size_t i = 0; i < series.size(); ++i) {
      const double foot = y.ToPixel(below);
      const double head = y.ToPixel(below += std::max(series[i].points[bar].second, 0.0));
      absl::StrAppendFormat(&svg,
                            R"(<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>)",
                            middle - 0.3 * width, head, 0.6 * width, foot - head, kColours[i]);
    }
  }
  return svg + "</svg>\n";
}

}  // namespace spindrift::client

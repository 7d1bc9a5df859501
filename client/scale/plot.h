// Draws plots as SVG, to be embedded in a page.
#pragma once

#include <string>
#include <vector>

namespace spindrift::client {

struct Plot {
  struct Series {
    std::string name;
    std::vector<std::pair<double, double>> points;
    // Dashes mark a series that was not measured.
    bool is_dashed = false;
  };

  // The x axis is logarithmic. The y axis is logarithmic too, or else starts at zero.
  std::string Lines() const;
  // Draws a bar for each x, with the series stacked in it.
  std::string Bars() const;

  std::string title, x_label;
  bool is_y_logarithmic = false;
  std::vector<Series> series;
};

std::string EscapedForHtml(const std::string& text);

}  // namespace spindrift::client

// Plots, as SVG for a page to hold.
#pragma once

#include <string>
#include <vector>

namespace spindrift::client {

struct Plot {
  struct Series {
    std::string name;
    std::vector<std::pair<double, double>> points;
    // For what is not measured.
    bool is_dashed = false;
  };

  // The x axis is logarithmic. The y axis is too, or else starts at zero.
  std::string Lines() const;
  // A bar for each x, with the series piled up in it.
  std::string Bars() const;

  std::string title, x_label;
  bool is_y_logarithmic = false;
  std::vector<Series> series;
};

std::string EscapedForHtml(const std::string& text);

}  // namespace spindrift::client

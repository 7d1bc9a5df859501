#include "client/scale/report.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/job/stats.h"
#include "client/output/file_content.h"
#include "client/output/json.h"
#include "client/scale/findings.h"
#include "client/scale/plot.h"

namespace spindrift::client {
namespace {

// A page that contains this style counts as one of ours.
constexpr const char* kPageStyle =
    "<style>body{font:15px system-ui,sans-serif;margin:2em;color:#222}"
    "table{border-collapse:collapse;margin-bottom:1em}"
    "td,th{padding:.2em .8em;text-align:right;border-bottom:1px solid #ddd}"
    "svg{max-width:100%}</style>\n";

using absl::StrFormat;
using Points = std::vector<std::pair<double, double>>;

struct Section {
  std::string title;
  // The first row is the heading.
  std::vector<std::vector<std::string>> rows;
  std::string note;
  std::string plots;
};

std::string Percent(double fraction) { return StrFormat("%.0f%%", 100 * fraction); }

template <class Item, class Point>
Points PointsOf(const std::vector<Item>& items, const Point& point_of) {
  Points points(items.size());
  std::ranges::transform(items, points.begin(), point_of);
  return points;
}

Section Scaling(const std::string& title, const std::string& over,
                const std::vector<Trial>& trials) {
  Section section{title,
                  {{over, "particles", "ms a step", "speed-up", "efficiency", "compute", "exchange",
                    "wait", "imbalance", "KiB a step", "hash"}}};
  const Trial& first = trials[0];
  for (const Trial& trial : trials) {
    const double all = trial.compute_seconds + trial.exchange_seconds + trial.wait_seconds;
    section.rows.push_back(
        {absl::StrCat(trial.count), StrFormat("%.0f", trial.particles),
         StrFormat("%.2f", 1e3 * trial.step_seconds()), StrFormat("%.2f", SpeedUp(trial, first)),
         Percent(Efficiency(trial, first)), Percent(trial.compute_seconds / all),
         Percent(trial.exchange_seconds / all), Percent(trial.wait_seconds / all),
         StrFormat("%.2f", trial.worst_imbalance), StrFormat("%.0f", trial.sent_bytes / 1024),
         HashText(trial.hashes.back())});
  }
  const auto line = [&](const auto& value_of) {
    return PointsOf(trials, [&](const Trial& trial) {
      return std::pair<double, double>(trial.count, value_of(trial));
    });
  };
  const auto part = [&](double Trial::*seconds) {
    return line([&](const Trial& t) { return 1e3 * t.*seconds / static_cast<double>(t.steps); });
  };
  const Points ideal = line([&](const Trial& t) { return 1.0 * t.workers / first.workers; });
  const Plot speed{"Speed-up",
                   over,
                   true,
                   {{"measured", line([&](const Trial& t) { return SpeedUp(t, first); })},
                    {"ideal", ideal, true}}};
  const Plot efficiency{
      "Efficiency, %",
      over,
      false,
      {{"measured", line([&](const Trial& t) { return 100 * Efficiency(t, first); })},
       {"ideal", line([](const Trial&) { return 100.0; }), true}}};
  const Plot time{"Where a step's time went, ms",
                  over,
                  false,
                  {{"compute", part(&Trial::compute_seconds)},
                   {"exchange", part(&Trial::exchange_seconds)},
                   {"wait", part(&Trial::wait_seconds)}}};
  section.plots = speed.Lines() + efficiency.Lines() + time.Bars();
  return section;
}

std::string BudgetText(const Study& study) {
  const double budget = study.plan.frame_budget_ms;
  const std::optional<double> fitting = ParticlesWithin(study.sweep, budget / 1e3);
  const bool all_fit = study.sweep[0].frame_seconds() <= budget / 1e3;
  return StrFormat("A frame of %.3g ms holds %s %.0f particles.", budget,
                   fitting   ? "about"
                   : all_fit ? "more than"
                             : "fewer than",
                   fitting.value_or((all_fit ? study.sweep[0] : study.sweep.back()).particles));
}

Section Sweep(const Study& study) {
  Section section{StrFormat("Particle count, at %s = %d", study.plan.over, study.plan.counts[0]),
                  {{"particles", "ms a step", "ms a frame", "ns a particle-step"}}};
  for (const Trial& trial : study.sweep) {
    section.rows.push_back({StrFormat("%.0f", trial.particles),
                            StrFormat("%.3f", 1e3 * trial.step_seconds()),
                            StrFormat("%.1f", 1e3 * trial.frame_seconds()),
                            StrFormat("%.0f", 1e9 / trial.throughput())});
  }
  const StepCost cost = FitStepCost(study.sweep);
  section.note =
      (study.sweep.size() < 2 ? "One size cannot give a step's fixed cost. "
       : cost.fixed == 0 ? StrFormat("A step costs %.0f ns for each particle; these times are too "
                                     "far from a line to show a fixed cost. ",
                                     1e9 * cost.per_particle)
                         : StrFormat("A step costs %.3f ms, and %.0f ns for each particle. ",
                                     1e3 * cost.fixed, 1e9 * cost.per_particle)) +
      BudgetText(study);
  const auto measured = [](const Trial& t) {
    return std::pair(t.particles, 1e3 * t.step_seconds());
  };
  const auto fitted = [&](const Trial& t) {
    return std::pair(t.particles, 1e3 * (cost.fixed + cost.per_particle * t.particles));
  };
  section.plots = Plot{
      "A step, ms",
      "particles",
      true,
      {{"measured", PointsOf(study.sweep, measured)},
       {"fit", PointsOf(study.sweep, fitted),
        true}}}.Lines();
  return section;
}

Section Projected(const Study& study) {
  Section section{
      "Projection (not measured)",
      {{"devices", "ms a step", "speed-up", "efficiency", "in messages", "weak efficiency"}},
      StrFormat("This is a projection from the first run's compute and the traffic of %d "
                "partitions, for a latency of %g us and %g Gbit/s. A device is all that the first "
                "run had.",
                Study::kTrafficPartitions, study.plan.latency_us, study.plan.bandwidth_gbps)};
  if (study.sweep.size() < 2)
    section.note += " It lacks a step's fixed cost, and so is too hopeful.";
  const std::vector<Projection> projections = Project(study);
  for (const Projection& each : projections) {
    const double step = each.compute + each.exchange + each.sums;
    section.rows.push_back({absl::StrCat(each.devices), StrFormat("%.3f", 1e3 * step),
                            StrFormat("%.1f", each.speed_up), Percent(each.speed_up / each.devices),
                            Percent(1 - each.compute / step), Percent(each.weak_efficiency)});
  }
  const auto line = [&](const auto& value_of) {
    return PointsOf(projections, [&](const Projection& each) {
      return std::pair<double, double>(each.devices, value_of(each));
    });
  };
  const Plot speed{"Projected speed-up",
                   "devices",
                   true,
                   {{"projected", line([](const Projection& p) { return p.speed_up; }), true},
                    {"ideal", line([](const Projection& p) { return p.devices; }), true}}};
  const Plot efficiency{
      "Projected efficiency, %",
      "devices",
      false,
      {{"strong", line([](const Projection& p) { return 100 * p.speed_up / p.devices; }), true},
       {"weak", line([](const Projection& p) { return 100 * p.weak_efficiency; }), true}}};
  section.plots = speed.Lines() + efficiency.Lines();
  return section;
}

std::vector<Section> SectionsOf(const Study& study) {
  std::vector<Section> sections = {Scaling("Strong scaling", study.plan.over, study.strong),
                                   Scaling("Weak scaling", study.plan.over, study.weak),
                                   Sweep(study), Projected(study)};
  const std::optional<size_t> differs = study.FirstDifference();
  sections[0].note = differs
                         ? StrFormat("THE HASHES DIFFER, from %d frames after the first.", *differs)
                         : StrFormat("The hashes of all %d frames agree, and on %d partitions too.",
                                     study.strong[0].hashes.size(), Study::kTrafficPartitions);
  sections[1].note =
      "The particles grow by a finer spacing, so the speed-up is in particle-steps a second.";
  return sections;
}

std::string TitleOf(const Study& study) {
  return StrFormat("%s over %s, on %s, with Spindrift %s", study.scene, study.plan.over,
                   study.devices, study.release);
}

void PutTrial(JsonObject& object, const Trial& trial) {
  Put(object, "particles", trial.particles);
  Put(object, "steps", trial.steps);
  Put(object, "seconds", trial.seconds);
  Put(object, "frame_seconds", trial.frame_seconds());
  Put(object, "compute_seconds", trial.compute_seconds);
  Put(object, "exchange_seconds", trial.exchange_seconds);
  Put(object, "wait_seconds", trial.wait_seconds);
  Put(object, "sent_bytes_a_step", trial.sent_bytes);
  Put(object, "exchanges_a_step", trial.exchanges);
  Put(object, "sums_a_step", trial.sums);
  Put(object, "worst_imbalance", trial.worst_imbalance);
  Put(object, "hash", HashText(trial.hashes.back()));
}

void PutSeries(JsonObject& report, const std::string& key, const std::vector<Trial>& trials) {
  for (const Trial& trial : trials) {
    JsonObject& object = *PutList(report, key).add_values()->mutable_struct_value();
    PutTrial(object, trial);
    Put(object, "count", trial.count);
    if (key == "sweep") continue;
    Put(object, "speed_up", SpeedUp(trial, trials[0]));
    Put(object, "efficiency", Efficiency(trial, trials[0]));
  }
}

}  // namespace

std::string ReportAsText(const Study& study) {
  std::string text = TitleOf(study) + "\n";
  for (const Section& section : SectionsOf(study)) {
    std::vector<int> widths(section.rows[0].size());
    for (const auto& row : section.rows) {
      for (size_t i = 0; i < row.size(); ++i)
        widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
    absl::StrAppend(&text, "\n", section.title, "\n");
    for (const auto& row : section.rows) {
      for (size_t i = 0; i < row.size(); ++i)
        absl::StrAppendFormat(&text, "  %*s", widths[i], row[i]);
      text += '\n';
    }
    absl::StrAppend(&text, section.note, "\n");
  }
  return text;
}

std::string ReportAsJson(const Study& study) {
  JsonObject report;
  Put(report, "version", 1);
  Put(report, "release", study.release);
  Put(report, "scene", study.scene);
  Put(report, "over", study.plan.over);
  Put(report, "hashes_agree", !study.FirstDifference());
  PutSeries(report, "strong", study.strong);
  PutSeries(report, "weak", study.weak);
  PutSeries(report, "sweep", study.sweep);
  const StepCost cost = FitStepCost(study.sweep);
  if (study.sweep.size() > 1) Put(report, "fixed_step_seconds", cost.fixed);
  Put(report, "particle_step_seconds", cost.per_particle);
  Put(report, "frame_budget_seconds", study.plan.frame_budget_ms / 1e3);
  if (const auto fitting = ParticlesWithin(study.sweep, study.plan.frame_budget_ms / 1e3))
    Put(report, "particles_within_budget", *fitting);
  JsonObject traffic;
  PutTrial(traffic, study.traffic);
  Put(traffic, "partitions", Study::kTrafficPartitions);
  Put(report, "traffic", traffic);
  JsonObject projection;
  Put(projection, "measured", false);
  Put(projection, "latency_seconds", study.plan.latency_us / 1e6);
  Put(projection, "bits_a_second", study.plan.bandwidth_gbps * 1e9);
  for (const Projection& each : Project(study)) {
    JsonObject& object = *PutList(projection, "points").add_values()->mutable_struct_value();
    Put(object, "devices", each.devices);
    Put(object, "compute_seconds", each.compute);
    Put(object, "exchange_seconds", each.exchange);
    Put(object, "sum_seconds", each.sums);
    Put(object, "speed_up", each.speed_up);
    Put(object, "weak_efficiency", each.weak_efficiency);
  }
  Put(report, "projection", projection);
  return ToText(report);
}

bool IsJsonReport(const std::filesystem::path& path) {
  return ReadJson(path).fields().contains("hashes_agree");
}

bool IsHtmlReport(const std::filesystem::path& path) {
  return HeadOf(path, 1 << 16).find(kPageStyle) != std::string::npos;
}

std::string ReportAsHtml(const Study& study) {
  const std::string title = EscapedForHtml(TitleOf(study));
  std::string page =
      absl::StrCat("<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>", title,
                   "</title>\n", kPageStyle, "<h1>", title, "</h1>\n");
  for (const Section& section : SectionsOf(study)) {
    absl::StrAppend(&page, "<h2>", section.title, "</h2>\n<p>", section.note,
                    "</p>\n<table><tr><th>", absl::StrJoin(section.rows[0], "<th>"), "\n");
    for (const auto& row : std::span(section.rows).subspan(1))
      absl::StrAppend(&page, "<tr><td>", absl::StrJoin(row, "<td>"), "\n");
    absl::StrAppend(&page, "</table>\n", section.plots);
  }
  return page + "</html>\n";
}

}  // namespace spindrift::client

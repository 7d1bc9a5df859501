#include <cmath>
#include <iostream>

#include "client/cli/commands.h"
#include "client/scale/report.h"

namespace spindrift::client {

absl::Status ScaleCommand(const JobSpec& spec, const StudyPlan& plan, const std::string& folder) {
  const std::filesystem::path json = std::filesystem::path(folder) / "scale.json";
  const std::filesystem::path page = std::filesystem::path(folder) / "scale.html";
  if (std::isnan(plan.latency_us + plan.bandwidth_gbps + plan.frame_budget_ms))
    return absl::InvalidArgumentError("--latency, --bandwidth and --frame-budget take numbers");
  const auto is_there = [](const std::filesystem::path& path) {
    std::error_code error;
    return std::filesystem::exists(path, error);
  };
  if (is_there(json) && !IsJsonReport(json)) return ForeignFileError(json);
  if (is_there(page) && !IsHtmlReport(page)) return ForeignFileError(page);
  RETURN_IF_ERROR(wire::AtomicFile::Create(json).status());
  const Console console(ProgressDisplay::Styles().at("none"));
  ASSIGN_OR_RETURN(const Study study, RunStudy(spec, plan, console.hooks()));
  std::cout << ReportAsText(study) << std::flush;
  RETURN_IF_ERROR(wire::WriteFile(json, ReportAsJson(study)));
  RETURN_IF_ERROR(wire::WriteFile(page, ReportAsHtml(study)));
  std::cout << "\nThe report is in " << page.string() << " and " << json.string() << ".\n";
  if (!study.FirstDifference()) return absl::OkStatus();
  return absl::InternalError("the runs gave different frames, which is a fault in Spindrift");
}

}  // namespace spindrift::client

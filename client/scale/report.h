// Formats a study as text for a terminal, as JSON and as HTML.
#pragma once

#include "client/scale/study.h"

namespace spindrift::client {

std::string ReportAsText(const Study& study);
std::string ReportAsJson(const Study& study);
// The page is self-contained, and loads no other file.
std::string ReportAsHtml(const Study& study);

// These return whether a file is a report of ours, which may be replaced.
bool IsJsonReport(const std::filesystem::path& path);
bool IsHtmlReport(const std::filesystem::path& path);

}  // namespace spindrift::client

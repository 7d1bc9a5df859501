// A study, for a terminal, for a program and for a browser.
#pragma once

#include "client/scale/study.h"

namespace spindrift::client {

std::string ReportAsText(const Study& study);
std::string ReportAsJson(const Study& study);
// One file, which loads nothing.
std::string ReportAsHtml(const Study& study);

// Whether a file is one of those two.
bool IsJsonReport(const std::filesystem::path& path);
bool IsHtmlReport(const std::filesystem::path& path);

}  // namespace spindrift::client

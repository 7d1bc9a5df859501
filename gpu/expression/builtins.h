// The language's names, functions and operators, in terms of the machine's operations.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gpu/expression/graph.h"

namespace spindrift {

std::optional<Term> BuiltInValue(Graph& graph, std::string_view name);

// `name` is a function's, or an operator's sign. An error says what is wrong with the call.
absl::StatusOr<Term> CallBuiltIn(Graph& graph, const std::string& name,
                                 const std::vector<Term>& arguments);

}  // namespace spindrift

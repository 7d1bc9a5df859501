// The expression language's built-in variables, functions and operators, defined in terms of the
// virtual machine's operations.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gpu/expression/graph.h"

namespace spindrift {

// Returns the built-in variable or constant of this name, or nullopt if there is none.
std::optional<Term> BuiltInValue(Graph& graph, std::string_view name);

// `name` is a function's name or an operator's symbol. An error says what is wrong with the call.
absl::StatusOr<Term> CallBuiltIn(Graph& graph, const std::string& name,
                                 const std::vector<Term>& arguments);

}  // namespace spindrift

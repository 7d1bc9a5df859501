#pragma once

#include <absl/functional/function_ref.h>

#include "server/session/snapshot.h"
#include "spindrift/v1/query.pb.h"

namespace spindrift::server {

// It gives up once `is_cancelled` says so.
absl::StatusOr<v1::QueryResponse> AnswerQuery(const v1::QueryRequest& request,
                                              const Snapshot& snapshot, const AssetStore& assets,
                                              absl::FunctionRef<bool()> is_cancelled);

}  // namespace spindrift::server

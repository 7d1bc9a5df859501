#pragma once

#include <absl/functional/function_ref.h>

#include "server/frame/snapshot.h"
#include "spindrift/v1/query.pb.h"

namespace spindrift::server {

absl::StatusOr<v1::QueryResponse> AnswerQuery(const v1::QueryRequest& request,
                                              const Snapshot& snapshot, const AssetStore& assets);

}  // namespace spindrift::server

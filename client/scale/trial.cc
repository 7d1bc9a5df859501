#include "client/scale/trial.h"

namespace spindrift::client {
namespace {

double ReplicatedFraction(const v1::Session& session) {
  double all = 0;
  double replicated = 0;
  for (const v1::KernelTime& kernel : session.kernels()) {
    const std::string family = kernel.name().substr(0, kernel.name().find('.'));
    all += kernel.seconds();
    if (family == "rigid" || family == "cloth" || family == "bodies" || family == "quads")
      replicated += kernel.seconds();
  }
  return all > 0 ? replicated / all : 0;
}

// A `sign` of -1 subtracts the load from before the steps that are measured.
void AddLoads(const v1::Session& session, double sign, Trial& trial) {
  const auto steps = static_cast<double>(trial.steps);
  for (const v1::RankLoad& rank : session.ranks()) {
    const double weight = sign / session.ranks_size();
    trial.compute_seconds += weight * rank.compute_seconds();
    trial.exchange_seconds += weight * rank.exchange_seconds();
    trial.wait_seconds += weight * rank.wait_seconds();
    trial.sent_bytes += sign * static_cast<double>(rank.sent_bytes()) / steps;
    trial.exchanges += weight * static_cast<double>(rank.exchanges()) / steps;
    trial.sums += weight * static_cast<double>(rank.sums()) / steps;
    trial.summed_bytes += weight * static_cast<double>(rank.summed_bytes()) / steps;
  }
}

}  // namespace

absl::StatusOr<Trial> RunTrial(const Client& client, const SceneFile& scene,
                               v1::SessionOptions options, const JobHooks& hooks) {
  options.set_tenure(v1::SessionOptions::HELD);
  ASSIGN_OR_RETURN(v1::Session before, client.Create(scene, options));
  const SessionOwner owner(client, before.id());
  v1::StreamFramesRequest request;
  request.set_session(owner.id());
  request.set_headers_only(true);
  const std::unique_ptr<FrameStream> stream = client.Frames(request);
  Trial trial{.workers = before.options().devices_size()};
  while (!hooks.should_stop()) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, stream->Next());
    if (!frame) break;
    const v1::FrameHeader& header = frame->header;
    trial.hashes.push_back(header.hash());
    RETURN_IF_ERROR(client.Release(owner.id(), header.frame()));
    if (trial.hashes.size() == 1) {
      ASSIGN_OR_RETURN(before, client.Get(owner.id()));
      RETURN_IF_ERROR(client.Run(owner.id()).status());
      continue;
    }
    ++trial.frames;
    trial.steps += header.steps();
    trial.seconds += header.seconds();
    trial.particles += static_cast<double>(header.steps() * header.particles());
  }
  if (hooks.should_stop()) return absl::CancelledError("stopped");
  if (trial.particles == 0) {
    return absl::InvalidArgumentError(
        "the scene steps no particle in these frames; give it more, with --set frames=N");
  }
  trial.particles /= static_cast<double>(trial.steps);
  ASSIGN_OR_RETURN(const v1::Session after, client.Get(owner.id()));
  AddLoads(after, 1, trial);
  AddLoads(before, -1, trial);
  trial.replicated_fraction = ReplicatedFraction(after);
  trial.worst_imbalance = after.worst_imbalance();
  return trial;
}

}  // namespace spindrift::client

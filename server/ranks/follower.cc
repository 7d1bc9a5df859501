#include "server/ranks/follower.h"

#include <future>
#include <list>

#include <absl/strings/str_cat.h>

#include "gpu/device/interrupt.h"
#include "gpu/simulation/seeding.h"
#include "gpu/simulation/simulation.h"
#include "proto/files/work_folder.h"
#include "server/devices/device_registry.h"
#include "server/frame/rigid_shards.h"
#include "server/frame/snapshot.h"
#include "server/scene/compile_scene.h"
#include "spindrift/v1/ranks.pb.h"

namespace spindrift::server {
namespace {

// This rank's part of one session.
class FollowerSession {
 public:
  FollowerSession(std::unique_ptr<Channel> channel, DeviceRegistry& devices, Log& log)
      : channel_(std::move(channel)), devices_(devices), log_(log) {}

  void Run() {
    const InterruptScope scope([this] {
      return channel_->HasFirstRankLeft() ? absl::CancelledError() : absl::OkStatus();
    });
    absl::Status cause;
    try {
      while (cause.ok()) cause = ExecuteNextOrder();
    } catch (const std::exception& error) {
      cause = absl::UnknownError(absl::StrCat("the server could not go on: ", error.what()));
    }
    // An interrupt is only a consequence, and must not hide the error of the rank that caused it.
    if (scope.was_interrupted()) cause = absl::OkStatus();
    // Recheck the devices before the first rank learns of the error, because it may then retry.
    for (size_t i = 0; absl::IsInternal(cause) && i < used_devices_.size(); ++i) {
      if (!devices_.Recheck(used_devices_[i]))
        log_.Write(Log::Level::kError, "device_failed",
                   {{"rank", channel_->rank()},
                    {"device", used_devices_[i]},
                    {"detail", cause.message()}});
    }
    if (absl::IsInternal(cause) && devices_.FatalGpuError())
      cause = absl::InternalError(
          std::string(cause.message()).append(DeviceRegistry::kFatalGpuErrorSuffix));
    channel_->Leave(cause).IgnoreError();
    simulation_.reset();
  }

 private:
  absl::Status ExecuteNextOrder() {
    ASSIGN_OR_RETURN(const std::string message, channel_->Take(0));
    v1::RankOrder order;
    order.ParseFromString(message);
    switch (order.order_case()) {
      case v1::RankOrder::kAsset:
        RETURN_IF_ERROR(OpenAssets());
        return assets_
            ->Append("", order.asset().sha256(), order.asset().size(), order.asset().offset(),
                     order.asset().data())
            .status();
      case v1::RankOrder::kTake:
        return SetTake(order.take());
      case v1::RankOrder::kRows:
        AppendPacked(order.rows(), scattered_);
        return absl::OkStatus();
      case v1::RankOrder::kRigidShard:
        if (!rigid_) rigid_ = std::make_shared<RigidState>();
        return DecodeRigidShard(order.rigid_shard(), *rigid_);
      case v1::RankOrder::kStart:
        return Start(order.start());
      case v1::RankOrder::kAdvance:
        if (order.advance().has_revise_for()) {
          ASSIGN_OR_RETURN(auto model, take_->ModelFor(order.advance().revise_for()));
          simulation_->ReplaceModel(std::move(model));
        }
        return simulation_->AdvanceFrame([] { return true; }).status();
      case v1::RankOrder::kSnapshot:
        return SendSnapshot();
      case v1::RankOrder::kStop:
      case v1::RankOrder::ORDER_NOT_SET:
        break;
    }
    simulation_.reset();
    return absl::OkStatus();
  }

  absl::Status OpenAssets() {
    if (assets_) return absl::OkStatus();
    ASSIGN_OR_RETURN(folder_, wire::WorkFolder::Create());
    assets_ = std::make_unique<AssetStore>(folder_->path() / "assets", /*is_durable=*/false, disk_);
    return absl::OkStatus();
  }

  absl::Status SetTake(const v1::Take& take) {
    RETURN_IF_ERROR(OpenAssets());
    if (!base_) {
      ASSIGN_OR_RETURN(base_, CompileScene(take.scene(), *assets_));
    }
    ASSIGN_OR_RETURN(take_, Take::Create(take.scene(), base_, *assets_, take.revision()));
    return absl::OkStatus();
  }

  absl::Status Start(const v1::RankOrder::Start& start) {
    const v1::Scene& scene = take_->scene();
    State state = start.has_state() ? StateOf(scene, start.state())
                                    : Seed(*base_, {channel_->rank(), channel_->size()});
    if (start.has_state()) {
      state.particles = std::exchange(scattered_, {});
      state.particles.Resize(base_->schema, state.particles.count);
      state.rigid = std::exchange(rigid_, nullptr);
      RETURN_IF_ERROR(CheckSafeToStep(*base_, state));
    }
    ASSIGN_OR_RETURN(auto devices, devices_.Open(start.options()));
    used_devices_.clear();
    for (const std::unique_ptr<Device>& device : devices) used_devices_.push_back(device->name());
    if (KindOf(used_devices_[0]) != KindOf(start.options().devices(0))) {
      log_.Write(
          Log::Level::kWarning, "other_device",
          {{"rank", channel_->rank()},
           {"detail", absl::StrCat(used_devices_[0], " stands in for ", start.options().devices(0),
                                   ", and may set the pace of every rank")}});
    }
    ASSIGN_OR_RETURN(
        auto model, take_->ModelFor(static_cast<int32_t>(scene.start_frame() + state.frame_index)));
    simulation_ = std::make_unique<Simulation>(
        std::move(model), state, std::move(devices),
        Partitioning{start.options().partitions(), !start.options().fixed_cuts()}, channel_.get());
    return simulation_->Recount();
  }

  absl::Status SendSnapshot() {
    ASSIGN_OR_RETURN(const State state, simulation_->Snapshot());
    v1::RankSnapshot head;
    for (const int64_t count : simulation_->partition_counts()) head.add_partition_particles(count);
    head.set_shown(state.particles.count - state.hidden);
    head.set_hidden(state.hidden);
    channel_->Post(0, head.SerializeAsString());
    for (int64_t first = 0; first < state.particles.count;) {
      const int64_t end = first < head.shown() ? head.shown() : state.particles.count;
      const int64_t count = std::min(ParticlesPerChunk(*base_), end - first);
      channel_->Post(0, PackRows(state.particles, std::exchange(first, first + count), count));
      RETURN_IF_ERROR(channel_->AwaitSent());
    }
    return absl::OkStatus();
  }

  const std::unique_ptr<Channel> channel_;
  DeviceRegistry& devices_;
  Log& log_;
  std::vector<std::string> used_devices_;
  const Tokens tokens_{"", {}};
  DiskBudget disk_{tokens_, Quota::kUnlimited};
  std::unique_ptr<wire::WorkFolder> folder_;
  std::unique_ptr<AssetStore> assets_;
  std::shared_ptr<const Model> base_;
  std::shared_ptr<const Take> take_;
  HostParticles scattered_;
  std::shared_ptr<RigidState> rigid_;
  std::unique_ptr<Simulation> simulation_;
};

}  // namespace

absl::Status Follow(Cluster& cluster, const Settings& settings) {
  DeviceRegistry devices(settings.threads, settings.device_memory_bytes, cluster.topology());
  RETURN_IF_ERROR(devices.Register(settings.devices));
  Log log(settings.log_level);
  for (const auto& [device, fault] : devices.Faults()) {
    log.Write(Log::Level::kError, "device_failed",
              {{"rank", cluster.topology().rank}, {"device", device}, {"detail", fault}});
  }
  cluster.ReportReady();
  std::list<std::future<void>> sessions;
  while (std::unique_ptr<Channel> channel = cluster.AwaitChannel()) {
    sessions.remove_if([](const std::future<void>& session) {
      return session.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    sessions.push_back(std::async(std::launch::async, [&, own = std::move(channel)]() mutable {
      FollowerSession(std::move(own), devices, log).Run();
    }));
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server

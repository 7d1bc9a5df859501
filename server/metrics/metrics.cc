#include "server/metrics/metrics.h"

#include <absl/synchronization/mutex.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "proto/rpc/protocol.h"

namespace spindrift::server {

struct Metrics::Series {
  template <class Kind>
  prometheus::Family<Kind>& Family(prometheus::detail::Builder<Kind> builder, const char* name,
                                   const char* help) {
    return builder.Name(std::string("spindrift_") + name).Help(help).Register(registry);
  }
  prometheus::Gauge& Gauge(const char* name, const char* help) {
    return Family(prometheus::BuildGauge(), name, help).Add({});
  }
  prometheus::Counter& Counter(const char* name, const char* help) {
    return Family(prometheus::BuildCounter(), name, help).Add({});
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Histogram>& kernel_seconds =
      Family(prometheus::BuildHistogram(), "kernel_seconds", "Time of each call of a kernel.");
  prometheus::Family<prometheus::Histogram>& rpc_seconds =
      Family(prometheus::BuildHistogram(), "rpc_seconds", "Time from a call's start to its end.");
  prometheus::Family<prometheus::Counter>& rpcs =
      Family(prometheus::BuildCounter(), "rpcs_total", "Finished calls.");
  prometheus::Family<prometheus::Gauge>& device_memory =
      Family(prometheus::BuildGauge(), "device_memory_bytes", "Device memory that sessions hold.");
  prometheus::Counter& steps = Counter("steps_total", "Steps simulated.");
  prometheus::Counter& frames = Counter("frames_total", "Frames logged.");
  prometheus::Counter& previews = Counter("previews_total", "Preview frames encoded.");
  prometheus::Counter& preview_seconds = Counter("preview_seconds_total", "Time spent on them.");
  prometheus::Gauge& particles = Gauge("particles", "Particles in all sessions.");
  prometheus::Gauge& ghosts = Gauge("ghosts", "Copies of particles in other partitions.");
  prometheus::Gauge& sessions = Gauge("sessions", "Sessions in any state.");
  prometheus::Gauge& reserved = Gauge("memory_reserved_bytes", "Memory set aside for sessions.");

  absl::Mutex mutex;
  std::map<std::string, SessionLoad> loads ABSL_GUARDED_BY(mutex);
  // Every device that has been used, so that its series returns to zero.
  std::map<std::string, int64_t> device_bytes ABSL_GUARDED_BY(mutex);
};

Metrics::Metrics(int64_t memory_bytes) : series_(std::make_unique<Series>()) {
  series_->Gauge("memory_limit_bytes", "Memory that sessions may use.")
      .Set(static_cast<double>(memory_bytes));
  series_->Family(prometheus::BuildGauge(), "build_info", "Always 1.")
      .Add({{"release", wire::kRelease}})
      .Set(1);
}

Metrics::~Metrics() = default;

void Metrics::AddKernelTimes(const std::string& device, const KernelTimes& times) {
  const prometheus::Histogram::BucketBoundaries bounds(KernelTime::kBucketSeconds.begin(),
                                                       KernelTime::kBucketSeconds.end());
  for (const auto& [label, time] : times) {
    series_->kernel_seconds.Add({{"kernel", std::string(label)}, {"device", device}}, bounds)
        .ObserveMultiple({time.buckets.begin(), time.buckets.end()}, time.seconds);
  }
}

void Metrics::CountSteps(int64_t steps) { series_->steps.Increment(static_cast<double>(steps)); }

void Metrics::CountFrame() { series_->frames.Increment(); }

void Metrics::CountPreview(double seconds) {
  series_->previews.Increment();
  series_->preview_seconds.Increment(seconds);
}

void Metrics::CountRpc(const std::string& method, absl::StatusCode code, double seconds) {
  series_->rpcs.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}}).Increment();
  series_->rpc_seconds
      .Add({{"method", method}}, prometheus::Histogram::BucketBoundaries{1e-3, 1e-2, 0.1, 1, 10})
      .Observe(seconds);
}

void Metrics::SetAdmitted(int64_t sessions, int64_t reserved_bytes) {
  series_->sessions.Set(static_cast<double>(sessions));
  series_->reserved.Set(static_cast<double>(reserved_bytes));
}

void Metrics::SetSessionLoad(const std::string& session, const SessionLoad& load) {
  const absl::MutexLock lock(&series_->mutex);
  series_->loads[session] = load;
  for (const auto& [device, bytes] : load.device_bytes) series_->device_bytes.try_emplace(device);
}

void Metrics::ForgetSession(const std::string& session) {
  const absl::MutexLock lock(&series_->mutex);
  series_->loads.erase(session);
}

std::string Metrics::Text() {
  const absl::MutexLock lock(&series_->mutex);
  SessionLoad total{.device_bytes = series_->device_bytes};
  for (const auto& [session, load] : series_->loads) {
    total.particles += load.particles;
    total.ghosts += load.ghosts;
    for (const auto& [device, bytes] : load.device_bytes) total.device_bytes[device] += bytes;
  }
  series_->particles.Set(static_cast<double>(total.particles));
  series_->ghosts.Set(static_cast<double>(total.ghosts));
  for (const auto& [device, bytes] : total.device_bytes) {
    series_->device_memory.Add({{"device", device}}).Set(static_cast<double>(bytes));
  }
  return prometheus::TextSerializer().Serialize(series_->registry.Collect());
}

}  // namespace spindrift::server

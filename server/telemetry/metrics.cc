#include "server/telemetry/metrics.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <absl/strings/ascii.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "proto/rpc/protocol.h"
#include "spindrift/v1/service.pb.h"

namespace spindrift::server {
namespace {

using Bounds = prometheus::Histogram::BucketBoundaries;

template <class Kind>
prometheus::Family<Kind>& Family(prometheus::Registry& registry,
                                 prometheus::detail::Builder<Kind> builder, const char* name,
                                 const char* help) {
  return builder.Name(std::string("spindrift_") + name).Help(help).Register(registry);
}

// The gauges that are recomputed at each scrape.
struct Gauges {
  template <class Number>
  void Set(const char* name, const char* help, Number value,
           const prometheus::Labels& labels = {}) {
    Family(registry, prometheus::BuildGauge(), name, help)
        .Add(labels)
        .Set(static_cast<double>(value));
  }

  prometheus::Registry registry;
};

void AddProcess(Gauges& gauges) {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  gauges.Set("resident_memory_bytes", "The server's resident memory.",
             pages * sysconf(_SC_PAGESIZE));
  const auto count = [](const char* folder) {
    std::error_code error;
    int64_t entries = 0;
    for (auto entry = std::filesystem::directory_iterator(folder, error);
         entry != std::filesystem::directory_iterator(); entry.increment(error))
      ++entries;
    return entries;
  };
  gauges.Set("open_files", "The server's file descriptors.", count("/proc/self/fd"));
  gauges.Set("threads", "The server's threads.", count("/proc/self/task"));
}

void AddServerStats(Metrics::ServerStats& stats, Gauges& gauges) {
  int64_t sessions = 0;
  for (int state = v1::Session::PAUSED; state <= v1::Session::State_MAX; ++state) {
    sessions += stats.states[state];
    gauges.Set("sessions_in_state", "Sessions, by their state.", stats.states[state],
               {{"state", absl::AsciiStrToLower(v1::Session::State_Name(state))}});
  }
  gauges.Set("sessions", "Sessions in any state.", sessions);
  gauges.Set("sessions_parked", "Sessions that hold no memory.", stats.parked);
  gauges.Set("queue_longest_wait_seconds", "How long the oldest has waited for memory.",
             stats.longest_wait);
  gauges.Set("memory_reserved_bytes", "Memory set aside for sessions.", stats.reserved_bytes);
  gauges.Set("disk_used_bytes", "Of stored frames and assets.", stats.disk_bytes);
  gauges.Set("disk_free_bytes", "On the file system that has them.", stats.disk_free);
  gauges.Set(
      "disk_limit_bytes", "The budget for them.",
      std::min(stats.disk_limit,
               stats.disk_bytes + std::max<int64_t>(stats.disk_free - stats.disk_reserve, 0)));
  for (const auto& [name, device] : stats.devices) {
    const prometheus::Labels labels = {{"device", name}};
    gauges.Set("device_up", "Whether it is in service.", device.fault.empty(), labels);
    if (!device.fault.empty()) {
      gauges.Set("device_fault_info", "Always 1. Why it is out of service.", 1,
                 {{"device", name}, {"reason", device.fault}});
    }
    if (device.budget_bytes < INT64_MAX)
      gauges.Set("device_limit_bytes", "Memory that sessions may use on it.", device.budget_bytes,
                 labels);
    gauges.Set("device_sessions", "Sessions that are placed on it.", device.sessions, labels);
    gauges.Set("device_sessions_waiting", "Those of them that wait for a turn.", device.waiting,
               labels);
    gauges.Set("device_reserved_bytes", "Memory set aside for those.", device.reserved_bytes,
               labels);
    gauges.Set("device_stepped_particles", "Particles that are being stepped on it.", device.load,
               labels);
  }
}

}  // namespace

struct Metrics::Series {
  Series(int64_t limit, int ranks) : memory_bytes(limit), ranks(ranks) {}

  prometheus::Family<prometheus::Counter>& Counters(const char* name, const char* help) {
    return Family(registry, prometheus::BuildCounter(), name, help);
  }
  prometheus::Family<prometheus::Histogram>& Histograms(const char* name, const char* help) {
    return Family(registry, prometheus::BuildHistogram(), name, help);
  }

  const int64_t memory_bytes;
  const int ranks;
  const absl::Time start = absl::Now();
  prometheus::Registry registry;
  prometheus::Family<prometheus::Histogram>& kernel_seconds =
      Histograms("kernel_seconds", "Time of each call of a kernel.");
  prometheus::Family<prometheus::Histogram>& rpc_seconds =
      Histograms("rpc_seconds", "Time from a call's start to its end.");
  prometheus::Histogram& queue_wait =
      Histograms("queue_wait_seconds", "Time that sessions waited for memory.")
          .Add({}, Bounds{0.01, 1, 10, 60, 600, 3600});
  prometheus::Family<prometheus::Counter>& rpcs = Counters("rpcs_total", "Finished calls.");
  prometheus::Family<prometheus::Counter>& events =
      Counters("session_events_total", "What has happened to sessions.");
  prometheus::Family<prometheus::Counter>& sent =
      Counters("stream_sent_bytes_total", "Of streams' messages.");
  prometheus::Family<prometheus::Counter>& rank_seconds =
      Counters("rank_seconds_total", "A rank's time in steps, by what it was doing.");
  prometheus::Family<prometheus::Counter>& rank_sent =
      Counters("rank_sent_bytes_total", "Of ghosts and migrants, from a rank's partitions.");
  prometheus::Family<prometheus::Gauge>& streams =
      Family(registry, prometheus::BuildGauge(), "streams", "Streams that are open.");
  prometheus::Counter& steps = Counters("steps_total", "Steps simulated.").Add({});
  prometheus::Counter& frames = Counters("frames_total", "Frames logged.").Add({});
  prometheus::Counter& previews = Counters("previews_total", "Preview frames encoded.").Add({});
  prometheus::Counter& preview_seconds =
      Counters("preview_seconds_total", "Time spent on them.").Add({});
  prometheus::Counter& refused =
      Counters("connections_refused_total", "For being over the limit.").Add({});

  // The counters that every step updates are looked up once, because a lookup by labels allocates.
  struct RankCounters {
    prometheus::Counter &compute, &exchange, &wait, &sent;
  };
  std::vector<RankCounters> rank_counters;

  absl::Mutex mutex;
  std::map<std::string, SessionLoad> loads ABSL_GUARDED_BY(mutex);
  // Keyed by device, and then by the kernel's label.
  std::map<std::string, std::map<std::string_view, prometheus::Histogram*>> kernel_histograms
      ABSL_GUARDED_BY(mutex);
  std::vector<double> bucket_counts ABSL_GUARDED_BY(mutex);
};

Metrics::Metrics(int64_t memory_bytes, int ranks)
    : series_(std::make_unique<Series>(memory_bytes, ranks)) {
  // These series start at zero. One that first appeared at one would show no increase, and would
  // raise no alert.
  for (const char* event : {"created", "finished", "failed", "deleted", "expired", "parked",
                            "moved", "recovered", "repaired", "not_saved", "spilled"})
    series_->events.Add({{"event", event}});
  for (const char* method : {"StreamFrames", "StreamPreview"}) {
    CountStreams(method, 0);
    CountSent(method, 0);
  }
  for (int number = 0; number < ranks; ++number) {
    const std::string rank = std::to_string(number);
    const auto seconds = [&](const char* activity) -> prometheus::Counter& {
      return series_->rank_seconds.Add({{"rank", rank}, {"activity", activity}});
    };
    series_->rank_counters.push_back({seconds("compute"), seconds("exchange"), seconds("wait"),
                                      series_->rank_sent.Add({{"rank", rank}})});
  }
}

Metrics::~Metrics() = default;

void Metrics::AddKernelTimes(const std::string& device, const KernelTimes& times) {
  const absl::MutexLock lock(&series_->mutex);
  auto& histograms = series_->kernel_histograms[device];
  for (const auto& [label, time] : times) {
    if (time.calls == 0) continue;
    prometheus::Histogram*& histogram = histograms[label];
    if (histogram == nullptr) {
      histogram = &series_->kernel_seconds.Add(
          {{"kernel", std::string(label)}, {"device", device}},
          Bounds(KernelTime::kBucketSeconds.begin(), KernelTime::kBucketSeconds.end()));
    }
    series_->bucket_counts.assign(time.buckets.begin(), time.buckets.end());
    histogram->ObserveMultiple(series_->bucket_counts, time.seconds);
  }
}

void Metrics::AddRankLoads(std::span<const RankLoad> loads) {
  for (const RankLoad& load : loads) {
    const Series::RankCounters& counters = series_->rank_counters[load.rank];
    counters.compute.Increment(load.compute_seconds);
    counters.exchange.Increment(load.traffic.exchange_seconds);
    counters.wait.Increment(load.traffic.wait_seconds);
    counters.sent.Increment(static_cast<double>(load.traffic.sent_bytes));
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
  series_->rpc_seconds.Add({{"method", method}}, Bounds{1e-3, 1e-2, 0.1, 1, 10}).Observe(seconds);
}

void Metrics::CountAdmission(double waited_seconds) { series_->queue_wait.Observe(waited_seconds); }

void Metrics::CountEvent(const std::string& event) {
  series_->events.Add({{"event", event}}).Increment();
}

void Metrics::CountStreams(const std::string& method, int change) {
  series_->streams.Add({{"method", method}}).Increment(change);
}

void Metrics::CountSent(const std::string& method, size_t bytes) {
  series_->sent.Add({{"method", method}}).Increment(static_cast<double>(bytes));
}

void Metrics::CountRefusedConnection() { series_->refused.Increment(); }

void Metrics::SetSessionLoad(const std::string& session, const SessionLoad& load) {
  const absl::MutexLock lock(&series_->mutex);
  series_->loads[session] = load;
}

void Metrics::ForgetSession(const std::string& session) {
  const absl::MutexLock lock(&series_->mutex);
  series_->loads.erase(session);
}

std::string Metrics::Text(ServerStats stats) {
  SessionLoad total;
  total.ranks.resize(series_->ranks);
  for (const auto& [name, device] : stats.devices) total.device_bytes[name] = 0;
  {
    const absl::MutexLock lock(&series_->mutex);
    for (const auto& [session, load] : series_->loads) {
      total.particles += load.particles;
      total.ghosts += load.ghosts;
      total.imbalance = std::max(total.imbalance, load.imbalance);
      for (const RankLoad& rank : load.ranks) {
        total.ranks[rank.rank].particles += rank.particles;
        total.ranks[rank.rank].spilled_bytes += rank.spilled_bytes;
      }
      for (const auto& [device, bytes] : load.device_bytes) total.device_bytes[device] += bytes;
    }
  }
  Gauges gauges;
  gauges.Set("build_info", "Always 1.", 1, {{"release", wire::kRelease}});
  gauges.Set("start_time_seconds", "When the server started, since 1970.",
             absl::ToUnixSeconds(series_->start));
  gauges.Set("memory_limit_bytes", "Memory that sessions may use.", series_->memory_bytes);
  gauges.Set("particles", "Particles in the sessions that are in memory.", total.particles);
  gauges.Set("ghosts", "Copies of particles in other partitions.", total.ghosts);
  for (const auto& [device, bytes] : total.device_bytes)
    gauges.Set("device_memory_bytes", "Device memory that sessions hold.", bytes,
               {{"device", device}});
  gauges.Set("partition_imbalance", "The fullest partition over the mean, in the worst session.",
             total.imbalance);
  for (size_t rank = 0; rank < total.ranks.size(); ++rank) {
    const prometheus::Labels labels = {{"rank", std::to_string(rank)}};
    gauges.Set("rank_particles", "Particles that a rank owns.", total.ranks[rank].particles,
               labels);
    gauges.Set("rank_spilled_bytes", "What a rank's devices had no room for.",
               total.ranks[rank].spilled_bytes, labels);
  }
  AddServerStats(stats, gauges);
  AddProcess(gauges);
  const prometheus::TextSerializer text;
  return text.Serialize(gauges.registry.Collect()) + text.Serialize(series_->registry.Collect());
}

}  // namespace spindrift::server

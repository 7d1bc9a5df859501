#include "server/cluster/cluster.h"

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "proto/rpc/protocol.h"

namespace spindrift::server {
namespace {

constexpr int kControlTag = 0;
constexpr absl::Duration kPollInterval = absl::Milliseconds(5);

[[noreturn]] void AbortJob(const std::string& why) {
  std::cerr << "spindrift-server: " + why + "; the job ends\n";
  _exit(1);
}

}  // namespace

bool Cluster::IsLaunched() {
  return std::ranges::any_of(
      std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}, [](const char* name) {
        const char* text = std::getenv(name);
        int ranks = 0;
        return text != nullptr && absl::SimpleAtoi(text, &ranks) && ranks > 1;
      });
}

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Join(absl::Duration timeout) {
  std::error_code error;
  const std::filesystem::path module =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path() /
      "lib/spindrift/libspindrift-mpi.so";
  if (!std::filesystem::exists(module, error)) {
    return absl::InvalidArgumentError(
        "this build has no MPI, so it cannot run as several ranks: there is no " + module.string());
  }
  // RTLD_GLOBAL, because Open MPI's plugins look up the library's symbols.
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = library == nullptr ? nullptr : dlsym(library, kStartMpiSymbol);
  if (start == nullptr)
    return absl::FailedPreconditionError(absl::StrCat("MPI cannot be loaded: ", dlerror()));
  std::unique_ptr<Mpi> mpi(reinterpret_cast<StartMpi>(start)());
  if (!mpi) return absl::FailedPreconditionError("this MPI was built without support for threads");
  if (mpi->topology().ranks == 1) {
    return absl::FailedPreconditionError(
        "the launcher started several ranks, but MPI sees only this one; try srun --mpi=pmix, or "
        "the mpirun of the MPI that Spindrift was built with");
  }
  return std::unique_ptr<Cluster>(new Cluster(std::move(mpi), timeout));
}

Cluster::Cluster(std::unique_ptr<Mpi> mpi, absl::Duration timeout)
    : mpi_(std::move(mpi)), timeout_(timeout), thread_(&Cluster::RunHeartbeat, this) {}

Cluster::~Cluster() {
  is_stopping_ = true;
  thread_.join();
  if (topology().rank == 0) Broadcast({ControlMessage::kShutdown});
  // If a rank is lost at this point, MPI would wait for it for ever.
  constexpr unsigned kFinalizeSeconds = 10;
  alarm(kFinalizeSeconds);
  const absl::MutexLock lock(&mutex_);
  for (const auto& [request, control] : sent_) {
    for (int bytes = 0; mpi_->Test(request, bytes) == Mpi::Progress::kPending;)
      absl::SleepFor(kPollInterval);
  }
}

void Cluster::SendControl(int to, ControlMessage control) {
  std::string_view(wire::kRelease).copy(control.release.data(), control.release.size() - 1);
  auto kept = std::make_unique<ControlMessage>(control);
  Mpi::Request* request = mpi_->Send(to, kControlTag, kept.get(), sizeof control);
  const absl::MutexLock lock(&mutex_);
  std::erase_if(sent_, [&](const auto& earlier) {
    int bytes = 0;
    return mpi_->Test(earlier.first, bytes) != Mpi::Progress::kPending;
  });
  sent_.emplace_back(request, std::move(kept));
}

void Cluster::Broadcast(const ControlMessage& control) {
  if (topology().rank > 0) return SendControl(0, control);
  for (int other = 1; other < (control.ranks > 0 ? control.ranks : topology().ranks); ++other)
    SendControl(other, control);
}

std::optional<int> Cluster::ReceiveControl() {
  Mpi::Envelope envelope;
  if (!mpi_->Probe(Mpi::kAnyRank, kControlTag, envelope)) return std::nullopt;
  ControlMessage control;
  Mpi::Request* request = mpi_->Receive(envelope.from, kControlTag, &control, sizeof control);
  while (mpi_->Test(request, envelope.bytes) == Mpi::Progress::kPending) std::this_thread::yield();
  if (std::string_view(control.release.data()) != wire::kRelease) {
    AbortJob(absl::StrCat("rank ", envelope.from, " is of release ", control.release.data(),
                          ", and rank ", topology().rank, " of ", wire::kRelease));
  }
  const absl::MutexLock lock(&mutex_);
  if (control.kind == ControlMessage::kReady) ++ready_;
  if (control.kind == ControlMessage::kChannel || control.kind == ControlMessage::kShutdown)
    channels_.push_back(control);
  if (control.kind == ControlMessage::kShutdown) is_stopping_ = true;
  return envelope.from;
}

// Silence is counted only while this process runs, so a job that is suspended as a whole survives.
void Cluster::RunHeartbeat() {
  const absl::Duration interval = std::min(absl::Seconds(1), timeout_ / 8);
  std::vector<absl::Duration> silences(topology().rank == 0 ? topology().ranks : 1);
  for (absl::Time last = absl::Now(); !is_stopping_; absl::SleepFor(kPollInterval)) {
    while (const std::optional<int> from = ReceiveControl()) silences[*from] = absl::ZeroDuration();
    if (is_stopping_ || absl::AbsDuration(absl::Now() - last) < interval) continue;
    last = absl::Now();
    Broadcast({ControlMessage::kHeartbeat});
    for (int other = 0; other < std::ssize(silences); ++other) {
      silences[other] += interval;
      if (other != topology().rank && silences[other] > timeout_) {
        AbortJob(
            absl::StrCat("rank ", other, " has been silent for ", absl::FormatDuration(timeout_)));
      }
    }
  }
}

void Cluster::AwaitOthers() const {
  const auto are_ready = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return ready_ == topology().ranks;
  };
  const absl::MutexLock lock(&mutex_, absl::Condition(&are_ready));
}

std::unique_ptr<Channel> Cluster::OpenChannel(int ranks) {
  int tag = 0;
  {
    const absl::MutexLock lock(&mutex_);
    if (next_tag_ > topology().last_tag - Channel::kTags) next_tag_ = kControlTag + 1;
    tag = std::exchange(next_tag_, next_tag_ + Channel::kTags);
  }
  Broadcast({ControlMessage::kChannel, tag, ranks});
  return std::make_unique<Channel>(*mpi_, tag, ranks);
}

void Cluster::ReportReady() { SendControl(0, {ControlMessage::kReady}); }

std::unique_ptr<Channel> Cluster::AwaitChannel() {
  const auto has_channel = [this]()
                               ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return !channels_.empty(); };
  const absl::MutexLock lock(&mutex_, absl::Condition(&has_channel));
  const ControlMessage control = channels_.front();
  channels_.pop_front();
  if (control.kind == ControlMessage::kShutdown) return nullptr;
  return std::make_unique<Channel>(*mpi_, control.tag, control.ranks);
}

}  // namespace spindrift::server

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

constexpr int kNoteTag = 0;
constexpr absl::Duration kTick = absl::Milliseconds(5);

[[noreturn]] void EndTheJob(const std::string& why) {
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

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Join(absl::Duration patience) {
  std::error_code error;
  const std::filesystem::path module =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path() /
      "lib/spindrift/libspindrift-mpi.so";
  if (!std::filesystem::exists(module, error)) {
    return absl::InvalidArgumentError(
        "this build has no MPI, so it cannot run as several ranks: there is no " + module.string());
  }
  // Open MPI's own plugins look for its symbols.
  void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* start = library == nullptr ? nullptr : dlsym(library, kStartMpiSymbol);
  if (start == nullptr)
    return absl::FailedPreconditionError(absl::StrCat("MPI cannot be loaded: ", dlerror()));
  std::unique_ptr<Mpi> mpi(reinterpret_cast<StartMpi>(start)());
  if (!mpi) return absl::FailedPreconditionError("this MPI was built without support for threads");
  if (mpi->place().ranks == 1) {
    return absl::FailedPreconditionError(
        "the launcher started several ranks, but MPI sees only this one; try srun --mpi=pmix, or "
        "the mpirun of the MPI that Spindrift was built with");
  }
  return std::unique_ptr<Cluster>(new Cluster(std::move(mpi), patience));
}

Cluster::Cluster(std::unique_ptr<Mpi> mpi, absl::Duration patience)
    : mpi_(std::move(mpi)), patience_(patience), thread_(&Cluster::KeepInTouch, this) {}

Cluster::~Cluster() {
  ends_ = true;
  thread_.join();
  if (place().rank == 0) TellAll({Note::kDismissed});
  // MPI would wait for ever for a rank that is lost now.
  alarm(10);
  const absl::MutexLock lock(&mutex_);
  for (const auto& [request, note] : sent_) {
    for (int bytes = 0; mpi_->Test(request, bytes) == Mpi::Progress::kPending;)
      absl::SleepFor(kTick);
  }
}

void Cluster::Tell(int to, Note note) {
  std::string_view(wire::kRelease).copy(note.release.data(), note.release.size() - 1);
  auto kept = std::make_unique<Note>(note);
  Mpi::Request* request = mpi_->Send(to, kNoteTag, kept.get(), sizeof note);
  const absl::MutexLock lock(&mutex_);
  std::erase_if(sent_, [&](const auto& earlier) {
    int bytes = 0;
    return mpi_->Test(earlier.first, bytes) != Mpi::Progress::kPending;
  });
  sent_.emplace_back(request, std::move(kept));
}

void Cluster::TellAll(const Note& note) {
  if (place().rank > 0) return Tell(0, note);
  for (int other = 1; other < (note.ranks > 0 ? note.ranks : place().ranks); ++other)
    Tell(other, note);
}

std::optional<int> Cluster::Listen() {
  Mpi::Envelope envelope;
  if (!mpi_->Probe(Mpi::kAnyRank, kNoteTag, envelope)) return std::nullopt;
  Note note;
  Mpi::Request* request = mpi_->Receive(envelope.from, kNoteTag, &note, sizeof note);
  while (mpi_->Test(request, envelope.bytes) == Mpi::Progress::kPending) std::this_thread::yield();
  if (std::string_view(note.release.data()) != wire::kRelease) {
    EndTheJob(absl::StrCat("rank ", envelope.from, " is of release ", note.release.data(),
                           ", and rank ", place().rank, " of ", wire::kRelease));
  }
  const absl::MutexLock lock(&mutex_);
  if (note.kind == Note::kReady) ++ready_;
  if (note.kind == Note::kChannel || note.kind == Note::kDismissed) channels_.push_back(note);
  if (note.kind == Note::kDismissed) ends_ = true;
  return envelope.from;
}

// Time counts only while this process runs, so a job that is suspended as a whole lives on.
void Cluster::KeepInTouch() {
  const absl::Duration interval = std::min(absl::Seconds(1), patience_ / 8);
  std::vector<absl::Duration> silences(place().rank == 0 ? place().ranks : 1);
  for (absl::Time last = absl::Now(); !ends_; absl::SleepFor(kTick)) {
    while (const std::optional<int> from = Listen()) silences[*from] = absl::ZeroDuration();
    if (ends_ || absl::AbsDuration(absl::Now() - last) < interval) continue;
    last = absl::Now();
    TellAll({Note::kAlive});
    for (int other = 0; other < std::ssize(silences); ++other) {
      silences[other] += interval;
      if (other != place().rank && silences[other] > patience_) {
        EndTheJob(
            absl::StrCat("rank ", other, " has been silent for ", absl::FormatDuration(patience_)));
      }
    }
  }
}

void Cluster::AwaitOthers() const {
  const auto are_ready = [this]()
                             ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return ready_ == place().ranks; };
  const absl::MutexLock lock(&mutex_, absl::Condition(&are_ready));
}

std::unique_ptr<Channel> Cluster::OpenChannel(int ranks) {
  int tag = 0;
  {
    const absl::MutexLock lock(&mutex_);
    if (next_tag_ > place().last_tag - Channel::kTags) next_tag_ = kNoteTag + 1;
    tag = std::exchange(next_tag_, next_tag_ + Channel::kTags);
  }
  TellAll({Note::kChannel, tag, ranks});
  return std::make_unique<Channel>(*mpi_, tag, ranks);
}

void Cluster::ReportReady() { Tell(0, {Note::kReady}); }

std::unique_ptr<Channel> Cluster::AwaitChannel() {
  const auto has_news = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return !channels_.empty(); };
  const absl::MutexLock lock(&mutex_, absl::Condition(&has_news));
  const Note note = channels_.front();
  channels_.pop_front();
  if (note.kind == Note::kDismissed) return nullptr;
  return std::make_unique<Channel>(*mpi_, note.tag, note.ranks);
}

}  // namespace spindrift::server

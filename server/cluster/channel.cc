#include "server/cluster/channel.h"

#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "gpu/device/interrupt.h"
#include "gpu/device/stopwatch.h"

namespace spindrift::server {
namespace {

// Most waits are shorter than a kernel, so they spin. A longer wait sleeps for a small fraction of
// its length so far.
template <class Condition>
void Await(const Condition& holds) {
  constexpr double kSpinSeconds = 2e-3, kMaxSleepSeconds = 5e-3;
  for (const Stopwatch stopwatch; !holds();) {
    if (const double seconds = stopwatch.Seconds(); seconds < kSpinSeconds) {
      std::this_thread::yield();
    } else {
      absl::SleepFor(absl::Seconds(std::min(seconds / 64, kMaxSleepSeconds)));
    }
  }
}

}  // namespace

bool Channel::CanAccess(const Device& device) const {
  return device.target() == Target::kCuda ? mpi_.topology().is_cuda_aware
                                          : device.target() != Target::kStrict;
}

bool Channel::Fits(size_t bytes) {
  if (bytes > INT32_MAX) {
    fault_ =
        absl::ResourceExhaustedError("a message between ranks is over 2 GiB; use more partitions");
  }
  return fault_.ok() && !outcome_;
}

void Channel::Send(int to, const void* memory, size_t bytes) {
  if (Fits(bytes)) sends_.push_back({mpi_.Send(to, tag_, memory, static_cast<int>(bytes))});
}

void Channel::Receive(int from, void* memory, size_t bytes) {
  if (Fits(bytes))
    receives_.push_back({mpi_.Receive(from, tag_, memory, static_cast<int>(bytes)), from});
}

void Channel::SendOwned(int to, int tag, std::string bytes) {
  Sending& sending = sends_.emplace_back(Sending{nullptr, std::make_unique<std::string>()});
  sending.message->swap(bytes);
  sending.request =
      mpi_.Send(to, tag, sending.message->data(), static_cast<int>(sending.message->size()));
}

void Channel::Post(int to, std::string message) {
  // A trailing byte keeps the message from being empty, which would mean that this rank has left.
  message.push_back(0);
  if (Fits(message.size())) SendOwned(to, tag_, std::move(message));
}

bool Channel::TestSends() {
  std::erase_if(sends_, [&](const Sending& sending) {
    int bytes = 0;
    return mpi_.Test(sending.request, bytes) != Mpi::Progress::kPending;
  });
  return sends_.empty();
}

bool Channel::TestReceives() {
  std::erase_if(receives_, [&](const Receiving& receiving) {
    int bytes = 0;
    const Mpi::Progress progress = mpi_.Test(receiving.request, bytes);
    if (progress == Mpi::Progress::kDone && bytes == 0)
      has_left_[receiving.from] = is_abandoned_ = true;
    return progress != Mpi::Progress::kPending;
  });
  return receives_.empty();
}

bool Channel::MustLeave() { return is_abandoned_ = is_abandoned_ || IsInterrupted(); }

bool Channel::HasFirstRankLeft() {
  Mpi::Envelope envelope;
  return outcome_ || mpi_.Probe(0, tag_ + 1, envelope);
}

absl::Status Channel::AwaitReceived() {
  if (Fits(0)) Await([&] { return TestReceives() || MustLeave(); });
  return Fits(0) && !is_abandoned_ ? absl::OkStatus() : Abandon();
}

absl::Status Channel::AwaitSent() {
  if (!Fits(0)) return Abandon();
  bool is_sent = false;
  Await([&] { return (is_sent = TestSends()) || MustLeave(); });
  return is_sent ? absl::OkStatus() : Abandon();
}

std::string Channel::ReceiveNext(int from, int tag) {
  Mpi::Envelope envelope;
  Await([&] { return mpi_.Probe(from, tag, envelope); });
  std::string bytes(envelope.bytes, 0);
  Mpi::Request* request = mpi_.Receive(from, tag, bytes.data(), envelope.bytes);
  Await([&] { return mpi_.Test(request, envelope.bytes) != Mpi::Progress::kPending; });
  return bytes;
}

absl::StatusOr<std::string> Channel::Take(int from) {
  if (!Fits(0)) return Abandon();
  Mpi::Envelope envelope;
  bool has_arrived = false;
  Await([&] { return (has_arrived = mpi_.Probe(from, tag_, envelope)) || MustLeave(); });
  if (!has_arrived) return Abandon();
  std::string message = ReceiveNext(from, tag_);
  if (message.empty()) {
    has_left_[from] = is_abandoned_ = true;
    return Abandon();
  }
  message.pop_back();
  return message;
}

absl::Status Channel::Abandon() {
  const absl::Status cause = Leave(fault_);
  return cause.ok() ? absl::AbortedError("another rank has left the session") : cause;
}

absl::Status Channel::Leave(const absl::Status& cause) {
  if (outcome_) return outcome_->ok() ? cause : *outcome_;
  outcome_ = cause;
  for (const Receiving& receiving : receives_) mpi_.Cancel(receiving.request);
  for (int other = 0; other < size(); ++other) {
    if (other != rank()) SendOwned(other, tag_, "");
    // The empty message may be queued behind others that a rank in a long kernel is not receiving,
    // so the first rank repeats it on the second tag.
    if (rank() == 0 && other > 0) SendOwned(other, tag_ + 1, "");
  }
  if (rank() > 0)
    SendOwned(0, tag_ + 1, static_cast<char>(cause.code()) + std::string(cause.message()));
  Await([&] { return TestReceives(); });
  // Receive from whichever rank has a message, because a rank that is blocked in a send may be the
  // one that another is waiting for.
  has_left_[rank()] = true;
  while (std::ranges::count(has_left_, false) > 0) {
    Mpi::Envelope envelope;
    Await([&] { return mpi_.Probe(Mpi::kAnyRank, tag_, envelope); });
    if (ReceiveNext(envelope.from, tag_).empty()) has_left_[envelope.from] = true;
  }
  if (rank() > 0) ReceiveNext(0, tag_ + 1);
  for (int other = 1; rank() == 0 && other < size(); ++other) {
    const std::string report = ReceiveNext(other, tag_ + 1);
    outcome_->Update({static_cast<absl::StatusCode>(report[0]),
                      absl::StrCat("on rank ", other, ", ", report.substr(1))});
  }
  Await([&] { return TestSends(); });
  return *outcome_;
}

}  // namespace spindrift::server

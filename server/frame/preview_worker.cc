#include "server/frame/preview_worker.h"

#include "gpu/device/stopwatch.h"
#include "proto/codec/preview_encoder.h"

namespace spindrift::server {
namespace {

constexpr size_t kKeptJobs = 4;
constexpr absl::Duration kIdle = absl::Seconds(30);

}  // namespace

std::shared_ptr<const PreviewWorker::Job> PreviewWorker::Request(
    const v1::FrameHeader& header, const v1::PreviewOptions& options,
    std::shared_ptr<const Snapshot> snapshot) {
  const std::string serialized_options = options.SerializeAsString();
  const auto serves = [&](const std::shared_ptr<Job>& job) {
    return job && job->header.frame() == header.frame() &&
           job->header.revision() == header.revision() &&
           job->options.SerializeAsString() == serialized_options;
  };
  const absl::MutexLock lock(&mutex_);
  for (const std::shared_ptr<Job>& job : recent_) {
    if (serves(job)) return job;
  }
  for (const std::weak_ptr<Job>& waiting : queue_) {
    if (std::shared_ptr<Job> job = waiting.lock(); serves(job)) return job;
  }
  auto job = std::make_shared<Job>();
  job->header = header;
  job->options = options;
  job->snapshot = std::move(snapshot);
  queue_.push_back(job);
  if (stopping_ || std::exchange(is_running_, true)) return job;
  if (thread_.joinable()) thread_.join();
  thread_ = std::thread(&PreviewWorker::Run, this);
  return job;
}

void PreviewWorker::Stop() {
  std::thread thread;
  {
    const absl::MutexLock lock(&mutex_);
    stopping_ = true;
    thread.swap(thread_);
  }
  if (thread.joinable()) thread.join();
}

void PreviewWorker::Run() {
  while (true) {
    std::shared_ptr<Job> job;
    {
      const absl::MutexLock lock(&mutex_);
      is_running_ = mutex_.AwaitWithTimeout(absl::Condition(this, &PreviewWorker::HasWork), kIdle);
      if (stopping_ || !is_running_) return recent_.clear();
      job = queue_.front().lock();
    }
    if (job) {
      const Stopwatch stopwatch;
      job->parts = Encode(*job);
      metrics_.CountPreview(stopwatch.Seconds());
      job->done = true;
    }
    {
      const absl::MutexLock lock(&mutex_);
      queue_.pop_front();
      if (job && job->parts.ok()) recent_.push_back(std::move(job));
      if (recent_.size() > kKeptJobs) recent_.pop_front();
    }
    log_->Notify();
  }
}

absl::StatusOr<std::vector<v1::PreviewPart>> PreviewWorker::Encode(Job& job) const {
  const auto is_read = [&](const std::string& column) {
    return wire::PreviewReads(job.options, column);
  };
  wire::Frame frame{job.header};
  v1::FramePart part;
  if (const std::shared_ptr<const Snapshot> snapshot = std::move(job.snapshot)) {
    for (int32_t chunk = 0; chunk < job.header.chunks(); ++chunk) {
      RETURN_IF_ERROR(snapshot->GetChunk(ChunkUse::kFrame, chunk, *part.mutable_chunk(), is_read));
      RETURN_IF_ERROR(frame.Append(part.chunk(), is_read));
    }
  } else {
    ASSIGN_OR_RETURN(wire::RecordReader file, log_->Open(job.header));
    for (int32_t chunk = 0; chunk < job.header.chunks(); ++chunk) {
      RETURN_IF_ERROR(file.Next(part).status());
      RETURN_IF_ERROR(frame.Append(part.chunk(), is_read));
    }
  }
  return wire::EncodePreview(frame, spacing_, job.options);
}

}  // namespace spindrift::server

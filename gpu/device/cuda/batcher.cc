#include "gpu/device/cuda/batcher.h"

#include <algorithm>
#include <cstring>

namespace spindrift {
namespace {

// A GPU starts nothing until its batch is submitted, and a long shape seldom comes again.
constexpr size_t kMinRound = 24;
constexpr size_t kMaxNodes = 384;

}  // namespace

int CudaBatcher::Add(std::shared_ptr<CudaStream> stream) {
  Submit();
  for (const Member& member : members_) {
    member.stream->OpenPeer(*stream);
    stream->OpenPeer(*member.stream);
  }
  members_.push_back({std::move(stream)});
  return static_cast<int>(members_.size()) - 1;
}

void CudaBatcher::Record(int member, const Launch& launch) {
  Append(members_[member], launch, /*is_message=*/false);
}

void CudaBatcher::RecordMessage(int member, const Launch& launch) {
  Append(members_[member], launch, /*is_message=*/has_peers());
}

void CudaBatcher::Append(Member& member, const Launch& launch, bool is_message) {
  const size_t bytes = sizeof(LaunchHead) + (launch.kernel.size() + 15) / 16 * 16;
  if (batch_.size() == kMaxNodes || member.arguments.size() + bytes > CudaStream::kTableBytes)
    Submit();
  const size_t offset = member.arguments.size();
  member.arguments.resize(offset + bytes);
  std::memcpy(&member.arguments[offset], &launch.head, sizeof(LaunchHead));
  std::ranges::copy(launch.kernel, &member.arguments[offset + sizeof(LaunchHead)]);

  const auto number = static_cast<int32_t>(batch_.size());
  BatchNode& node = batch_.emplace_back(
      BatchNode{member.stream.get(), launch.entry, launch.label, member.stream->table() + offset,
                (Max(launch.head.threads, 1) - 1) / kThreadsPerBlock + 1});
  for (const Member& other : members_) {
    if (is_message || &other == &member)
      node.after.insert(node.after.end(), other.frontier.begin(), other.frontier.end());
  }
  // CUDA refuses an edge twice.
  std::ranges::sort(node.after);
  node.after.erase(std::unique(node.after.begin(), node.after.end()), node.after.end());
  if (is_message) {
    has_messages_ = true;
    unawaited_.push_back(number);
  } else {
    member.frontier.assign(1, number);
  }
}

void CudaBatcher::AwaitMessages() {
  for (Member& member : members_)
    member.frontier.insert(member.frontier.end(), unawaited_.begin(), unawaited_.end());
  unawaited_.clear();
}

void CudaBatcher::Free(int member, void* memory) {
  members_[member].to_free.push_back(memory);
  if (batch_.empty()) Submit();
}

void CudaBatcher::EndRound() {
  if (batch_.size() >= kMinRound) Submit();
}

void CudaBatcher::Submit() {
  if (has_messages_) SubmitTogether();
  for (Member& member : members_) {
    if (!has_messages_ && !member.arguments.empty()) SubmitAlone(member);
    for (void* memory : member.to_free) CatchUp(member).Free(memory);
    member.to_free.clear();
    member.arguments.clear();
    member.frontier.clear();
  }
  batch_.clear();
  unawaited_.clear();
  has_messages_ = false;
}

void CudaBatcher::SubmitAlone(Member& member) {
  CudaStream& stream = CatchUp(member);
  own_batch_.clear();
  for (const BatchNode& node : batch_) {
    if (node.stream != &stream) continue;
    const auto number = static_cast<int32_t>(own_batch_.size());
    own_batch_.emplace_back(node).after.assign(number > 0 ? 1 : 0, number - 1);
  }
  SendArguments(member, stream);
  if (!stream.status().ok()) return;
  const bool is_timed = IsToBeTimed(own_batch_);
  cudaGraphExec_t graph = is_timed || own_batch_.size() == 1 ? nullptr : graphs_.Find(own_batch_);
  if (graph != nullptr) return LaunchGraph(graph, own_batch_, stream);
  for (const BatchNode& node : own_batch_) LaunchOne(node, is_timed);
}

void CudaBatcher::SubmitTogether() {
  CudaStream& lead = *members_[0].stream;
  Barrier();
  for (const Member& member : members_) lead.Fail(member.stream->status());
  for (Member& member : members_) SendArguments(member, lead);
  if (lead.status().ok()) {
    const bool is_timed = IsToBeTimed(batch_);
    if (cudaGraphExec_t graph = is_timed ? nullptr : graphs_.Find(batch_)) {
      LaunchGraph(graph, batch_, lead);
    } else {
      LaunchInTurn(is_timed);
    }
  }
  Barrier();
  for (const Member& member : members_) lead.Fail(member.stream->status());
  for (const Member& member : members_) member.stream->Fail(lead.status());
}

// Without a graph's edges, a barrier stands in for each that crosses from one GPU to another.
void CudaBatcher::LaunchInTurn(bool is_timed) {
  int32_t settled = 0;
  for (int32_t i = 0; i < std::ssize(batch_); ++i) {
    const BatchNode& node = batch_[i];
    if (std::ranges::any_of(node.after, [&](int32_t earlier) {
          return earlier >= settled && batch_[earlier].stream != node.stream;
        })) {
      Barrier();
      settled = i;
    }
    for (Member& member : members_) {
      if (member.stream.get() == node.stream) CatchUp(member);
    }
    // A kernel whose input was never written could fault, and that would end every session.
    if (std::ranges::any_of(members_,
                            [](const Member& each) { return !each.stream->status().ok(); }))
      return;
    LaunchOne(node, is_timed);
  }
}

void CudaBatcher::SendArguments(Member& member, CudaStream& carrier) {
  if (member.arguments.empty() || !carrier.status().ok()) return;
  std::byte* staged = member.stream->Stage(member.arguments.size());
  carrier.Fail(member.stream->status());
  if (!carrier.Select()) return;
  std::ranges::copy(member.arguments, staged);
  carrier.Check(cudaMemcpyAsync(member.stream->table(), staged, member.arguments.size(),
                                cudaMemcpyDefault, carrier.handle()),
                "an upload");
}

bool CudaBatcher::IsToBeTimed(std::span<const BatchNode> batch) {
  return TakeSample() || std::ranges::any_of(batch, [](const BatchNode& node) {
           return node.label != nullptr && !node.stream->HasTimed(node.label);
         });
}

void CudaBatcher::LaunchOne(const BatchNode& node, bool is_timed) {
  CudaStream& stream = *node.stream;
  const auto launch = [&] {
    std::byte* address = node.launch;
    int32_t* halt = stream.halt_flag();
    void* arguments[] = {static_cast<void*>(&address), static_cast<void*>(&halt)};
    return cudaLaunchKernel(node.entry, dim3(node.blocks), dim3(kThreadsPerBlock), arguments, 0,
                            stream.handle());
  };
  if (node.label != nullptr) return stream.Run(node.label, is_timed, launch);
  if (stream.Select()) stream.Check(launch(), "a copy");
}

void CudaBatcher::LaunchGraph(cudaGraphExec_t graph, std::span<const BatchNode> batch,
                              CudaStream& carrier) {
  if (carrier.Select()) carrier.Check(cudaGraphLaunch(graph, carrier.handle()), "a graph");
  for (const BatchNode& node : batch) {
    if (node.label != nullptr) node.stream->Count(node.label);
  }
}

void CudaBatcher::Barrier() {
  const std::span others = std::span(members_).subspan(1);
  for (Member& member : others) {
    if (member.is_ahead) member.stream->Mark();
  }
  for (Member& member : others) {
    if (std::exchange(member.is_ahead, false)) members_[0].stream->Follow(*member.stream);
    member.is_behind = true;
  }
  for (Member& member : members_) member.is_busy = true;
  is_lead_marked_ = false;
}

CudaStream& CudaBatcher::CatchUp(Member& member) {
  // The lead is marked before it goes on alone, so that the others need not wait for that too.
  const bool is_awaited = std::ranges::any_of(members_, &Member::is_behind);
  if (is_awaited && !std::exchange(is_lead_marked_, true)) members_[0].stream->Mark();
  if (std::exchange(member.is_behind, false)) member.stream->Follow(*members_[0].stream);
  member.is_ahead = member.is_busy = true;
  return *member.stream;
}

CudaStream& CudaBatcher::Open(int member) {
  Submit();
  return Touch(member);
}

CudaStream& CudaBatcher::Touch(int member) { return CatchUp(members_[member]); }

void CudaBatcher::Wait(int number) {
  Submit();
  Member& member = members_[number];
  if (!member.is_busy) return;
  // A GPU that went on would read what a halted one had left unwritten.
  CatchUp(member).Wait(/*may_halt=*/!has_peers());
  member.is_ahead = member.is_busy = false;
}

}  // namespace spindrift

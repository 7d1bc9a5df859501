// Collects the launches of one session's GPUs, and submits them in batches: one copy of their
// arguments, and one graph where the batch's shape has been seen before.
//
// A batch with no messages is submitted to each GPU's own stream. One with messages is a single
// graph over all the GPUs, whose edges order them; it goes on the first GPU's stream, the lead.
#pragma once

#include <memory>

#include "gpu/device/cuda/graph_cache.h"
#include "gpu/device/cuda/launch.h"

namespace spindrift {

class CudaBatcher {
 public:
  struct Launch {
    const char* label;
    const void* entry;
    LaunchHead head;
    std::span<const std::byte> kernel;
  };

  // Returns its number, by which the other calls know it.
  int Add(std::shared_ptr<CudaStream> stream);
  bool has_peers() const { return members_.size() > 1; }

  // After that GPU's earlier launches.
  void Record(int member, const Launch& launch);
  // After all GPUs' earlier launches, and beside their later ones until AwaitMessages.
  void RecordMessage(int member, const Launch& launch);
  // Every GPU's later launches follow the messages so far.
  void AwaitMessages();
  // Once the launches so far are done with it.
  void Free(int member, void* memory);

  // Submits, if the batch is long enough to be worth a graph of its own.
  void EndRound();
  void Submit();
  // Submits, and returns the stream for work that no batch can hold.
  CudaStream& Open(int member);
  // For an allocation, which need not follow what has been recorded.
  CudaStream& Touch(int member);
  // Submits every GPU's launches, and waits for one's.
  void Wait(int member);
  // Whether to time the next batch, sort or scan.
  bool TakeSample() { return ++submissions_ % kSampleEvery == 0; }

 private:
  // A prime, so that the samples go round the batches of a step.
  static constexpr int64_t kSampleEvery = 127;

  struct Member {
    std::shared_ptr<CudaStream> stream;
    // What its table will hold.
    std::vector<std::byte> arguments;
    // The nodes that its next launch must follow.
    std::vector<int32_t> frontier;
    std::vector<void*> to_free;
    // Its stream has work that the lead has not waited for, or the lead has some that it has not.
    bool is_ahead = true, is_behind = false;
    // Something has been queued since the host last waited for it.
    bool is_busy = true;
  };

  void Append(Member& member, const Launch& launch, bool is_message);
  void SubmitAlone(Member& member);
  void SubmitTogether();
  void LaunchInTurn(bool is_timed);
  void SendArguments(Member& member, CudaStream& carrier);
  bool IsToBeTimed(std::span<const BatchNode> batch);
  static void LaunchOne(const BatchNode& node, bool is_timed);
  static void LaunchGraph(cudaGraphExec_t graph, std::span<const BatchNode> batch,
                          CudaStream& carrier);
  // All later work on any of the streams follows all earlier work on any.
  void Barrier();
  CudaStream& CatchUp(Member& member);

  std::vector<Member> members_;
  GraphCache graphs_;
  std::vector<BatchNode> batch_, own_batch_;
  bool has_messages_ = false;
  // The batch's messages since the last AwaitMessages.
  std::vector<int32_t> unawaited_;
  bool is_lead_marked_ = false;
  int64_t submissions_ = 0;
};

}  // namespace spindrift

// The only file that uses MPI directly.
#include <mpi.h>

#include <mutex>

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "server/cluster/mpi.h"

namespace spindrift::server {

struct Mpi::Request {
  MPI_Request handle = MPI_REQUEST_NULL;
};

namespace {

// Requests are finished by Test, which the analyser cannot follow.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
class RealMpi final : public Mpi {
 public:
  RealMpi() {
    MPI_Comm_rank(MPI_COMM_WORLD, &topology_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &topology_.ranks);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &topology_.local_rank);
    MPI_Comm_size(machine, &topology_.local_ranks);
    MPI_Comm_free(&machine);
    const int* last_tag = nullptr;
    int is_known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&last_tag), &is_known);
    if (is_known != 0) topology_.last_tag = *last_tag;
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
    topology_.is_cuda_aware = MPIX_Query_cuda_support() != 0;
#endif
  }
  ~RealMpi() override { MPI_Finalize(); }

  const Topology& topology() const override { return topology_; }

  Request* Send(int to, int tag, const void* memory, int bytes) override {
    auto* request = new Request;
    const std::scoped_lock lock(mutex_);
    MPI_Isend(memory, bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request->handle);
    return request;
  }

  Request* Receive(int from, int tag, void* memory, int bytes) override {
    auto* request = new Request;
    const std::scoped_lock lock(mutex_);
    MPI_Irecv(memory, bytes, MPI_BYTE, from, tag, MPI_COMM_WORLD, &request->handle);
    return request;
  }

  bool Probe(int from, int tag, Envelope& envelope) override {
    const std::scoped_lock lock(mutex_);
    int has_arrived = 0;
    MPI_Status status = {};
    MPI_Iprobe(from == kAnyRank ? MPI_ANY_SOURCE : from, tag, MPI_COMM_WORLD, &has_arrived,
               &status);
    if (has_arrived == 0) return false;
    envelope.from = status.MPI_SOURCE;
    MPI_Get_count(&status, MPI_BYTE, &envelope.bytes);
    return true;
  }

  Progress Test(Request* request, int& bytes) override {
    const std::scoped_lock lock(mutex_);
    int is_done = 0;
    MPI_Status status = {};
    MPI_Test(&request->handle, &is_done, &status);
    if (is_done == 0) return Progress::kPending;
    delete request;
    int is_cancelled = 0;
    MPI_Test_cancelled(&status, &is_cancelled);
    if (is_cancelled != 0) return Progress::kCancelled;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    return Progress::kDone;
  }

  void Cancel(Request* request) override {
    const std::scoped_lock lock(mutex_);
    MPI_Cancel(&request->handle);
  }

 private:
  Topology topology_;
  // MPI_THREAD_SERIALIZED, one call at a time, is the most that every MPI supports.
  std::mutex mutex_;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace

extern "C" Mpi* SpindriftStartMpi() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  return level >= MPI_THREAD_SERIALIZED ? new RealMpi : nullptr;
}

}  // namespace spindrift::server

// The part of MPI that the server needs. It is implemented by a module that is loaded only under a
// launcher, so the server runs on machines without MPI, and a site can build the module against its
// own MPI.
//
// Thread-safe, and no call waits for another rank. An error in MPI ends the job.
#pragma once

#include <cstdint>

namespace spindrift::server {

class Mpi {
 public:
  struct Topology {
    int rank = 0, ranks = 1;
    // The index and the number of the ranks on this machine.
    int local_rank = 0, local_ranks = 1;
    int last_tag = 32767;
    bool is_cuda_aware = false;
  };
  struct Request;
  struct Envelope {
    int from = 0;
    int bytes = 0;
  };
  enum class Progress { kPending, kDone, kCancelled };
  static constexpr int kAnyRank = -1;

  // Waits until every rank is destroying its Mpi.
  virtual ~Mpi() = default;

  virtual const Topology& topology() const = 0;
  virtual Request* Send(int to, int tag, const void* memory, int bytes) = 0;
  virtual Request* Receive(int from, int tag, void* memory, int bytes) = 0;
  // Whether a message has arrived that no Receive has claimed.
  virtual bool Probe(int from, int tag, Envelope& envelope) = 0;
  // Frees the request unless it is still pending. `bytes` is set for a receive that is done.
  virtual Progress Test(Request* request, int& bytes) = 0;
  // Cancels a receive. The request must still be finished with Test.
  virtual void Cancel(Request* request) = 0;
};

// The module's entry point. It waits for every rank, and returns null if MPI has no support for
// threads.
using StartMpi = Mpi* (*)();
inline constexpr const char* kStartMpiSymbol = "SpindriftStartMpi";

}  // namespace spindrift::server

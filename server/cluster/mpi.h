// The little that the server needs of MPI. It is behind a module that is loaded only under a
// launcher, so the server runs where there is no MPI, and a site can build the module for its own.
//
// Thread-safe, and no call waits for another rank. A fault in MPI ends the job.
#pragma once

#include <cstdint>

namespace spindrift::server {

class Mpi {
 public:
  struct Place {
    int rank = 0, ranks = 1;
    // Among those on this machine.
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

  // Waits for every rank to get this far.
  virtual ~Mpi() = default;

  virtual const Place& place() const = 0;
  virtual Request* Send(int to, int tag, const void* memory, int bytes) = 0;
  virtual Request* Receive(int from, int tag, void* memory, int bytes) = 0;
  // Whether a message has come that no Receive has claimed.
  virtual bool Probe(int from, int tag, Envelope& envelope) = 0;
  // Unless it is pending, the request is gone. `bytes` is set for a receive that is done.
  virtual Progress Test(Request* request, int& bytes) = 0;
  // For a receive, which must still be tested.
  virtual void Cancel(Request* request) = 0;
};

// What the module exports. It waits for every rank, and returns null where MPI cannot serve
// threads.
using StartMpi = Mpi* (*)();
inline constexpr const char* kStartMpiSymbol = "SpindriftStartMpi";

}  // namespace spindrift::server

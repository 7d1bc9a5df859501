// The state of a session, as four small machines that hear the same events.
//
//   Stepper   what the stepping thread is doing, if there is one
//   Writer    what the writing thread is doing
//   Eviction  whether the session has been asked to leave memory, and why
//   Shutdown  how far the session is on its way to a permanent stop
//
// They are separate because they vary independently: the writer stores one frame while the stepper
// computes the next, and a request to park or stop can arrive at any point of either. Every
// transition is a row of the tables in session_state.cc. A machine with no row for an event keeps
// its state.
//
// What a client sees (RUNNING, PAUSED, QUEUED, FINISHED, FAILED) is not stored. Session::Describe
// derives it from the frame counters, the failure and these machines.
//
// Not thread-safe. The session's mutex guards it, and threads wait on conditions over it.
#pragma once

namespace spindrift::server {

enum class SessionEvent {
  // The scheduler has granted the memory, and the threads are started.
  kThreadsStart,
  // The stepper has woken, and either takes up a frame or finds none and frees its devices.
  kFrameStarts,
  kNoFrameToStep,
  // The stepper has finished, abandoned or failed its frame.
  kFrameEnds,
  // No kernel has started within the watchdog's timeout.
  kWatchdogFires,
  // The stepper has saved the session, and is committed to leaving memory.
  kParks,
  kThreadsEnd,

  kWriteStarts,
  // A rewind or a failure has invalidated every frame that is not yet in the log.
  kWriteOutdated,
  kWriteEnds,

  kParkRequested,
  kRequeueRequested,

  kDrain,
  kStop,
  kErase,
};

class SessionState {
 public:
  enum class Stepper {
    // There are no threads. The session is parked or queued.
    kAbsent,
    // It waits for work, and has not stepped since it started or last freed its devices.
    kIdle,
    kStepping,
    // It is still inside a frame that the watchdog has failed, and may never return.
    kStalled,
    // It waits for work, and keeps the simulation on its devices.
    kBetweenFrames,
    // It waits for the writer to end, and then ends too.
    kExiting,
  };

  enum class Writer {
    kIdle,
    kWriting,
    // It is writing a frame that must not be published.
    kOutdated,
  };

  enum class Eviction {
    kNone,
    // The session is idle. The request lapses if there is a frame to step when the stepper wakes.
    kPark,
    // The session needs more memory or other devices, so it leaves even though it has work.
    kRequeue,
  };

  enum class Shutdown {
    kOpen,
    // No further frame starts, and the one in progress has a deadline.
    kDraining,
    kStopping,
    // As kStopping, and nothing more is saved because the files are being removed.
    kErasing,
  };

  void On(SessionEvent event);

  bool has_threads() const { return stepper_ != Stepper::kAbsent; }
  bool is_stepping() const { return stepper_ == Stepper::kStepping || is_stalled(); }
  bool is_stalled() const { return stepper_ == Stepper::kStalled; }
  bool holds_devices() const { return is_stepping() || stepper_ == Stepper::kBetweenFrames; }
  bool is_exiting() const { return stepper_ == Stepper::kExiting; }

  Writer writer() const { return writer_; }

  bool must_requeue() const { return eviction_ == Eviction::kRequeue; }
  bool must_park() const { return eviction_ != Eviction::kNone || shutdown_ != Shutdown::kOpen; }

  bool is_draining() const { return shutdown_ == Shutdown::kDraining; }
  bool is_stopping() const { return shutdown_ == Shutdown::kStopping || is_erased(); }
  bool is_erased() const { return shutdown_ == Shutdown::kErasing; }

 private:
  Stepper stepper_ = Stepper::kAbsent;
  Writer writer_ = Writer::kIdle;
  Eviction eviction_ = Eviction::kNone;
  Shutdown shutdown_ = Shutdown::kOpen;
};

}  // namespace spindrift::server

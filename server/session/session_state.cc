#include "server/session/session_state.h"

#include <cstddef>

namespace spindrift::server {
namespace {

using Event = SessionEvent;
using Stepper = SessionState::Stepper;
using Writer = SessionState::Writer;
using Eviction = SessionState::Eviction;
using Shutdown = SessionState::Shutdown;

template <class State>
struct Transition {
  State from;
  Event event;
  State to;
};

constexpr Transition<Stepper> kStepperTransitions[] = {
    {Stepper::kAbsent, Event::kThreadsStart, Stepper::kIdle},
    {Stepper::kIdle, Event::kFrameStarts, Stepper::kStepping},
    {Stepper::kIdle, Event::kParks, Stepper::kExiting},
    {Stepper::kStepping, Event::kFrameEnds, Stepper::kBetweenFrames},
    {Stepper::kStepping, Event::kWatchdogFires, Stepper::kStalled},
    {Stepper::kStalled, Event::kFrameEnds, Stepper::kBetweenFrames},
    {Stepper::kBetweenFrames, Event::kFrameStarts, Stepper::kStepping},
    {Stepper::kBetweenFrames, Event::kNoFrameToStep, Stepper::kIdle},
    {Stepper::kExiting, Event::kThreadsEnd, Stepper::kAbsent},
};

constexpr Transition<Writer> kWriterTransitions[] = {
    {Writer::kIdle, Event::kWriteStarts, Writer::kWriting},
    {Writer::kWriting, Event::kWriteEnds, Writer::kIdle},
    {Writer::kWriting, Event::kWriteOutdated, Writer::kOutdated},
    {Writer::kOutdated, Event::kWriteEnds, Writer::kIdle},
};

constexpr Transition<Eviction> kEvictionTransitions[] = {
    {Eviction::kNone, Event::kParkRequested, Eviction::kPark},
    {Eviction::kNone, Event::kRequeueRequested, Eviction::kRequeue},
    {Eviction::kPark, Event::kRequeueRequested, Eviction::kRequeue},
    {Eviction::kPark, Event::kFrameStarts, Eviction::kNone},
    // The stepper has read the request by now, and acts on it.
    {Eviction::kPark, Event::kNoFrameToStep, Eviction::kNone},
    {Eviction::kRequeue, Event::kThreadsEnd, Eviction::kNone},
};

constexpr Transition<Shutdown> kShutdownTransitions[] = {
    {Shutdown::kOpen, Event::kDrain, Shutdown::kDraining},
    {Shutdown::kOpen, Event::kStop, Shutdown::kStopping},
    {Shutdown::kOpen, Event::kErase, Shutdown::kErasing},
    {Shutdown::kDraining, Event::kStop, Shutdown::kStopping},
    {Shutdown::kDraining, Event::kErase, Shutdown::kErasing},
    {Shutdown::kStopping, Event::kErase, Shutdown::kErasing},
};

template <class State, size_t kCount>
State NextState(const Transition<State> (&transitions)[kCount], State state, Event event) {
  for (const Transition<State>& transition : transitions) {
    if (transition.from == state && transition.event == event) return transition.to;
  }
  return state;
}

}  // namespace

void SessionState::On(SessionEvent event) {
  stepper_ = NextState(kStepperTransitions, stepper_, event);
  writer_ = NextState(kWriterTransitions, writer_, event);
  eviction_ = NextState(kEvictionTransitions, eviction_, event);
  shutdown_ = NextState(kShutdownTransitions, shutdown_, event);
}

}  // namespace spindrift::server

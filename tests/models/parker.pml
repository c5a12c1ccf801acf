/* How a thread waits in a blocking_ call: runtime's parker.cpp.
 *
 * It makes two calls, which a server may end and an interrupt may cancel. A call that was served
 * sees its result, one that was withdrawn has none, and neither returns while the server still
 * uses it. */

#define THREADS 3
#define RESULT 0
#define CELLS 1

#include "memory.inc"

#define WOKEN 1
#define INTERRUPTED 2
#define ASLEEP 4

/* It changes only by read-modify-write, so it is never in a buffer. */
byte state;
/* True while the kernel has the thread on the futex's queue. */
bool parked;

/* The list that the call waits in. Each section under its lock is one step. */
bool listed;
/* The number of the call that the server has taken, and of the one that exists. */
byte served, present;

inline signal(flag) {
  d_step {
#ifndef WITHOUT_RELEASE_BY_WAKER
    drain(me);
#endif
    before = state;
    state = state | flag
  };
  if :: before & ASLEEP -> parked = false :: else fi
}

/* It may return for no reason, but nothing may count on that. */
inline futex_wait() {
#ifdef WITHOUT_COMPARISON_BY_KERNEL
  parked = true;
#else
  parked = state == seen;
#endif
  if :: parked = false :: skip -> !parked fi
}

/* One look stands for the spin. */
inline sleep_until(flags) {
  seen = state;
  if
  :: seen & flags
  :: else ->
    state = state | ASLEEP;
    do
    :: seen = state; if :: seen & flags -> break :: else -> futex_wait() fi
    od;
    state = state & (WOKEN | INTERRUPTED)
  fi
}

proctype blocked_thread(byte me) {
  byte calls, seen;
  do
  :: calls == 2 || state & INTERRUPTED -> break
  :: else ->
    d_step { calls++; present = calls; listed = true };
    sleep_until((WOKEN | INTERRUPTED));
    if
    :: !(seen & WOKEN) ->
      if
      :: d_step { listed -> listed = false; assert(served != calls) }; goto returned
      :: !listed
      fi;
#ifndef WITHOUT_WAIT_FOR_SERVER
      sleep_until(WOKEN)
#endif
    :: else
    fi;
    state = state & (INTERRUPTED | ASLEEP);
    assert(LOAD(RESULT) == calls);
returned:
    present = 0
  od
}

/* It wakes the call only after it has released the list's lock. */
proctype server(byte me; byte turns) {
  byte before;
end:
  do
  :: d_step {
       listed && turns > 0 ->
       listed = false; turns--; served = present; store_relaxed(RESULT, served)
     };
    assert(present == served);
    signal(WOKEN)
  od
}

proctype canceller(byte me) {
  byte before;
  signal(INTERRUPTED)
}

/* Either the server or the interrupt must be enough alone. */
init {
  atomic {
    run blocked_thread(0);
    if
    :: run server(1, 2)
    :: run server(1, 2); run canceller(2)
    :: run server(1, 1); run canceller(2)
    :: run canceller(2)
    fi
  }
}

/* How a thread waits in a blocking_ call: runtime's parker.cpp.
 *
 * It makes two calls, which a server may end and an interrupt may cancel. A call that was served
 * succeeds, one that was withdrawn fails, and neither returns while the server still uses it.
 * All of this is under locks, so there are no store buffers. */

/* The parker. */
bool mutex;
bool woken;
bool interrupted;
/* True while the thread is inside the condition variable's wait. */
bool parked;

/* The list that the call waits in. Each section under its lock is one step. */
bool listed;
bool served;
bool call_exists;

inline lock() { d_step { !mutex -> mutex = true } }
inline unlock() { mutex = false }
inline notify() { parked = false }

inline wait_until(condition) {
  do
  :: condition -> break
  :: else -> d_step { parked = true; unlock() }; !parked; lock()
  od
}

active proctype blocked_thread() {
  byte calls;
  do
  :: calls == 2 || interrupted -> break
  :: else ->
    d_step { calls++; call_exists = true; listed = true; served = false };
    lock();
    wait_until(woken || interrupted);
    if
    :: !woken ->
      unlock();
      if
      :: d_step { listed -> listed = false; assert(!served) }; goto returned
      :: !listed
      fi;
      lock();
#ifndef WITHOUT_WAIT_FOR_SERVER
      wait_until(woken)
#endif
    :: else
    fi;
    woken = false;
    unlock();
    assert(served);
returned:
    call_exists = false
  od
}

/* It wakes the call only after it has released the list's lock, and it may stop serving. */
active proctype server() {
end:
  do
  :: d_step { listed -> listed = false; served = true };
    lock();
    d_step { assert(call_exists && served); woken = true };
    notify();
    unlock()
  :: break
  od
}

active proctype canceller() {
#ifdef WITHOUT_MUTEX_FOR_INTERRUPT
  interrupted = true; notify()
#else
  lock(); interrupted = true; notify(); unlock()
#endif
}

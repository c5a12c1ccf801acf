/* How the threads behind `blocking` sleep and are woken: runtime's thread_pool.cpp.
 *
 * A loop submits five calls to a pool of two threads, and may withdraw the last. The first and the
 * third each block until the next has run, which takes a second thread. Every call is run or
 * withdrawn, and every thread ends. A section under the pool's lock is one step; lock.pml checks
 * that lock. */

#define CALLS 5
#define MOST_THREADS 2
#define NOBODY 255

mtype = { vacant, idle, in_use };
mtype place[MOST_THREADS] = vacant;
bool woken[MOST_THREADS];

chan queue = [CALLS] of { byte };
byte submitted, taken, overdue, threads, running;
byte watcher = NOBODY;
bool spinning, stopping;

bool ran[CALLS];
byte sent_back;

/* The comment at the top of thread_pool.hpp. */
#define INVARIANT \
  (len(queue) == 0 || watcher != NOBODY || spinning || (threads == MOST_THREADS && running > 0))

/* Sets `to_wake` as the function's result. Any idle thread may be the one that has idled least. */
inline appoint_watcher() {
  if
  :: place[0] == idle -> watcher = 0; place[0] = in_use; to_wake = 0
  :: place[1] == idle -> watcher = 1; place[1] = in_use; to_wake = 1
  :: else ->
    if
    :: threads < MOST_THREADS ->
      watcher = (place[0] == vacant -> 0 : 1);
      place[watcher] = in_use;
      threads++
    :: else
    fi
  fi
}

inline wake_afterwards() {
  atomic { if :: to_wake != NOBODY -> woken[to_wake] = true; to_wake = NOBODY :: else fi }
}

inline take_or_idle() {
  if
  :: len(queue) == 0 -> place[me] = idle; work = NOBODY
  :: else ->
    queue?work;
    taken++;
    running++;
#ifndef WITHOUT_NEXT_WATCHER
    if :: len(queue) > 0 && watcher == NOBODY -> appoint_watcher() :: else fi
#endif
  fi
}

inline watch_queue() {
  before_sleep = NOBODY;
  do
  :: atomic {
       seen = submitted;
       if :: before_sleep != NOBODY -> overdue = before_sleep :: else fi;
       if
       :: len(queue) > 0 && (taken < overdue || (running == 0 && !spinning)) ||
          len(queue) == 0 && (before_sleep == seen || stopping) ->
         watcher = NOBODY;
         take_or_idle();
         break
       :: else ->
         /* So it cannot sleep for ever. */
         assert(before_sleep != seen)
       fi
     };
    atomic { before_sleep = (woken[me] -> NOBODY : seen); woken[me] = false }
  od;
  wake_afterwards()
}

inline finish_and_take_next() {
  atomic {
    running--;
    spins = len(queue) == 0 && !spinning;
    if :: spins -> spinning = true :: else -> take_or_idle() fi
  };
  wake_afterwards();
  sent_back++;
  if
  :: spins ->
    /* The spin ends after any time, whether a call has come or not. */
    atomic { spinning = false; take_or_idle() };
    wake_afterwards()
  :: else
  fi
}

/* The idle time may run out, but nothing may count on that. */
inline wait_while_idle() {
  idled_too_long = false;
  do
  :: atomic {
       if
       :: watcher == me -> break
       :: watcher != me && (stopping || idled_too_long) ->
         place[me] = vacant;
         threads--;
         goto end
       :: else
       fi
     };
    if :: skip :: skip -> woken[me] fi;
    atomic { idled_too_long = !woken[me]; woken[me] = false }
  od
}

/* The threads that have one place, one after another. */
active [MOST_THREADS] proctype worker() {
  byte me = _pid;
  byte work, seen, before_sleep;
  byte to_wake = NOBODY;
  bool spins, idled_too_long;
end:
  place[me] != vacant;
  do
  :: watch_queue();
    do
    :: work == NOBODY -> break
    :: else ->
      atomic {
        (work != 0 || ran[1]) && (work != 2 || ran[3]) -> assert(!ran[work]); ran[work] = true
      };
      finish_and_take_next()
    od;
    wait_while_idle()
  od
}

active proctype loop() {
  byte to_wake = NOBODY;
  do
  :: submitted == CALLS -> break
  :: else ->
    atomic {
      if
      :: !spinning && watcher == NOBODY -> appoint_watcher()
      :: !spinning && watcher != NOBODY && running == 0 && len(queue) == 0 -> to_wake = watcher
      :: else
      fi;
      queue!submitted;
      submitted++
    };
#ifdef WITHOUT_WAKE
    to_wake = NOBODY;
#endif
    wake_afterwards()
  od;
  if
  :: atomic { queue??eval(CALLS - 1) -> taken++; sent_back++ }
  :: skip
  fi;

  /* The destructor. */
  sent_back == CALLS;
  stopping = true;
  woken[0] = true;
  woken[1] = true;
  threads == 0
}

active proctype monitor() {
end:
  atomic { !INVARIANT -> assert(false) }
}

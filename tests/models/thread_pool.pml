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
bool nudged[MOST_THREADS];

chan queue = [CALLS] of { byte };
byte submitted, taken, overdue, threads, running;
byte scout = NOBODY;
bool spinning, stopping;

bool ran[CALLS];
byte sent_back;

/* The comment at the top of thread_pool.hpp. */
#define INVARIANT \
  (len(queue) == 0 || scout != NOBODY || spinning || (threads == MOST_THREADS && running > 0))

/* Sets `to_nudge` as the function's result. Any idle thread may be the one that has idled least. */
inline appoint_scout() {
  if
  :: place[0] == idle -> scout = 0; place[0] = in_use; to_nudge = 0
  :: place[1] == idle -> scout = 1; place[1] = in_use; to_nudge = 1
  :: else ->
    if
    :: threads < MOST_THREADS ->
      scout = (place[0] == vacant -> 0 : 1);
      place[scout] = in_use;
      threads++
    :: else
    fi
  fi
}

inline nudge_afterwards() {
  atomic { if :: to_nudge != NOBODY -> nudged[to_nudge] = true; to_nudge = NOBODY :: else fi }
}

inline take_or_idle() {
  if
  :: len(queue) == 0 -> place[me] = idle; work = NOBODY
  :: else ->
    queue?work;
    taken++;
    running++;
#ifndef WITHOUT_NEXT_SCOUT
    if :: len(queue) > 0 && scout == NOBODY -> appoint_scout() :: else fi
#endif
  fi
}

inline be_scout() {
  before_nap = NOBODY;
  do
  :: atomic {
       seen = submitted;
       if :: before_nap != NOBODY -> overdue = before_nap :: else fi;
       if
       :: len(queue) > 0 && (taken < overdue || (running == 0 && !spinning)) ||
          len(queue) == 0 && (before_nap == seen || stopping) ->
         scout = NOBODY;
         take_or_idle();
         break
       :: else ->
         /* So it cannot nap for ever. */
         assert(before_nap != seen)
       fi
     };
    atomic { before_nap = (nudged[me] -> NOBODY : seen); nudged[me] = false }
  od;
  nudge_afterwards()
}

inline finish_and_take_next() {
  atomic {
    running--;
    spins = len(queue) == 0 && !spinning;
    if :: spins -> spinning = true :: else -> take_or_idle() fi
  };
  nudge_afterwards();
  sent_back++;
  if
  :: spins ->
    /* The spin ends after any time, whether a call has come or not. */
    atomic { spinning = false; take_or_idle() };
    nudge_afterwards()
  :: else
  fi
}

/* The idle time may run out, but nothing may count on that. */
inline rest() {
  idled_too_long = false;
  do
  :: atomic {
       if
       :: scout == me -> break
       :: scout != me && (stopping || idled_too_long) ->
         place[me] = vacant;
         threads--;
         goto end
       :: else
       fi
     };
    if :: skip :: skip -> nudged[me] fi;
    atomic { idled_too_long = !nudged[me]; nudged[me] = false }
  od
}

/* The threads that have one place, one after another. */
active [MOST_THREADS] proctype worker() {
  byte me = _pid;
  byte work, seen, before_nap;
  byte to_nudge = NOBODY;
  bool spins, idled_too_long;
end:
  place[me] != vacant;
  do
  :: be_scout();
    do
    :: work == NOBODY -> break
    :: else ->
      atomic {
        (work != 0 || ran[1]) && (work != 2 || ran[3]) -> assert(!ran[work]); ran[work] = true
      };
      finish_and_take_next()
    od;
    rest()
  od
}

active proctype loop() {
  byte to_nudge = NOBODY;
  do
  :: submitted == CALLS -> break
  :: else ->
    atomic {
      if
      :: !spinning && scout == NOBODY -> appoint_scout()
      :: !spinning && scout != NOBODY && running == 0 && len(queue) == 0 -> to_nudge = scout
      :: else
      fi;
      queue!submitted;
      submitted++
    };
#ifdef WITHOUT_NUDGE
    to_nudge = NOBODY;
#endif
    nudge_afterwards()
  od;
  if
  :: atomic { queue??eval(CALLS - 1) -> taken++; sent_back++ }
  :: skip
  fi;

  /* The destructor. */
  sent_back == CALLS;
  stopping = true;
  nudged[0] = true;
  nudged[1] = true;
  threads == 0
}

active proctype monitor() {
end:
  atomic { !INVARIANT -> assert(false) }
}

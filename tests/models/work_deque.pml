/* The deque of unstarted tasks: runtime's work_deque.hpp, with the sleeper's count of
 * unstarted_queue.cpp and scheduler.cpp. TAKEN is its SpinLock.
 *
 * The owner pushes, pops and calms down in any order, and then gets stuck in a long task. Another
 * loop steals, and sleeps when it finds nothing. No item is taken twice or before it is written,
 * none is left behind by a pop that says "empty", and the thief never sleeps on while one waits.
 *
 * Thieves take the lock in turn, so one stands for them all. Making room is not modelled: it
 * happens under the lock. */

#define THREADS 2
#define OWNER 0
#define THIEF 1

#define HEAD 0
#define TAIL 1
#define CONTENDED 2
#define TAKEN 3
#define SLEEPERS 4
#define FIRST_SLOT 5
#define SECOND_SLOT 6
#define CELLS 7

#include "memory.inc"

/* Indices start at 1, since a pop goes one below the head and a cell holds no negative number. */
#define ITEMS 2

/* What is really so, whatever the buffers hold. */
byte pushed;
byte taken;
bool is_taken[ITEMS + 1];
bool woken;

inline take(index) {
  d_step {
    item = (index == 1 -> LOAD(FIRST_SLOT) : LOAD(SECOND_SLOT));
    assert(item != 0 && !is_taken[item]);
    is_taken[item] = true;
    taken++;
    item = 0
  }
}

inline publish_tail(new_tail) {
#ifdef WITHOUT_RELEASE_OF_TAIL
  store_relaxed(TAIL, new_tail);
#else
  store_release(TAIL, new_tail);
#endif
  used_barrier = LOAD(CONTENDED);
#ifndef WITHOUT_BARRIER_BY_OWNER
  if :: used_barrier -> fence(me) :: else fi
#endif
}

inline push() {
  d_step { at = LOAD(TAIL); pushed++ };
  if
  :: at == 1 -> store_relaxed(FIRST_SLOT, pushed)
  :: else -> store_relaxed(SECOND_SLOT, pushed)
  fi;
  publish_tail(at + 1);
  if :: used_barrier && LOAD(SLEEPERS) > 0 -> woken = true :: else fi
}

inline pop() {
  at = LOAD(TAIL) - 1;
  publish_tail(at);
  if
  :: LOAD(HEAD) <= at -> take(at)
  :: else ->
#ifdef WITHOUT_SECOND_LOOK
    store_release(TAIL, at + 1);
    take_spin_lock(TAKEN);
    assert(taken == pushed);
#else
    take_spin_lock(TAKEN);
    if
    :: LOAD(HEAD) <= at -> take(at)
    :: else -> assert(taken == pushed); store_release(TAIL, at + 1)
    fi;
#endif
    store_release(TAKEN, false)
  fi
}

/* Leaving out `visited_` only lets this happen more often. */
inline calm_down() {
  take_spin_lock(TAKEN);
#ifdef WITHOUT_LOOK_AT_SLEEPERS
  store_relaxed(CONTENDED, false);
#else
  if :: LOAD(SLEEPERS) == 0 -> store_relaxed(CONTENDED, false) :: else fi;
#endif
  store_release(TAKEN, false)
}

inline steal() {
  take_spin_lock(TAKEN);
  if
  :: !LOAD(CONTENDED) ->
    d_step { drain(me); memory[CONTENDED] = true };
#ifndef WITHOUT_MEMBARRIER
    fence(OWNER)
#endif
  :: else
  fi;
  d_step { drain(me); at = memory[HEAD]; memory[HEAD] = at + 1 };
  found = at < LOAD(TAIL);
  if :: found -> take(at) :: else -> store_release(HEAD, at) fi;
  at = 0;
  store_release(TAKEN, false)
}

proctype owner(byte me) {
  byte at, item, pops, calms;
  bool used_barrier;
  do
  :: pushed < ITEMS -> push(); d_step { at = 0; used_barrier = false }
  :: pops < 2 -> pops++; pop(); d_step { at = 0; used_barrier = false }
  :: calms < 1 -> calms++; calm_down()
  :: break
  od
}

proctype thief(byte me) {
  byte at, item;
  bool found;
  do
  :: steal();
    if
    :: found
    :: else ->
      d_step { drain(me); woken = false; memory[SLEEPERS]++ };
      steal();
      if
      :: found
      :: else ->
end:    woken
      fi;
      memory[SLEEPERS]--
    fi
  od
}

init {
  atomic {
    memory[HEAD] = 1; memory[TAIL] = 1; memory[CONTENDED] = true;
    run owner(OWNER); run thief(THIEF)
  };
  /* Nothing else can move: the owner has ended and the thief sleeps. */
  timeout -> assert(taken == pushed)
}

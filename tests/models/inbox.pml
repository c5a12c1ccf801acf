/* How a loop goes to sleep and is woken: runtime's inbox.cpp, Scheduler::sleep and
 * UnstartedQueue::push. A lock stands for the deque's barriers here: work_deque.pml has those.
 *
 * Two threads each post a job. Another loop offers a task, and stays too busy to run it. The loop
 * runs all three once, and then destroys its driver, which nobody may still be using. */

#define LOOP 0
#define BUSY_LOOP 3
#define THREADS 4

#define TOP 0
/* A job's number is that of its poster, and of the cell that holds its `next`. */
#define DRIVER 3
#define QUEUE_LOCK 4
#define QUEUE_SIZE 5
#define CELLS 6

#include "memory.inc"

#define NONE 0
#define ASLEEP 254
#define UNWRITTEN 255

/* These change only by read-modify-write, so they are never in a buffer. */
byte sleepers;
byte wakes_done;
/* The driver's eventfd. */
bool wake_pending;
bool driver_destroyed;

inline wake_driver() {
  d_step { assert(LOAD(DRIVER) && !driver_destroyed); wake_pending = true };
  wakes_done++
}

proctype poster(byte me) {
  byte top = LOAD(TOP);
  bool swapped;
  do
  :: swapped -> break
  :: else ->
    store_relaxed(me, (top == ASLEEP -> NONE : top));
    d_step {
      if
      :: memory[TOP] == top ->
#ifndef WITHOUT_RELEASE_BY_POSTER
        drain(me);
#endif
        memory[TOP] = me;
        swapped = true
      :: else -> top = memory[TOP]
      fi
    }
  od;
  if :: top == ASLEEP -> wake_driver() :: else fi
}

proctype busy_loop(byte me) {
  take_spin_lock(QUEUE_LOCK);
  store_relaxed(QUEUE_SIZE, 1);
  store_release(QUEUE_LOCK, false);
  if
  :: sleepers > 0 ->
    if
    :: d_step { memory[TOP] == ASLEEP -> memory[TOP] = NONE }; wake_driver()
    :: memory[TOP] != ASLEEP
    fi
  :: else
  fi
}

inline collect_posts() {
  d_step { job = memory[TOP]; memory[TOP] = NONE };
  do
  :: job == NONE -> break
  :: else -> d_step { job = LOAD(job); assert(job != UNWRITTEN && job != ASLEEP); done++ }
  od
}

inline look_for_certain() {
  take_spin_lock(QUEUE_LOCK);
  found = LOAD(QUEUE_SIZE) > 0;
  if :: found -> store_relaxed(QUEUE_SIZE, 0); done++ :: else fi;
  store_release(QUEUE_LOCK, false)
}

inline look_quickly() {
  if :: LOAD(QUEUE_SIZE) > 0 -> look_for_certain() :: else -> found = false fi
}

/* It may return early, for a timer or for I/O, but nothing may count on that. */
inline poll() {
  if :: skip :: !found -> wake_pending fi;
  wake_pending = false
}

inline sleep() {
  if
  :: d_step {
       memory[TOP] == NONE ->
#ifndef WITHOUT_RELEASE_BY_SLEEPER
       drain(me);
#endif
       memory[TOP] = ASLEEP
     };
    sleepers++;
#ifdef WITHOUT_LOCK_FOR_LAST_LOOK
    look_quickly();
#else
    look_for_certain();
#endif
    poll();
    sleepers--;
    d_step { if :: memory[TOP] == ASLEEP -> memory[TOP] = NONE :: else -> wakes_owed++ fi }
  :: memory[TOP] != NONE -> wake_pending = false
  fi
}

proctype loop(byte me) {
  byte done, job, wakes_owed;
  bool found;
  store_relaxed(DRIVER, true);
  do
  :: collect_posts();
    if :: done == 3 -> break :: else fi;
    look_quickly();
    if :: !found -> sleep() :: else fi
  od;
#ifndef WITHOUT_WAIT_FOR_WAKERS
  wakes_done == wakes_owed;
#endif
  driver_destroyed = true
}

init {
  atomic {
    memory[1] = UNWRITTEN;
    memory[2] = UNWRITTEN;
    run loop(LOOP); run poster(1); run poster(2); run busy_loop(BUSY_LOOP)
  }
}

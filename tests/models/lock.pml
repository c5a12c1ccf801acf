/* The lock that a loop owns until another thread revokes it: runtime's lock.hpp and lock.cpp.
 * TAKEN is the SpinLock inside it.
 *
 * Two loops and a plain thread each take it several times. At most one is inside, each sees what
 * the one before wrote there, and none waits for ever. The plain thread may come as a visitor,
 * after which a loop claims the lock again. */

#define THREADS 3
#define PLAIN_THREAD 2

#define OWNER 0
#define INSIDE 1
#define TAKEN 2
#define DATA 3
#define CELLS 4

#include "memory.inc"

#define UNCLAIMED 0
#define SHARED 255
#define MY_ID (me + 1)

/* What is really so, whatever the buffers hold. */
byte holders;
byte sections;
/* Stands for `former_owner_`, which only the holder of TAKEN touches. */
byte claimant;

inline leave_as_owner() {
#ifdef WITHOUT_RELEASE_BY_OWNER
  store_relaxed(INSIDE, false)
#else
  store_release(INSIDE, false)
#endif
}

inline enter_as_owner() {
  if
  :: LOAD(OWNER) == MY_ID ->
    store_relaxed(INSIDE, true);
#ifdef WITHOUT_SECOND_LOOK
    as_owner = true
#else
    as_owner = LOAD(OWNER) == MY_ID;
    if :: !as_owner -> leave_as_owner() :: else fi
#endif
  :: else -> as_owner = false
  fi
}

/* Each thread passes a barrier during the call, but not all at one time. */
inline membarrier() {
#ifdef WITHOUT_MEMBARRIER
  skip
#else
  fence(0); fence(1); fence(2)
#endif
}

inline take_from_owner(next) {
  store_release(OWNER, next);
  fence(me);
  membarrier();
  !LOAD(INSIDE)
}

inline enter_as_visitor() {
  take_spin_lock(TAKEN);
  if :: LOAD(OWNER) != SHARED && LOAD(OWNER) != UNCLAIMED -> take_from_owner(UNCLAIMED) :: else fi
}

inline settle_owner() {
  if
  :: LOAD(OWNER) == UNCLAIMED ->
    store_relaxed(OWNER, (me == PLAIN_THREAD || (claimant != 0 && claimant != MY_ID) -> SHARED : MY_ID));
    claimant = MY_ID
  :: else -> take_from_owner(SHARED)
  fi
}

inline enter_shared() {
  take_spin_lock(TAKEN);
  if :: LOAD(OWNER) != SHARED -> settle_owner() :: else fi
}

proctype user(byte me; byte rounds) {
  bool as_owner;
  do
  :: rounds == 0 -> break
  :: else ->
    enter_as_owner();
    if
    :: !as_owner -> enter_shared()
    :: !as_owner && me == PLAIN_THREAD -> enter_as_visitor()
    :: else
    fi;

    d_step { holders++; assert(holders == 1); assert(LOAD(DATA) == sections) };
    d_step { sections++; store_relaxed(DATA, sections); holders--; rounds-- };

    if
    :: as_owner -> leave_as_owner()
    :: else -> store_release(TAKEN, false)
    fi
  od
}

init {
  atomic { run user(0, 4); run user(1, 2); run user(PLAIN_THREAD, 2) }
}

/* Memory with store buffers, for a model that has defined THREADS and CELLS.
 *
 * A store waits in its thread's buffer, where only that thread sees it, and reaches memory at any
 * later time. So loads overtake earlier stores, as on x86, and stores to different cells overtake
 * each other, as on ARM. A release store takes the thread's other stores with it.
 *
 * Loads are never reordered, so a missing acquire does not show here. TSan checks those.
 * A buffer keeps only the newest store to each cell. */

byte memory[CELLS];

typedef Buffered { bool waits; bool releases; byte value };
Buffered buffers[THREADS * CELLS];
hidden byte each_cell;

#define SLOT(thread, cell) buffers[(thread) * CELLS + (cell)]

/* These are for a process that has its thread's number in `me`. */
#define LOAD(cell) (SLOT(me, cell).waits -> SLOT(me, cell).value : memory[cell])

inline store_relaxed(cell, new_value) {
  d_step { SLOT(me, cell).value = new_value; SLOT(me, cell).waits = true }
}

inline store_release(cell, new_value) {
  d_step { store_relaxed(cell, new_value); SLOT(me, cell).releases = true }
}

inline commit(thread, cell) {
  if
  :: SLOT(thread, cell).waits ->
    memory[cell] = SLOT(thread, cell).value;
    SLOT(thread, cell).waits = false;
    SLOT(thread, cell).releases = false;
    SLOT(thread, cell).value = 0
  :: else
  fi
}

inline drain(thread) {
  for (each_cell : 0 .. CELLS - 1) { commit(thread, each_cell) };
  skip
}

inline fence(thread) { d_step { drain(thread) } }

/* A read-modify-write is a d_step on `memory`, which begins with `drain(me)` if it releases.
 * This one is Lock::enter_shared's loop. A thread that would spin is blocked instead, so one that
 * would spin for ever is an invalid end state. */
inline take_spin_lock(cell) {
  d_step { !SLOT(me, cell).waits && !memory[cell] -> memory[cell] = true }
}

/* One for each slot. They are the first processes, so _pid is the slot's index. */
active [THREADS * CELLS] proctype write_back() {
end:
  do
  :: d_step {
       buffers[_pid].waits ->
       if
       :: buffers[_pid].releases -> drain(_pid / CELLS)
       :: else -> commit(_pid / CELLS, _pid % CELLS)
       fi;
       skip
     }
  od
}

#pragma once

// Tasks, time, cancellation, channels and locks: all of leat that needs no kernel I/O.

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/channel.hpp>
#include <leat/runtime/clock.hpp>
#include <leat/runtime/condition.hpp>
#include <leat/runtime/core_count.hpp>
#include <leat/runtime/deadline.hpp>
#include <leat/runtime/diagnostics.hpp>
#include <leat/runtime/error.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/format.hpp>
#include <leat/runtime/generator.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/mutex.hpp>
#include <leat/runtime/overloaded.hpp>
#include <leat/runtime/pool.hpp>
#include <leat/runtime/promise.hpp>
#include <leat/runtime/rate_limiter.hpp>
#include <leat/runtime/result.hpp>
#include <leat/runtime/retry.hpp>
#include <leat/runtime/retry_options.hpp>
#include <leat/runtime/runs_on.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/runtime/semaphore.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/simulate.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/task.hpp>
#include <leat/runtime/ticker.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/unwinding.hpp>
#include <leat/runtime/when.hpp>
#include <leat/version.hpp>

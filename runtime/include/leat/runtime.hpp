#pragma once

// Tasks, time, cancellation, channels and locks: all of leat that needs no kernel I/O.

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/blocking.hpp>
#include <leat/runtime/channel.hpp>
#include <leat/runtime/clock.hpp>
#include <leat/runtime/deadline.hpp>
#include <leat/runtime/error.hpp>
#include <leat/runtime/format.hpp>
#include <leat/runtime/log.hpp>
#include <leat/runtime/loops.hpp>
#include <leat/runtime/result.hpp>
#include <leat/runtime/scope.hpp>
#include <leat/runtime/shield.hpp>
#include <leat/runtime/simulate.hpp>
#include <leat/runtime/sleep.hpp>
#include <leat/runtime/task.hpp>
#include <leat/runtime/timeout.hpp>
#include <leat/runtime/when.hpp>

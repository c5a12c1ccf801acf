#pragma once

#include "backend.hpp"

namespace tuning {

/// Calls a backend over loopback TCP, from coroutines and from threads, with a hiccup in each run.
void print_sockets(Seconds length);

}  // namespace tuning

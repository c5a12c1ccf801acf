#include "server.hpp"

#include <cstdio>
#include <utility>

#include <leat/io/format.hpp>
#include <leat/io/signal.hpp>

namespace example {

leat::Task<> announce_until_signal(leat::Address address) {
  leat::Task<int> stop = leat::signal(SIGINT, SIGTERM);
  fmt::print("listening on {} ({})\n", address, leat::backend());
  std::fflush(stdout);
  co_await std::move(stop);
}

leat::Task<> stop_on_signal(leat::TcpListener& listener, leat::Duration grace) {
  co_await announce_until_signal(listener.address());
  listener.shutdown(grace);
}

}  // namespace example

#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include <leat/rpc.hpp>

#include "support/backend.hpp"

namespace support {

/// A server with `add(a, b)`, `echo(value)`, `fail(text)`, and `nap(ms)`, which gives `ms` back.
leat::rpc::Server usual_server(const leat::rpc::Options& options = {});

/// Runs `body` with a client of `server`, over a `stream_pair` of this capacity.
leat::Task<> with_client(const leat::rpc::Server& server,
                         std::function<leat::Task<>(leat::rpc::Client&)> body,
                         leat::rpc::Options options = {}, std::size_t capacity = 65'536);

/// Runs `body(0)` to `body(count - 1)` side by side.
leat::Task<> times(int count, std::function<leat::Task<>(int)> body);

}  // namespace support

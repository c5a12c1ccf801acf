#pragma once

#include <chrono>

#include <leat/redis/error.hpp>
#include <leat/redis/options.hpp>
#include <leat/redis/reply.hpp>

namespace leat::detail::redis {

using leat::redis::Options;
using leat::redis::Reply;
using Milliseconds = std::chrono::milliseconds;
/// Plain `Errc` is the runtime's.
using RedisErrc = leat::redis::Errc;

}  // namespace leat::detail::redis

#pragma once

#include <chrono>
#include <cstddef>

#include <leat/runtime/clock.hpp>

namespace leat::rpc {

/// The limits of one connection, which are the last argument of `Server`'s and `Client`'s
/// constructors.
///
/// A message that is past one of the first three is not sent: its call fails, and the connection
/// goes on. If such a message arrives, the connection ends as soon as a header shows it, before
/// anything is allocated for it. Both give `leat::Errc::too_large`.
struct Options {
  /// The bytes in a message: 16 MiB by default.
  std::size_t max_message = std::size_t{16} << 20;
  /// The values in a message: 4,194,304 by default. Each takes 24 bytes while it is handled.
  std::size_t max_values = std::size_t{4} << 20;
  /// How deeply arrays and maps may nest: 128 by default. The message itself is one level, and its
  /// list of arguments is another.
  std::size_t max_depth = 128;

  /// How many calls may await replies, and how many coroutines may run for the peer: 1,024 of each
  /// by default. Further ones wait. Zero is `leat::Errc::misuse`.
  std::size_t max_in_flight = 1024;
  /// The bytes held for coroutines' arguments and for unsent replies: 64 MiB by default. At this,
  /// reading pauses and no further method starts. The results of those that have started come on
  /// top. Zero is `leat::Errc::misuse`.
  ///
  /// An end that awaits a reply cannot pause, since the reply may be behind further requests. Past
  /// this limit it answers a request with an error. A notification, or a request whose error finds
  /// no room, ends the connection with `leat::Errc::overloaded`.
  std::size_t max_backlog = std::size_t{64} << 20;

  /// How long a server waits for each 64 KiB of a message that has begun: 30 s by default. Then
  /// `serve` fails with `leat::Errc::timed_out`. It is also how long either end goes on reading
  /// what the peer had sent, once a send has found the peer gone.
  Duration transfer_time = std::chrono::seconds(30);
  /// How long a server keeps a stream on which no method runs, nothing arrives, and the peer takes
  /// less than 64 KiB: an hour by default. Idleness may be noticed up to a 16th of this late.
  /// `Duration::max()` keeps the stream for any time, as serving a `Client` does.
  Duration idle_time = std::chrono::hours(1);
};

}  // namespace leat::rpc

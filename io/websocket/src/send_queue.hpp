#pragma once

// The frames that wait to be sent. They are encoded into one batch while the batch before it is
// being written, and a batch's memory is given back as soon as it has gone.
//
// A `Writer` decides when a batch is written: at the end of the loop's turn, and for a client even
// after its socket and the program's main task are gone. But a writer would copy each frame again,
// into buffers that it keeps for every connection. So it is given only one byte for each batch, and
// its stream answers that byte by writing the batch.
//
// Invariants:
// - While the batch that is gathering is not empty, its byte is in the writer.
// - Nothing is queued after a close.

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include <leat/io/any_stream.hpp>
#include <leat/io/writer.hpp>
#include <leat/runtime/mutex.hpp>

#include "frames.hpp"

namespace leat::websocket::detail {

class SendQueue {
 public:
  /// A server's stream is not used after `stop`. A client's is kept until all has been sent.
  SendQueue(Role role, std::shared_ptr<AnyStream> stream, FrameCodec& codec);

  /// Queues a message, unless it would have to wait or the queue takes no more.
  [[nodiscard]] bool try_send(Opcode opcode, std::string_view payload);
  /// Queues a message once there is room, after those that were waiting. False if the queue takes
  /// no more. Cancellation: the message is queued whole, or not at all.
  Task<bool> send(Opcode opcode, std::string_view payload);
  /// Waits until the messages that now wait for room have been queued.
  Task<> wait_for_senders();

  // These never wait, and they do nothing once the queue takes no more.
  void send_ping();
  /// While the queue is full, a pong replaces the one before it, as RFC 6455 allows.
  void send_pong(std::string_view payload);
  void send_close(const Close& close);

  /// Waits until the stream has been given all that is queued, and fails if a write has.
  Task<> flush();
  /// The failure of a write, if there has been one and the queue has not been stopped.
  [[nodiscard]] leat::detail::Error failure() const noexcept;

  /// Starts to bring what a send will need into the cache.
  void prefetch() const noexcept;
  /// For when no caller is left to hear of a failure: messages that are never sent are logged.
  void log_losses() noexcept;
  /// Takes no more. What is queued is treated as a `Writer` that is destroyed treats it.
  void stop() noexcept;

 private:
  class Batches;

  [[nodiscard]] bool is_open() const noexcept;
  [[nodiscard]] bool has_room_for(std::string_view payload) const noexcept;
  void push(Opcode opcode, std::string_view payload);

  FrameCodec& codec_;
  /// These two are gone after `stop`. A client's writer shares the batches.
  std::shared_ptr<Batches> batches_;
  std::optional<Writer> writer_;
  bool has_close_ = false;
  /// The senders that wait for room take turns.
  std::size_t senders_waiting_ = 0;
  Mutex turn_;
};

}  // namespace leat::websocket::detail

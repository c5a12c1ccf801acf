#include "send_queue.hpp"

#include <string>
#include <tuple>
#include <utility>

#include <leat/runtime/attempt.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/log.hpp>

#include "condition.hpp"
#include "prefetch.hpp"
#include "send_buffer.hpp"

namespace leat::websocket::detail {
namespace {

/// How many bytes may gather behind the write that is under way. A larger message is taken alone.
constexpr std::size_t batch_size = std::size_t{64} * 1024;

/// Makes a stream of a shared pointer to one, so that a `Writer` can own it.
template <class S>
struct SharedStream {
  [[nodiscard]] auto write(Bytes bytes) const { return stream->write(bytes); }
  [[nodiscard]] int native_handle() const noexcept { return stream->native_handle(); }
  [[nodiscard]] std::optional<Address> peer_address() const { return stream->peer_address(); }

  std::shared_ptr<S> stream;
};

}  // namespace

/// The writer's stream.
class SendQueue::Batches {
 public:
  explicit Batches(std::shared_ptr<AnyStream> stream) noexcept : stream_(std::move(stream)) {}
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;

  ~Batches() {
    if (!logs_losses_ || messages_unsent_ == 0) return;
    log::warning("a WebSocket was destroyed with up to {} messages unsent", messages_unsent_);
  }

  [[nodiscard]] std::size_t gathered_size() const noexcept { return gathered_.size(); }
  [[nodiscard]] const leat::detail::Error& failure() const noexcept { return failure_; }
  /// Notified when the gathered frames are taken to be written, and when a write fails.
  Condition& changed() noexcept { return changed_; }
  void log_losses() noexcept { logs_losses_ = true; }

  void add(FrameCodec& codec, Opcode opcode, std::string_view payload) {
    if (opcode == Opcode::close) add_held_pong();
    const std::span<char> room = gathered_.prepare(codec.encoded_size(payload.size()));
    codec.encode(opcode, payload, room);
    gathered_.commit(room.size());
    if (opcode == Opcode::text || opcode == Opcode::binary) ++messages_unsent_;
  }

  /// Keeps a pong for the end of the batch, in place of any that was kept before.
  void hold_pong(FrameCodec& codec, std::string_view payload) {
    std::string frame(codec.encoded_size(payload.size()), '\0');
    codec.encode(Opcode::pong, payload, frame);
    held_pong_ = std::move(frame);
  }

  Task<> write(Bytes /*one_byte*/) {
    add_held_pong();
    const SendBuffer batch = std::exchange(gathered_, {});
    const std::size_t messages = messages_unsent_;
    changed_.notify_all();
    const Result<> written = co_await attempt(stream_->write(batch.view()));
    if (!written) {
      failure_ = written.failure();
      changed_.notify_all();
      failure_.raise();
    }
    messages_unsent_ -= messages;
  }

  [[nodiscard]] int native_handle() const noexcept { return stream_->native_handle(); }
  [[nodiscard]] std::optional<Address> peer_address() const { return stream_->peer_address(); }

 private:
  void add_held_pong() {
    if (held_pong_.empty()) return;
    const std::span<char> room = gathered_.prepare(held_pong_.size());
    gathered_.commit(held_pong_.copy(room.data(), room.size()));
    held_pong_.clear();
  }

  std::shared_ptr<AnyStream> stream_;
  SendBuffer gathered_;
  std::size_t messages_unsent_ = 0;
  leat::detail::Error failure_;
  std::string held_pong_;
  Condition changed_;
  bool logs_losses_ = false;
};

SendQueue::SendQueue(Role role, std::shared_ptr<AnyStream> stream, FrameCodec& codec)
    : codec_(codec), batches_(std::make_shared<Batches>(std::move(stream))) {
  // The writer would report a loss as so many of its own bytes.
  const WriterOptions options{.logs_loss = false};
  if (role == Role::server) {
    writer_.emplace(*batches_, options);
  } else {
    writer_.emplace(SharedStream<Batches>{batches_}, options);
  }
}

bool SendQueue::try_send(Opcode opcode, std::string_view payload) {
  if (senders_waiting_ > 0 || !is_open() || !has_room_for(payload)) return false;
  push(opcode, payload);
  return true;
}

Task<bool> SendQueue::send(Opcode opcode, std::string_view payload) {
  ++senders_waiting_;
  const leat::detail::OnExit done([this] { --senders_waiting_; });
  const Mutex::Guard turn = co_await turn_.lock();
  while (is_open() && !has_room_for(payload)) co_await batches_->changed().wait();
  if (!is_open()) co_return false;
  push(opcode, payload);
  co_return true;
}

Task<> SendQueue::wait_for_senders() {
  const Mutex::Guard turn = co_await turn_.lock();
}

void SendQueue::send_ping() {
  if (is_open()) push(Opcode::ping, "");
}

void SendQueue::send_pong(std::string_view payload) {
  if (!is_open()) return;
  if (batches_->gathered_size() < batch_size) {
    push(Opcode::pong, payload);
  } else {
    batches_->hold_pong(codec_, payload);
  }
}

void SendQueue::send_close(const Close& close) {
  if (!is_open()) return;
  push(Opcode::close, payload_of(close));
  has_close_ = true;
}

Task<> SendQueue::flush() {
  if (writer_) co_await writer_->flush();
}

leat::detail::Error SendQueue::failure() const noexcept {
  return batches_ ? batches_->failure() : leat::detail::Error();
}

void SendQueue::prefetch() const noexcept {
  if (batches_) detail::prefetch(*batches_);
}

void SendQueue::log_losses() noexcept {
  if (batches_) batches_->log_losses();
}

void SendQueue::stop() noexcept {
  if (!batches_) return;
  writer_.reset();
  batches_->changed().notify_all();
  batches_.reset();
}

bool SendQueue::is_open() const noexcept {
  return batches_ && !batches_->failure() && !has_close_;
}

bool SendQueue::has_room_for(std::string_view payload) const noexcept {
  const std::size_t gathered = batches_->gathered_size();
  return gathered == 0 || gathered + payload.size() <= batch_size;
}

void SendQueue::push(Opcode opcode, std::string_view payload) {
  // First, so that a failure leaves no frame behind. A byte too many only writes an empty batch.
  if (batches_->gathered_size() == 0) std::ignore = writer_->try_write("b");
  batches_->add(codec_, opcode, payload);
}

}  // namespace leat::websocket::detail

#pragma once

// Runs a handler or a producer and, if that has to wait, watches beside it for the client to leave.
//
// A reset says that the client has left. A FIN does not, since a client may close its sending side
// and still wait for the response. So after a FIN the watch sends a byte that the response needs
// anyway, and a client that has left answers that with a reset.

#include <leat/runtime/detail/fork.hpp>

#include "server_exchange.hpp"

namespace leat::http::detail::http1 {

class ClientWatch {
 public:
  enum class Work : bool { runs_on, is_cancelled };

  /// If the client leaves, the stream is closed, the exchange is told, and `if_left` befalls
  /// `work`.
  ClientWatch(ServerExchange& exchange, Task<> work, Work if_left)
      : exchange_(exchange), if_left_(if_left), work_(std::move(work)) {}

  /// Await this once, and then call `check`. It ends when the work has.
  auto& run() noexcept { return fork_; }
  /// Throws what the work has thrown.
  void check() const {
    if (fork_.error()) fork_.error().raise();
  }

 private:
  using Call = leat::detail::Call<void>;

  /// Most work never waits, and then this makes no frame.
  class Watching : public leat::detail::Operation<Watching> {
   public:
    explicit Watching(ClientWatch& owner) noexcept : owner_(owner) {}

    bool begin() {
      if (owner_.work_is_done()) return true;
      owner_.fork_.watch_for_one_left();
      call_.hold(owner_.watch());
      return call_.begin();
    }
    [[nodiscard]] bool failed() const noexcept { return call_.failed(); }
    leat::detail::Error error() noexcept { return call_.error(); }

   private:
    ClientWatch& owner_;
    Call call_;
  };

  /// A race, except that a send is never cancelled for losing it.
  class Both final : public leat::detail::Fork<Call&, Watching&> {
   public:
    explicit Both(ClientWatch& owner) noexcept
        : Fork({}, owner.work_, owner.watching_), owner_(owner) {}

   private:
    void on_one_left() noexcept override {
      if (owner_.work_is_done() && !owner_.is_sending_) branch<1>().cancel();
    }

    ClientWatch& owner_;
  };

  bool work_is_done() noexcept { return fork_.branch<0>().succeeded(); }
  Task<> watch();
  Task<> await_end_of_input();
  Task<> await_reset();
  Task<> flush();

  ServerExchange& exchange_;
  Work if_left_;
  bool is_sending_ = false;
  Call work_;
  Watching watching_{*this};
  Both fork_{*this};
};

}  // namespace leat::http::detail::http1

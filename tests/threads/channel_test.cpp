#include <atomic>
#include <memory>
#include <thread>

#include "support/loops.hpp"

using namespace support;

namespace {

/// Senders and receivers of every kind on one channel, which is closed under them.
class Crowd {
 public:
  explicit Crowd(std::size_t capacity) : channel_(capacity) {}

  leat::Task<> run() {
    const std::jthread sender([this] { send_blocking(); });
    const std::jthread receiver([this] { receive_blocking(); });
    co_await leat::on_each_loop([this] {
      return leat::when_all(send(), receive(), again_and_again(&Crowd::send_blocking),
                            again_and_again(&Crowd::receive_blocking));
    });
  }

  /// How many items were not delivered as often as they were accepted.
  [[nodiscard]] int mismatches() const {
    int count = 0;
    for (std::size_t item = 0; item < items; ++item) count += accepted_[item] != delivered_[item];
    return count;
  }

  [[nodiscard]] std::size_t delivered() const { return total_; }

  static constexpr std::size_t close_after = 1500;

 private:
  /// An item is its own number. It is on the heap, so that TSan follows it across.
  using Item = std::unique_ptr<std::size_t>;

  /// Room for those that are made but never accepted. Past it, senders stop.
  static constexpr std::size_t items = 100'000;

  Item make_item() {
    const std::size_t number = made_.fetch_add(1, std::memory_order_relaxed);
    return number < items ? std::make_unique<std::size_t>(number) : nullptr;
  }

  void deliver(const Item& item) {
    ++delivered_[*item];
    if (total_.fetch_add(1, std::memory_order_relaxed) + 1 == close_after) channel_.close();
  }

  leat::Task<> send() {
    while (Item item = make_item()) {
      const std::size_t number = *item;
      while (item) {
        const auto sent =
            co_await leat::attempt(leat::timeout(1us, channel_.send(std::move(item))));
        if (!sent) co_return;
        if (!sent->timed_out()) ++accepted_[number];
      }
    }
  }

  leat::Task<> receive() {
    while (true) {
      const auto item = co_await leat::timeout(1us, channel_.receive());
      if (item.timed_out()) continue;
      if (!item.value()) co_return;
      deliver(*item.value());
    }
  }

  void send_blocking() {
    while (Item item = make_item()) {
      const std::size_t number = *item;
      if (error_of([&] { channel_.blocking_send(std::move(item)); })) return;
      ++accepted_[number];
    }
  }

  void receive_blocking() {
    while (const std::optional<Item> item = channel_.blocking_receive()) deliver(*item);
  }

  leat::Task<> again_and_again(void (Crowd::*function)()) {
    while (!channel_.closed()) {
      (void)co_await leat::timeout(200us, leat::blocking(function, this));
    }
  }

  leat::Channel<Item> channel_;
  std::atomic<std::size_t> made_{0};
  std::atomic<std::size_t> total_{0};
  Ints accepted_ = Ints(items);
  Ints delivered_ = Ints(items);
};

}  // namespace

LOOPS_TEST(3, "among many senders and receivers, each accepted item is delivered once") {
  for (const std::size_t capacity : {0U, 1U, 3U, 64U}) {
    Crowd crowd(capacity);
    co_await crowd.run();
    CAPTURE(capacity);
    CHECK(crowd.delivered() >= Crowd::close_after);
    CHECK(crowd.mismatches() == 0);
  }
}

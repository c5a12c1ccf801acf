// leat inside a program that has threads of its own, and a library that answers by callback.

#include <chrono>
#include <functional>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include <fmt/core.h>

#include <leat/io.hpp>

using namespace std::chrono_literals;

namespace {

/// Stands in for a client library: it calls back on a thread of its own.
class PriceService {
 public:
  void look_up(const std::string& item, std::function<void(int)> done) {
    threads_.emplace_back([item, done = std::move(done)] {
      std::this_thread::sleep_for(item == "saffron" ? 1s : 10ms);
      done(static_cast<int>(item.size()) * 25);
    });
  }

 private:
  std::vector<std::jthread> threads_;
};

leat::Task<int> price_of(PriceService& service, const std::string& item) {
  const leat::Promise<int> promise;
  // The callback has a copy, so an answer that comes after the timeout does no harm.
  service.look_up(item, [promise](int cents) { promise.set_value(cents); });
  co_return co_await promise.wait();
}

leat::Task<int> total_of(leat::Channel<std::string>& orders, PriceService& service) {
  int total = 0;
  while (const auto item = co_await orders.receive()) {
    const auto price = co_await leat::timeout(500ms, price_of(service, *item));
    fmt::print("{}: {}\n", *item, price);
    if (!price.timed_out()) total += price.value();
  }
  co_return total;
}

}  // namespace

int main() {
  // What the tasks use is declared before the runtime, whose destructor waits for them.
  PriceService service;
  leat::Channel<std::string> orders(2);
  leat::Runtime runtime;

  std::future<int> total = runtime.submit(total_of, std::ref(orders), std::ref(service));
  for (const char* item : {"flour", "saffron", "salt"}) orders.blocking_send(item);
  orders.close();

  const int cents = total.get();
  fmt::print("total: {}\n", cents);
  return cents == 225 ? 0 : 1;
}

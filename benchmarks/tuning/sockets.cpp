#include "sockets.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <future>
#include <memory>
#include <system_error>
#include <thread>

#include <leat/io.hpp>

#include "experiment.hpp"

namespace tuning {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t knee = 32;
constexpr Seconds service_time = 10ms;
constexpr Seconds call_timeout = 150ms;
constexpr double capacity = knee / service_time.count();

/// A thrashing backend, on a thread of its own. It answers each byte with a byte. From a third of
/// `length` on, for ten service times, the work takes ten times as long.
class Server {
 public:
  explicit Server(Seconds length) {
    std::promise<leat::Address> bound;
    thread_ = std::jthread([&, length] { leat::run([&] { return serve(length, bound); }); });
    address_ = bound.get_future().get();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { stop_.set(); }

  [[nodiscard]] const leat::Address& address() const { return address_; }

 private:
  leat::Task<> serve(Seconds length, std::promise<leat::Address>& bound) {
    const auto curve = [length](double in_flight, Seconds time) {
      const bool hiccup = time > length / 3 && time < length / 3 + 10 * service_time;
      return knee_at(knee, service_time * (hiccup ? 10 : 1))(in_flight, time);
    };
    Backend backend({curve}, Spread::exponential, 1);
    auto listener = leat::TcpListener::bind("127.0.0.1:0");
    bound.set_value(listener.address());
    const auto answer = [&](leat::TcpStream& stream) -> leat::Task<> {
      std::array<char, 1> byte{};
      while (true) {
        const std::size_t size = co_await stream.read(byte);
        if (size == 0) co_return;
        (void)co_await backend.request();
        co_await stream.write("!");
      }
    };
    // A client that has given up resets its connection, which is not worth a line in the log.
    co_await leat::when_any(stop_.wait(),
                            listener.serve([&](leat::TcpStream stream) -> leat::Task<> {
                              (void)co_await leat::attempt(answer(stream));
                            }));
  }

  leat::Event stop_;
  leat::Address address_;
  std::jthread thread_;
};

/// A connection for a thread, by plain system calls.
class BlockingConnection {
 public:
  explicit BlockingConnection(const leat::Address& address) {
    check(connect(fd_, address.native(), address.native_size()) == 0);
  }
  BlockingConnection(const BlockingConnection&) = delete;
  BlockingConnection& operator=(const BlockingConnection&) = delete;
  ~BlockingConnection() { close(fd_); }

  void operator()(int /*item*/) const {
    char byte = '?';
    check(write(fd_, &byte, 1) == 1 && read(fd_, &byte, 1) == 1);
  }

 private:
  static void check(bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::system_category(), "the backend");
  }

  int fd_ = socket(AF_INET, SOCK_STREAM, 0);
};

/// Makes Poisson calls, and gives how many a second succeeded in time.
leat::Task<double> call(leat::Stage<int>& stage, double rate, Seconds length) {
  double in_time = 0;
  const auto one = [&]() -> leat::Task<> {
    const leat::TimePoint start = leat::now();
    const auto outcome = co_await leat::timeout(call_timeout, stage.call(0));
    // A thread cannot be cancelled, so its result may come late.
    if (!outcome.timed_out() && leat::now() - start <= call_timeout) ++in_time;
  };
  leat::Supervisor supervisor(stage);
  co_await supervisor.run(leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    std::mt19937_64 random(1);
    const leat::TimePoint start = leat::now();
    for (Seconds at{}; at < length; at += Seconds(std::exponential_distribution<>(rate)(random))) {
      co_await leat::sleep_until(start + at);
      scope.spawn(one);
    }
  }));
  co_return in_time / length.count();
}

leat::Task<double> measure(Policy policy, leat::RunsOn runs_on, double rate, Seconds length) {
  const Server server(length);
  leat::StageOptions options = stage_options(policy);
  options.runs_on = runs_on;
  if (!policy.fixed) options.max_workers = 256;
  if (runs_on == leat::RunsOn::threads) {
    leat::Stage<int> stage(options,
                           leat::per_worker([&] { return BlockingConnection(server.address()); }));
    co_return co_await call(stage, rate, length);
  }
  leat::Pool<leat::TcpStream> pool(256, [&] { return leat::TcpStream::connect(server.address()); });
  leat::Stage<int> stage(options, [&](int /*item*/) -> leat::Task<> {
    auto stream = co_await pool.acquire();
    std::array<char, 1> byte{};
    co_await stream->write("?");
    (void)co_await stream->read(byte);
  });
  co_return co_await call(stage, rate, length);
}

}  // namespace

void print_sockets(Seconds length) {
  fmt::print("| Workers | Load | Fixed {} | Classic | Guarded |\n|---|---|---|---|---|\n", knee);
  for (const leat::RunsOn runs_on : {leat::RunsOn::loop, leat::RunsOn::threads}) {
    for (const double load : {0.7, 2.0}) {
      const auto rate_of = [&](Policy policy) {
        return leat::run([&] { return measure(policy, runs_on, load * capacity, length); });
      };
      const double best = rate_of(fixed(knee));
      fmt::print("| {} | {}x | {:.0f}/s | {:.0f}% | {:.0f}% |\n",
                 runs_on == leat::RunsOn::loop ? "coroutines" : "threads", load, best,
                 100 * rate_of(classic) / best, 100 * rate_of(guarded) / best);
      std::fflush(stdout);
    }
  }
}

}  // namespace tuning

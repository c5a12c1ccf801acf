// A handler may do next to nothing, so it only marks its signal and posts a semaphore. A thread,
// which lives while anybody listens, passes the marks on to the listeners' channels. Unlike
// `signalfd`, this needs no signal blocked in threads that are not ours.

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bitset>
#include <cerrno>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include <leat/io/signal.hpp>
#include <leat/runtime/channel.hpp>
#include <leat/runtime/detail/signal_mask.hpp>

#include "descriptor.hpp"
#include "start_thread.hpp"

namespace leat {

struct Signals::Subscription : detail::ListNode {
  Subscription();
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  std::bitset<NSIG> numbers;
  /// The last places are kept for signals that are not queued yet, so a flood of one hides no
  /// other.
  Channel<int> arrived{2 * NSIG, "a signal"};
  std::array<std::atomic<int>, NSIG> queued{};
};

namespace {

using Subscription = Signals::Subscription;

std::array<std::atomic<bool>, NSIG> raised;
sem_t signal_raised;
std::atomic<void (*)() noexcept> fallback{nullptr};

void install_fallback() noexcept {
  if (const auto install = fallback.load()) install();
}

void on_signal(int number) {
  const int saved = errno;
  raised[static_cast<std::size_t>(number)] = true;
  sem_post(&signal_raised);
  errno = saved;
}

class Dispatcher {
 public:
  /// Never destroyed, since a listener may be a static object.
  static Dispatcher& instance() {
    static auto* const dispatcher = new Dispatcher;
    return *dispatcher;
  }

  void add(Subscription& subscription, std::span<const int> numbers) {
    const std::lock_guard changing(changes_);
    if (!thread_.joinable()) {
      thread_ = detail::start_thread("listen for signals",
                                     [this](const std::stop_token& stop) { run(stop); });
    }
    const std::lock_guard guard(mutex_);
    subscriptions_.push_back(subscription);
    for (const int number : numbers) listen(subscription, number);
  }

  void remove(Subscription& subscription) noexcept {
    const std::lock_guard changing(changes_);
    {
      const std::lock_guard guard(mutex_);
      stop_listening(subscription);
      install_fallback();
      if (!subscriptions_.empty() || !thread_.joinable()) return;
    }
    thread_.request_stop();
    sem_post(&signal_raised);
    thread_.join();
  }

  void set_fallback(void (*install)() noexcept) {
    const std::lock_guard changing(changes_);
    fallback = install;
    install_fallback();
  }

 private:
  Dispatcher() {
    sem_init(&signal_raised, 0, 0);
    pthread_atfork([] { instance().begin_fork(); }, [] { instance().end_fork(); },
                   [] {
                     instance().forget_listeners();
                     instance().end_fork();
                   });
  }

  void begin_fork() noexcept {
    changes_.lock();
    mutex_.lock();
    // A signal that reached the child before its handlers were put back would be lost.
    blocked_.emplace();
  }

  void end_fork() noexcept {
    blocked_.reset();
    mutex_.unlock();
    changes_.unlock();
  }

  /// A child has neither the thread nor the tasks that listened, so it handles signals as before.
  void forget_listeners() noexcept {
    while (!subscriptions_.empty()) stop_listening(subscriptions_.front());
    // Destroying the object would join a thread that only the parent has.
    std::construct_at(&thread_);
    sem_init(&signal_raised, 0, 0);
  }

  void stop_listening(Subscription& subscription) noexcept {
    if (subscription.linked()) subscription.unlink();
    for (std::size_t index = 1; index < NSIG; ++index) {
      if (subscription.numbers[index] && --listeners_[index] == 0) {
        sigaction(static_cast<int>(index), &before_[index], nullptr);
      }
    }
    subscription.numbers.reset();
  }

  void listen(Subscription& subscription, int number) {
    const auto index = static_cast<std::size_t>(number);
    // A fault would only happen again once the handler returned.
    const bool fault =
        number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE;
    if (number <= 0 || number >= NSIG || fault) refuse(number);
    if (subscription.numbers[index]) return;
    if (listeners_[index] == 0) {
      raised[index] = false;
      struct sigaction action{};
      action.sa_handler = on_signal;
      action.sa_flags = SA_RESTART;
      if (sigaction(number, &action, &before_[index]) != 0) refuse(number);
      // Ignoring it again would lose the status of a child that was started meanwhile.
      if (number == SIGCHLD && before_[index].sa_handler == SIG_IGN) {
        before_[index].sa_handler = SIG_DFL;
      }
    }
    ++listeners_[index];
    subscription.numbers[index] = true;
  }

  [[noreturn]] static void refuse(int number) {
    detail::fail(detail::system_code(EINVAL), fmt::format("listen for signal {}", number));
  }

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (sem_wait(&signal_raised) != 0) continue;
      const std::lock_guard guard(mutex_);
      for (std::size_t index = 1; index < NSIG; ++index) {
        if (raised[index].exchange(false)) deliver(index);
      }
    }
  }

  void deliver(std::size_t index) {
    for (Subscription& subscription : subscriptions_) {
      if (!subscription.numbers[index]) continue;
      if (subscription.arrived.size() >= NSIG && subscription.queued[index] > 0) continue;
      ++subscription.queued[index];
      std::ignore = subscription.arrived.try_send(static_cast<int>(index));
    }
  }

  /// Held for a whole `add` or `remove`. The thread takes only `mutex_`, so it can be joined.
  std::mutex changes_;
  std::mutex mutex_;
  detail::List<Subscription> subscriptions_;
  std::array<std::size_t, NSIG> listeners_{};
  std::array<struct sigaction, NSIG> before_{};
  /// Engaged during a `fork`.
  std::optional<detail::SignalsBlocked> blocked_;
  std::jthread thread_;
};

}  // namespace

Signals::Subscription::Subscription() {
  // The destructor needs it, and cannot fail.
  Dispatcher::instance();
  // The channel takes all its memory now, since the thread could tell nobody of a lack of it.
  while (arrived.try_send(0)) {
  }
  while (arrived.try_receive()) {
  }
}

Signals::Subscription::~Subscription() {
  Dispatcher::instance().remove(*this);
}

Signals::Signals(std::span<const int> numbers) : subscription_(std::make_unique<Subscription>()) {
  Dispatcher::instance().add(*subscription_, numbers);
}

Signals::Signals(Signals&&) noexcept = default;
Signals& Signals::operator=(Signals&&) noexcept = default;
Signals::~Signals() = default;

Task<int> Signals::next() {
  if (!subscription_) detail::fail(Errc::closed, "wait on a leat::Signals that was moved from");
  Subscription& subscription = *subscription_;
  const std::optional<int> number = co_await subscription.arrived.receive();
  if (!number) detail::fail(Errc::closed, "wait for a signal");
  --subscription.queued[static_cast<std::size_t>(*number)];
  co_return *number;
}

void detail::set_signal_fallback(void (*install)() noexcept) {
  Dispatcher::instance().set_fallback(install);
}

void detail::die_by_signal(int number) noexcept {
  std::signal(number, SIG_DFL);
  install_fallback();
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  // The first process of a container is spared the default action. Shells report a signal so.
  _exit(128 + number);
}

Task<int> detail::first_of(Signals signals) {
  co_return co_await signals.next();
}

}  // namespace leat

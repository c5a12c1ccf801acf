// `getaddrinfo` cannot be interrupted, and the blocking pool is joined at the exit. So lookups run
// on detached threads, which touch nothing but what they share the ownership of.

#include <netdb.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <mutex>
#include <optional>

#include <leat/io/address.hpp>
#include <leat/io/detail/seams.hpp>
#include <leat/runtime/event.hpp>
#include <leat/runtime/simulate.hpp>

#include "sockets.hpp"
#include "start_thread.hpp"

namespace leat {
namespace detail {
namespace {

using Answer = Result<std::vector<Address>>;

constexpr std::size_t most_threads = 64;

class LookupCategory final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "getaddrinfo"; }
  [[nodiscard]] std::string message(int value) const override { return gai_strerror(value); }
};

Answer ask_the_system(const std::string& host) {
  // Never destroyed, since a lookup may end while the process does.
  static const auto* const category = new LookupCategory;
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  const int status = getaddrinfo(host.c_str(), nullptr, &hints, &list);
  if (status == EAI_SYSTEM) return errno_error("look up", host);
  if (status != 0) return Error({status, *category}, "look up " + host);

  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  std::vector<Address> addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    const Address address(*entry->ai_addr);
    if (std::count(addresses.begin(), addresses.end(), address) == 0) addresses.push_back(address);
  }
  return addresses;
}

struct Lookup {
  std::string host;
  Resolver ask = resolver() ? resolver() : ask_the_system;
  std::optional<Answer> answer;
  Event answered;

  void run() noexcept {
    try {
      answer.emplace(ask(host));
    } catch (...) {
      answer.emplace(Error(std::current_exception()));
    }
    answered.set();
  }
};

/// The lookups that wait for a thread. One whose task has gone is skipped.
class Lookups {
 public:
  void add(const std::shared_ptr<Lookup>& lookup) {
    const std::lock_guard guard(mutex_);
    while (!queue_.empty() && queue_.front().expired()) queue_.pop_front();
    queue_.push_back(lookup);
    if (threads_ == most_threads) return;
    try {
      start_thread("look up " + lookup->host, [this] {
        while (const std::shared_ptr<Lookup> next = take()) next->run();
      }).detach();
      ++threads_;
    } catch (const std::exception&) {
      // The threads that there are will get to it.
      if (threads_ == 0) throw;
    }
  }

 private:
  /// Null tells the thread to end.
  std::shared_ptr<Lookup> take() {
    const std::lock_guard guard(mutex_);
    while (!queue_.empty()) {
      std::shared_ptr<Lookup> lookup = queue_.front().lock();
      queue_.pop_front();
      if (lookup) return lookup;
    }
    --threads_;
    return nullptr;
  }

  std::mutex mutex_;
  std::deque<std::weak_ptr<Lookup>> queue_;
  std::size_t threads_ = 0;
};

Task<Answer> look_up(std::string text) {
  co_await Checkpoint();
  const Result<HostAndPort> parts = split_host_and_port(text);
  if (!parts) co_return parts.failure();
  if (const auto address = numeric_address(parts->host, parts->port)) {
    co_return std::vector<Address>(1, *address);
  }
  if (is_simulated()) co_return Error(Errc::misuse, "look up " + text + " under simulate");

  static auto* const lookups = new Lookups;
  const auto lookup = std::make_shared<Lookup>();
  lookup->host = parts->host;
  lookups->add(lookup);
  co_await lookup->answered.wait();
  Answer& answer = *lookup->answer;
  if (answer) {
    for (Address& address : *answer) address = Address(address.host(), parts->port);
  }
  co_return std::move(answer);
}

}  // namespace

Resolver& resolver() noexcept {
  static Resolver instance;
  return instance;
}

}  // namespace detail

detail::Fallible<std::vector<Address>> resolve(std::string_view host_and_port) {
  return detail::Fallible(detail::look_up(std::string(host_and_port)));
}

}  // namespace leat

// The simulated Proactor: an action is tried at once, and again when its descriptor is ready.
//
// A descriptor is registered once, edge-triggered, when it first has to wait. Events carry its
// number and no pointer, so one that is stale (the descriptor was closed, or has moved to another
// loop) costs a vain try and nothing worse. That is why closing needs no call to epoll.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <vector>

#include <leat/runtime/detail/system_calls.hpp>

#include "descriptor.hpp"
#include "io_driver.hpp"

namespace leat::detail {
namespace {

constexpr std::uint32_t failure_events = EPOLLERR | EPOLLHUP;
/// After one of these, a read may stop short of something that no further edge will announce.
constexpr std::uint32_t irregular_events = failure_events | EPOLLRDHUP | EPOLLPRI;

constexpr std::size_t events_at_a_time = 2;

class EpollDriver final : public IoDriver {
 public:
  EpollDriver();

  void poll(std::optional<Duration> patience) noexcept override;
  void wake() noexcept override { eventfd_write(wakeup_->fd, 1); }

  int act(Request& request) noexcept override;
  int await_readiness(Request& request) noexcept override;
  void interrupt(Request& request) noexcept override;
  void take_back(Request& request) noexcept override { interrupt(request); }
  bool submit_queued() noexcept override { return true; }

 private:
  /// What is known about one descriptor number.
  struct Slot {
    /// Several objects may watch one number, so each of these is a list.
    Request* readers = nullptr;
    Request* writers = nullptr;
    /// The turn in which a read was last skipped.
    std::uint32_t skipped_in = 0;
    /// Whether the last read was short, with no edge since: the next would only say EAGAIN.
    bool drained = false;
    bool irregular = false;
  };

  /// Delivers a poll's events a few at a time, and queues itself behind the tasks that those wake.
  /// Each task then finds its bytes still in the cache, and a few buffers serve the whole batch.
  struct Batch final : Job {
    explicit Batch(EpollDriver& owner) noexcept : driver(owner) {}
    void run() noexcept override;

    EpollDriver& driver;
    std::span<const epoll_event> events;
    std::size_t at_a_time = 0;
    bool queued = false;
  };

  Slot& slot_of(const Descriptor& descriptor) noexcept {
    return slots_[static_cast<std::size_t>(descriptor.fd)];
  }
  Request*& list_of(const Request& request) noexcept {
    Slot& slot = slot_of(*request.descriptor);
    return request.writes() ? slot.writers : slot.readers;
  }

  int read_tcp(Request& request) noexcept;
  int watch(Descriptor& descriptor) noexcept;
  int wait(std::optional<Duration> patience) noexcept;
  void prefetch(std::span<const epoll_event> events) noexcept;
  void deliver(const epoll_event& event) noexcept;
  void retry(Request* list) noexcept;

  std::shared_ptr<OpenFile> epoll_;
  std::shared_ptr<OpenFile> wakeup_;
  std::vector<Slot> slots_;
  Batch batch_{*this};
  std::size_t waiting_ = 0;
  std::uint32_t turn_ = 1;
  bool has_pwait2_ = true;
  std::array<epoll_event, 1024> events_{};
};

EpollDriver::EpollDriver() : IoDriver(Backend::epoll) {
  const auto checked = [](int result) {
    if (result < 0) errno_error("set up", "epoll").raise();
    return result;
  };
  epoll_ = own(checked(epoll_create1(EPOLL_CLOEXEC)));
  wakeup_ = own(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)));
  // Every write is an edge, so the count never needs reading.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.fd = -1}};
  checked(epoll_ctl(epoll_->fd, EPOLL_CTL_ADD, wakeup_->fd, &event));
}

int EpollDriver::act(Request& request) noexcept {
  const Descriptor& descriptor = *request.descriptor;
  if (descriptor.kind == Descriptor::Kind::file) {
    const bool reads = request.reads_stream() || request.action == Action::read_at;
    const int result = reads ? read_cached(request) : -EAGAIN;
    return result == -EAGAIN ? perform_on_pool(request) : result;
  }
  if (descriptor.kind == Descriptor::Kind::tcp && request.reads_stream() &&
      descriptor.watcher == epoll_) {
    return read_tcp(request);
  }
  return perform(request);
}

int EpollDriver::read_tcp(Request& request) noexcept {
  Slot& slot = slot_of(*request.descriptor);
  if (slot.drained) {
    slot.skipped_in = turn_;
    return -EAGAIN;
  }
  const int result = perform(request);
  slot.drained = result > 0 && std::cmp_less(result, request.step_size()) && !slot.irregular;
  return result;
}

int EpollDriver::await_readiness(Request& request) noexcept {
  if (request.descriptor->watcher != epoll_) [[unlikely]] {
    if (const int result = watch(*request.descriptor); result < 0) return result;
  }
  request.next_waiting = std::exchange(list_of(request), &request);
  ++waiting_;
  return pending;
}

int EpollDriver::watch(Descriptor& descriptor) noexcept {
  try {
    slots_.resize(std::max(slots_.size(), static_cast<std::size_t>(descriptor.fd) + 1));
  } catch (const std::bad_alloc&) {
    return -ENOMEM;
  }
  // The loop that it came from should not be woken for it. A borrowed one may have others there.
  if (descriptor.watcher && descriptor.file()) {
    epoll_ctl(descriptor.watcher->fd, EPOLL_CTL_DEL, descriptor.fd, nullptr);
  }
  descriptor.watcher.reset();

  // Adding and modifying both report what is ready already.
  epoll_event event{.events = EPOLLIN | EPOLLOUT | irregular_events | EPOLLET,
                    .data = {.fd = descriptor.fd}};
  if (epoll_ctl(epoll_->fd, EPOLL_CTL_ADD, descriptor.fd, &event) != 0 &&
      (errno != EEXIST || epoll_ctl(epoll_->fd, EPOLL_CTL_MOD, descriptor.fd, &event) != 0)) {
    return -errno;
  }
  descriptor.watcher = epoll_;
  Slot& slot = slot_of(descriptor);
  slot.drained = slot.irregular = false;
  return 0;
}

void EpollDriver::interrupt(Request& request) noexcept {
  Request** link = &list_of(request);
  while (*link != &request) link = &(*link)->next_waiting;
  *link = request.next_waiting;
  --waiting_;

  // A read that was skipped, with no poll since, has not had the one try that it is owed.
  const bool untried = request.reads_stream() && slot_of(*request.descriptor).skipped_in == turn_;
  if (untried && !request.descriptor->closed()) {
    request.complete_action(perform(request));
  } else {
    request.complete(-ECANCELED);
  }
}

void EpollDriver::poll(std::optional<Duration> patience) noexcept {
  const bool busy = patience == Duration::zero();
  // Another poll would only fill more buffers for tasks that must wait their turn anyway.
  if (batch_.queued || (busy && waiting_ == 0)) return;
  ++turn_;
  batch_.events = std::span(events_).first(static_cast<std::size_t>(std::max(wait(patience), 0)));
  // On a loop that has other work, each few would wait for a whole round of that.
  batch_.at_a_time = busy ? events_.size() : events_at_a_time;
  batch_.run();
}

void EpollDriver::Batch::run() noexcept {
  const std::size_t count = std::min(at_a_time, events.size());
  for (const epoll_event& event : events.first(count)) driver.deliver(event);
  events = events.subspan(count);
  driver.prefetch(events);
  queued = count > 1;
  if (queued) this_thread.ready.push(*this);
}

// With thousands of connections, the state of each has left the cache by its next turn. It comes
// back, a link at a time, while the system calls of those before it run.
void EpollDriver::prefetch(std::span<const epoll_event> events) noexcept {
  for (std::size_t index = 0; index < std::min(2 * events_at_a_time, events.size()); ++index) {
    if (events[index].data.fd < 0) continue;
    const Request* reader = slots_[static_cast<std::size_t>(events[index].data.fd)].readers;
    if (reader == nullptr) continue;
    if (index < events_at_a_time) {
      reader->prefetch_links();
    } else {
      prefetch_object(reader);
    }
  }
}

int EpollDriver::wait(std::optional<Duration> patience) noexcept {
  const int room = static_cast<int>(events_.size());
  system_calls.add_one();
  if (!patience) return epoll_wait(epoll_->fd, events_.data(), room, -1);
  if (*patience > Duration::zero()) {
    const auto limit = to_timespec<timespec>(*patience);
    if (has_pwait2_) {
      const long count =
          syscall(SYS_epoll_pwait2, epoll_->fd, events_.data(), room, &limit, nullptr, 0);
      if (count >= 0 || errno == EINTR) return static_cast<int>(count);
      has_pwait2_ = false;
    }
    // An older kernel or filter lacks that call, and `epoll_wait` counts only in milliseconds.
    pollfd entry{epoll_->fd, POLLIN, 0};
    if (ppoll(&entry, 1, &limit, nullptr) <= 0) return 0;
    system_calls.add_one();
  }
  return epoll_wait(epoll_->fd, events_.data(), room, 0);
}

void EpollDriver::deliver(const epoll_event& event) noexcept {
  if (event.data.fd < 0) return;
  Slot& slot = slots_[static_cast<std::size_t>(event.data.fd)];
  if ((event.events & irregular_events) != 0) slot.irregular = true;

  Request* readers = nullptr;
  Request* writers = nullptr;
  if ((event.events & (EPOLLIN | irregular_events)) != 0) {
    slot.drained = false;
    readers = std::exchange(slot.readers, nullptr);
  }
  if ((event.events & (EPOLLOUT | failure_events)) != 0) {
    writers = std::exchange(slot.writers, nullptr);
  }
  retry(readers);
  retry(writers);
}

void EpollDriver::retry(Request* list) noexcept {
  while (list != nullptr) {
    --waiting_;
    std::exchange(list, list->next_waiting)->complete(0);
  }
}

}  // namespace

std::unique_ptr<IoDriver> make_epoll_driver() {
  return std::make_unique<EpollDriver>();
}

}  // namespace leat::detail

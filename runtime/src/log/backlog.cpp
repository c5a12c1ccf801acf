// The lines that standard error could not take at once.
//
// As a rule a line is written by whoever logs it, so it is out even if the process then crashes.
// Only when the reader is behind do lines wait here, for a thread that lives until they are gone.
// While any line waits, later ones queue behind it, which keeps the order. Lines that share a
// screen always wait for that thread, since making way for them can block.

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <list>
#include <mutex>
#include <new>
#include <string>
#include <thread>

#include <fmt/format.h>

#include <leat/runtime/clock.hpp>
#include <leat/runtime/detail/error_line.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/detail/signal_mask.hpp>
#include <leat/runtime/log.hpp>

#include "diagnostics/watchdog.hpp"
#include "log/standard_error.hpp"

namespace leat::detail {
namespace {

void flush_log_at_the_end() noexcept;

class LogBacklog {
 public:
  /// Never destroyed, so that a destructor can still log at exit. Making it needs no memory.
  static LogBacklog& instance() noexcept {
    alignas(LogBacklog) static std::byte room[sizeof(LogBacklog)];
    static auto* const backlog = [] {
      // A child has no writer, and the lines that wait are its parent's to write.
      pthread_atfork(nullptr, nullptr, [] { new (room) LogBacklog; });
      return new (room) LogBacklog;
    }();
    return *backlog;
  }

  void write(std::string_view line) noexcept {
    const std::lock_guard guard(mutex_);
    if (is_empty() && !is_held() && sharer_ == nullptr) {
      line.remove_prefix(try_write_standard_error(line));
    }
    if (line.empty()) return;
    if (!has_room_for(line) || !push_count_of_dropped() || !push(line)) ++dropped_;
    start_writer();
    flush_log_at_the_end();
  }

  void flush() noexcept {
    std::unique_lock guard(mutex_);
    end_hold();
    if (!is_empty()) start_writer();
    // A reader that has been given up on is not waited for again, until it takes something.
    while (writing_ && !given_up_) {
      given_up_ = progress_.wait_for(guard, patience) == std::cv_status::timeout;
    }
  }

  void hold() noexcept {
    const std::lock_guard guard(mutex_);
    if (!writing_ && is_empty()) held_until_ = std::chrono::steady_clock::now() + patience;
  }

  void discard_held() noexcept {
    const std::lock_guard guard(mutex_);
    if (!is_held()) return;
    lines_.clear();
    bytes_ = 0;
    dropped_ = 0;
    end_hold();
  }

  void share_screen(ScreenSharer* sharer) noexcept {
    std::unique_lock guard(mutex_);
    sharer_ = sharer;
    progress_.wait(guard, [&] { return sharer_in_use_ == nullptr || sharer_in_use_ == sharer; });
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{1} << 20;
  static constexpr std::chrono::seconds patience{2};

  void write_until_empty() noexcept {
    pthread_setname_np(pthread_self(), "leat-log");
    std::unique_lock guard(mutex_);
    while (is_held()) progress_.wait_until(guard, TimePoint(held_until_));
    while (bytes_ > 0 || (dropped_ > 0 && push_count_of_dropped())) {
      // Others only add to the back, which moves no line.
      const std::string& line = lines_.front();
      ScreenSharer* const sharer = sharer_in_use_ = sharer_;
      guard.unlock();
      sharer != nullptr ? sharer->make_way_for([&] { write_whole(line); }) : write_whole(line);
      guard.lock();
      sharer_in_use_ = nullptr;
      progress_.notify_all();
      bytes_ -= lines_.front().size();
      lines_.pop_front();
    }
    writing_ = false;
    progress_.notify_all();
  }

  void write_whole(std::string_view rest) noexcept {
    while (!rest.empty()) {
      rest.remove_prefix(write_standard_error(rest));
      const std::lock_guard guard(mutex_);
      given_up_ = false;
      progress_.notify_all();
    }
  }

  // The rest need the mutex.

  [[nodiscard]] bool is_empty() const noexcept { return bytes_ == 0 && dropped_ == 0; }

  [[nodiscard]] bool is_held() const noexcept {
    return std::chrono::steady_clock::now() < held_until_;
  }

  void end_hold() noexcept {
    if (is_held()) progress_.notify_all();
    held_until_ = {};
  }

  [[nodiscard]] bool has_room_for(std::string_view line) const noexcept {
    // Once dropping has begun it goes on for a while, or every other line would be a count.
    return bytes_ == 0 || bytes_ + line.size() <= (dropped_ > 0 ? most_bytes / 2 : most_bytes);
  }

  /// False if there is no memory.
  bool push(std::string_view line) noexcept try {
    lines_.emplace_back(line);
    bytes_ += line.size();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  bool push_count_of_dropped() noexcept {
    if (dropped_ == 0) return true;
    fmt::memory_buffer line;
    fmt::format_to(fmt::appender(line),
                   "leat: warning: {} log lines were dropped, since standard error was full\n",
                   dropped_);
    if (!push({line.data(), line.size()})) return false;
    dropped_ = 0;
    return true;
  }

  void start_writer() noexcept try {
    if (writing_) return;
    const SignalsBlocked blocked;
    std::thread([this] { write_until_empty(); }).detach();
    writing_ = true;
  } catch (const std::exception&) {
    // The next line, or a flush, tries again.
  }

  std::mutex mutex_;
  std::condition_variable progress_;
  std::list<std::string> lines_;
  std::size_t bytes_ = 0;
  std::size_t dropped_ = 0;
  TimePoint held_until_;
  ScreenSharer* sharer_ = nullptr;
  ScreenSharer* sharer_in_use_ = nullptr;
  bool writing_ = false;
  bool given_up_ = false;
};

/// Called only once a line has had to wait, so most programs never get these handlers.
void flush_log_at_the_end() noexcept {
  static std::atomic<std::terminate_handler> next_handler;
  static std::once_flag once;
  std::call_once(once, [] {
    std::at_quick_exit(log::flush);
    next_handler = std::get_terminate();
    std::set_terminate([] {
      log::flush();
      next_handler.load()();
    });
  });

  // A destructor may log after this has run, and then it is registered again.
  static std::atomic<bool> registered{false};
  if (registered.exchange(true)) return;
  std::atexit([] {
    log::flush();
    registered = false;
  });
}

}  // namespace

void write_error_line(std::initializer_list<std::string_view> parts) noexcept {
  const OnExit keep_errno([saved = errno] { errno = saved; });
  try {
    // A short line needs no memory.
    fmt::memory_buffer line;
    for (const std::string_view part : parts) line.append(part);
    line.push_back('\n');
    LogBacklog::instance().write({line.data(), line.size()});
  } catch (const std::bad_alloc&) {
    LogBacklog::instance().write("leat: error: no memory for a log message\n");
  }
}

void share_error_screen(ScreenSharer* sharer) {
  // The watchdog may be the one that starts the writer, which inherits its descriptors.
  if (sharer != nullptr) Watchdog::share_descriptors();
  LogBacklog::instance().share_screen(sharer);
}

void hold_error_lines() noexcept {
  LogBacklog::instance().hold();
}

void discard_held_error_lines() noexcept {
  LogBacklog::instance().discard_held();
}

}  // namespace leat::detail

void leat::log::flush() noexcept {
  detail::LogBacklog::instance().flush();
}

#pragma once

#include <functional>
#include <thread>
#include <utility>

#include <leat/runtime/channel.hpp>
#include <leat/runtime/task.hpp>

namespace support {

/// A plain thread that runs what it is given, in order. Nothing tells the giver when that is done,
/// since that would order the two threads, and hide their races from TSan.
class Helper {
 public:
  Helper() = default;
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { jobs_.close(); }

  leat::Task<> start(std::function<void()> job) { co_await jobs_.send(std::move(job)); }

 private:
  leat::Channel<std::function<void()>> jobs_{1};
  std::jthread thread_{[this] {
    while (const auto job = jobs_.blocking_receive()) (*job)();
  }};
};

}  // namespace support

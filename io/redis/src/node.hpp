#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <leat/runtime/mutex.hpp>

#include "pipeline.hpp"

namespace leat::detail::redis {

/// One server, and the owner of the pipeline to it.
class Node {
 public:
  explicit Node(Options options) : pipeline_(std::make_shared<Pipeline>(std::move(options))) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() { pipeline_->close(); }

  [[nodiscard]] Pipeline& pipeline() const noexcept { return *pipeline_; }
  [[nodiscard]] const std::string& address() const noexcept { return pipeline_->options().address; }

  /// Whether its last call failed in a way that suggests a failover.
  [[nodiscard]] bool is_suspect() const noexcept { return suspect_; }
  void set_suspect(bool suspect) noexcept { suspect_ = suspect; }

  /// Waits until so many replicas have the write that `call` has made. Fails with `RedisErrc::lost`
  /// if that can no longer be known.
  Task<Result<>> await_replicas(const Call& call, std::size_t replicas);

 private:
  /// The answer to a WAIT, which speaks for all the earlier writes of its own connection.
  struct Confirmation {
    std::uint64_t number = 0;
    std::uint64_t connection = 0;
    std::size_t replicas = 0;
  };

  std::shared_ptr<Pipeline> pipeline_;
  bool suspect_ = false;

  /// A WAIT holds up its connection, so one at a time is sent, for all who wait.
  Mutex wait_turn_;
  std::uint64_t waits_sent_ = 0;
  Confirmation latest_;
  RetryLog retry_log_;
};

}  // namespace leat::detail::redis

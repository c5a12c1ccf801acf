#include <utility>

#include <fmt/format.h>

#include <leat/redis/consumer.hpp>

#include "worker.hpp"

namespace leat::redis {
namespace {

ConsumerOptions checked(ConsumerOptions options) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) detail::fail(leat::Errc::misuse, fmt::format("redis::ConsumerOptions: {}", rule));
  };
  require(!options.stream.empty() && !options.group.empty() && !options.name.empty(),
          "stream, group and name must be given");
  require(options.max_held > 0 && options.max_attempts > 0 && options.max_deliveries > 0,
          "max_held, max_attempts and max_deliveries must be at least 1");
  require(options.reclaim_after > Duration::zero(), "reclaim_after must be above zero");
  require(options.dead_letters != options.stream, "dead_letters must be another stream");
  if (options.dead_letters.empty()) options.dead_letters = options.stream + ":dead";
  return options;
}

}  // namespace

const std::string* Entry::find(std::string_view name) const noexcept {
  for (const auto& [each, value] : fields) {
    if (each == name) return &value;
  }
  return nullptr;
}

const std::string& Entry::at(std::string_view name) const {
  if (const std::string* value = find(name)) return *value;
  detail::fail(leat::Errc::malformed, fmt::format("the entry {} has no field '{}'", id, name));
}

std::size_t Entry::weight() const noexcept {
  std::size_t bytes = sizeof(Entry) + id.size();
  for (const auto& field : fields)
    bytes += sizeof(field) + field.first.size() + field.second.size();
  return bytes;
}

Consumer::Consumer(const Options& server, ConsumerOptions options)
    : worker_(std::make_unique<detail::redis::Worker>(server, checked(std::move(options)))) {}

Consumer::~Consumer() = default;

Task<> Consumer::run(Handler handler) {
  return worker_->run(std::move(handler));
}

Task<> Consumer::run_with_stage(Handler call_stage) {
  worker_->expect_stage();
  return run(std::move(call_stage));
}

void Consumer::stop(detail::Delay grace) noexcept {
  worker_->stop(grace);
}

}  // namespace leat::redis

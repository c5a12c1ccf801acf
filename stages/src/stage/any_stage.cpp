#include <utility>

#include <leat/stages/detail/any_stage.hpp>

#include "stage/core.hpp"
#include "supervisor/supervision.hpp"

namespace leat::detail {

AnyStage::AnyStage(StageOptions options, Queue& fifo, HandlerInfo handler)
    : fifo_(fifo),
      core_(std::make_unique<StageCore>(*this, std::move(options), std::move(handler))) {}

AnyStage::~AnyStage() {
  if (Supervision* supervisor = core_->supervisor()) supervisor->remove(*core_);
}

bool AnyStage::finish_and_take_fast() {
  return core_->finish_and_take_fast(*WorkerRecord::current());
}

AnyStage::Offer AnyStage::offer(void* item, std::optional<std::size_t>& weight) {
  return core_->offer(item, weight);
}

bool AnyStage::try_inject(void* item) {
  return core_->try_inject(item);
}

bool AnyStage::start(StageRequest& request) {
  return core_->start(request);
}

void AnyStage::abandon(void* item) noexcept {
  core_->abandon(item);
}

void AnyStage::set_next(std::vector<AnyStage*> stages, CopyOutput copy) {
  check_can_configure("set_next");
  if (!next_stages_.empty()) {
    misuse("it has a next stage already: to send its outputs to several, write set_next(a, b)")
        .raise();
  }
  next_stages_ = std::move(stages);
  if (next_stages_.size() == 1) next_ = next_stages_.front();
  copy_output_ = copy;
}

void AnyStage::set_weigher(std::function<std::size_t(const void*)> weigh) {
  core_->set_weigher(std::move(weigh));
}

void AnyStage::set_on_drain(std::function<Task<>()> callback) {
  check_can_configure("on_drain");
  core_->set_on_drain(std::move(callback));
}

void AnyStage::set_keyed_queue(std::unique_ptr<Queue> queue) {
  core_->set_keyed_queue(std::move(queue));
}

void AnyStage::set_on_clogged(std::function<void()> callback) {
  check_can_configure("on_clogged");
  core_->set_on_clogged(std::move(callback));
}

void AnyStage::check_can_configure(std::string_view call) const {
  core_->check_can_configure(call);
}

void AnyStage::check_keeps_items() const {
  if (core_->keeps_items()) return;
  misuse("on_error cannot see an item that the handler has taken over: have the handler take In&")
      .raise();
}

void AnyStage::check_can_await_on_error() const {
  if (!core_->on_threads()) return;
  misuse(
      "on RunsOn::threads there is no loop to await on_error on: make it a plain function, "
      "which may use blocking_inject")
      .raise();
}

bool AnyStage::copies_items() const noexcept {
  return core_->options().retry.attempts > 1;
}

bool AnyStage::is_interruption(const std::exception_ptr& exception) const noexcept {
  return core_->is_interruption(exception);
}

Error AnyStage::misuse(std::string_view problem) const {
  return core_->error(Errc::misuse, problem);
}

const std::string& AnyStage::name() const noexcept {
  return core_->options().name;
}

StageStats AnyStage::stats() const {
  return core_->stats();
}

}  // namespace leat::detail

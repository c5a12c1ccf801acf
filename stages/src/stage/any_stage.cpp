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

AnyStage::Offer AnyStage::offer(void* item) {
  return core_->offer(item);
}

bool AnyStage::try_inject(void* item) {
  return core_->try_inject(item);
}

bool AnyStage::start(StageRequest& request) {
  return core_->start(request);
}

void AnyStage::set_next(AnyStage& next) {
  check_can_configure("set_next");
  next_ = &next;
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
  if (core_->handler().keeps_items) return;
  misuse("on_error cannot see an item that the handler has taken over: have the handler take In&")
      .raise();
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

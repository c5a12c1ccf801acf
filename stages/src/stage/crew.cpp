#include "stage/crew.hpp"

#include <algorithm>
#include <utility>

namespace leat::detail {

void Crew::add_post(Home& home, Lock& lock, std::string_view what) {
  posts_.emplace_back(home, lock, what);
}

void Crew::enlist(Worker& worker) noexcept {
  const auto emptiest = std::min_element(posts_.begin(), posts_.end(), [](auto& one, auto& other) {
    return one.workers < other.workers;
  });
  worker.post = static_cast<std::size_t>(emptiest - posts_.begin());
  worker.home = &emptiest->home;
  ++emptiest->workers;
  ++size_;
  ++counts_[static_cast<std::size_t>(worker.state)];
}

void Crew::set_state(Worker& worker, Worker::State state) noexcept {
  --counts_[static_cast<std::size_t>(std::exchange(worker.state, state))];
  ++counts_[static_cast<std::size_t>(state)];
  peak_ = std::max(peak_, active());
  if (state == Worker::State::gone) {
    --posts_[worker.post].workers;
    --size_;
  }
}

void Crew::rest(Worker& worker) noexcept {
  set_state(worker, Worker::State::idle);
  posts_[worker.post].idle.park(worker);
}

void Crew::wake_one(Place place) noexcept {
  const auto merit = [place](const Post& post) {
    const bool at_place = (&post.home == this_thread.home) == (place == Place::here);
    return std::pair(at_place && !post.idle.empty(), post.idle.size());
  };
  Post* chosen = &posts_.front();
  for (Post& post : posts_) {
    if (&post != chosen && merit(post) > merit(*chosen)) chosen = &post;
  }
  wake(chosen->idle.back());
}

void Crew::wake_all() noexcept {
  while (count(Worker::State::idle) > 0) wake_one(Place::here);
}

void Crew::retire(std::size_t count) noexcept {
  retiring_ += count;
  for (Post& post : posts_) {
    // As many from each post, since only one that has others to spare lets a worker go.
    const std::size_t woken = std::min(count, post.idle.size());
    for (std::size_t index = 0; index < woken; ++index) wake(post.idle.front());
  }
}

std::size_t Crew::reprieve(std::size_t count) noexcept {
  const std::size_t kept = std::min(count, retiring_);
  retiring_ -= kept;
  return kept;
}

bool Crew::take_retirement(const Worker& worker) noexcept {
  if (retiring_ == 0) return false;
  // The posts stay within one worker of each other.
  if (posts_[worker.post].workers * posts_.size() < size_) return false;
  --retiring_;
  return true;
}

std::size_t Crew::take_peak() noexcept {
  return std::exchange(peak_, active());
}

void Crew::wake(Worker& worker) noexcept {
  set_state(worker, Worker::State::coming);
  posts_[worker.post].idle.wake(worker);
}

}  // namespace leat::detail

// The steps that check what lives how long: a scope's objects and its body's locals, task-local
// values, and generators.

#include "steps.hpp"

namespace simulation {
namespace {

struct Label {
  int number;
  Counted counted{};
};

const leat::TaskLocal<Label> label;

/// Something that the blocks under `frame` may borrow.
class Lent {
 public:
  enum class Lasts : bool { if_cancelled, always };

  Lent(const Frame& frame, Lasts lasts) : frame_(frame), lasts_(lasts) {}
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;

  ~Lent() {
    if (lasts_ == Lasts::if_cancelled && !leat::unwinding()) return;
    expect(!frame_.has_children(), "a scope's tasks outlived what they borrow");
  }

 private:
  const Frame& frame_;
  Lasts lasts_;
  Counted counted_;
};

leat::Generator<int> blocks_and_numbers(Place place, int count) {
  for (int number = 0; number < count; ++number) {
    if (place.dice.one_in(2)) co_await run_block(place.inner());
    co_yield number;
  }
}

}  // namespace

void check_label(const Place& place) {
  const Label* const found = label.get();
  expect((found != nullptr ? found->number : 0) == place.label, "a task has the wrong value");
}

leat::Task<> bind_label(Place& here) {
  Place place = here.inner();
  place.label = 1 + static_cast<int>(here.dice.below(1000));
  const Label value{place.label};
  co_await label.with(value, run_block, place);
  check_label(here);
}

leat::Task<> lend_to_scope(Place& here) {
  Enclosing enclosing{nullptr, here.frame, here.first_free};
  co_await leat::with_scope([&](leat::Scope& scope) -> leat::Task<> {
    enclosing.scope = &scope;
    here.enclosing = &enclosing;
    (void)scope.make<Lent>(*here.frame, Lent::Lasts::always);
    const Lent local(*here.frame, Lent::Lasts::if_cancelled);
    for (std::size_t left = here.dice.below(4); left > 0; --left) spawn_block(here);
    co_await run_block(here.inner());
    if (here.dice.one_in(2)) co_return;
    co_await scope.join();
    expect(!here.frame->has_children(), "a join ended before the scope's tasks");
  });
}

leat::Task<> read_generator(Place& here) {
  const int count = static_cast<int>(here.dice.below(4));
  if (here.dice.one_in(2)) here.frame->deadline = leat::now() + here.ticks(6);
  leat::Generator<int> numbers = blocks_and_numbers(here.inner(), count);
  for (int expected = 0; expected <= count; ++expected) {
    if (here.dice.one_in(8)) co_return;
    const auto item = co_await leat::timeout(here.frame->deadline, numbers.next());
    if (item.timed_out()) {
      const auto later = co_await leat::attempt(numbers.next());
      expect(later.error() == leat::Errc::cancelled,
             "a cancelled generator went on, or just ended");
      co_return;
    }
    expect(item.value().value_or(count) == expected, "a generator lost an item");
    expect(item.value().has_value() == (expected < count), "a generator ended at the wrong time");
  }
}

}  // namespace simulation

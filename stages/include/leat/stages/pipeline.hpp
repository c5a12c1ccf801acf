#pragma once

#include <algorithm>  // For the range concepts. <ranges> is much slower to compile.
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <leat/runtime/channel.hpp>
#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/generator.hpp>
#include <leat/stages/supervisor.hpp>

namespace leat {
namespace detail {

template <class T>
Generator<T> read_channel(Channel<T>& channel) {
  while (auto item = co_await channel.receive()) co_yield std::move(*item);
}

template <class T>
Generator<T> read_generator(Generator<T>& generator) {
  while (auto item = co_await generator.next()) co_yield std::move(*item);
}

/// `Range` is a reference if the range is borrowed.
template <class Range, class T = std::ranges::range_value_t<Range>>
Generator<T> read_range(Range range) {
  // The items of a view belong to something else.
  constexpr bool owns_items = !std::is_reference_v<Range> && !std::ranges::view<Range>;
  for (auto&& item : range) {
    if constexpr (owns_items) {
      co_yield T(std::move(item));
    } else {
      co_yield T(std::forward<decltype(item)>(item));
    }
  }
}

/// What a pipeline owns. The supervisor is last, since it borrows the stages.
struct PipelineParts {
  explicit PipelineParts(const SupervisorOptions& options);
  ~PipelineParts();

  std::vector<std::shared_ptr<void>> stages;
  /// Puts the source's items into the first stage.
  std::function<Task<>()> feed;
  Supervisor supervisor;
};

Task<Report> run_pipeline(std::unique_ptr<PipelineParts> parts);

struct Feeder {
  template <class T, class Out>
  static Task<> feed(Generator<T> source, Stage<T, Out>& stage) {
    while (auto item = co_await source.next()) {
      // The source has given the item up, so it would be lost with this frame.
      const OnExit unless_queued([&] {
        if (item) stage.any_.abandon(std::addressof(*item));
      });
      co_await stage.inject(std::move(*item));
      item.reset();
    }
  }
};

/// Stands for the stage before the first.
template <class T>
struct PipelineSource {
  Generator<T> items;
};

}  // namespace detail

/// A straight line of stages, which `pipeline` begins. It owns ordinary `Stage`s and their
/// `Supervisor`. `Item` is what its last stage gives.
template <class Item, class Last>
class [[nodiscard(
    "a pipeline does nothing until it runs: write co_await pipeline.run()")]] Pipeline {
 public:
  /// Use `pipeline`.
  Pipeline(std::unique_ptr<detail::PipelineParts> parts, std::shared_ptr<Last> last) noexcept
      : last_(std::move(last)), parts_(std::move(parts)) {}

  /// Adds a stage. Its types follow from `handler`, and one that gives a `std::optional` filters.
  /// `set_up` is called at once with the `Stage&`, for `key_by`, `on_error` and the like.
  ///
  /// Fails as the stage's constructor does.
  template <class Handler, class SetUp>
  auto then(StageOptions options, Handler handler, SetUp set_up) && {
    if constexpr (std::is_void_v<Item>) {
      static_assert(detail::never<Handler>,
                    "the stage before this one has no output: have its handler return one");
    } else if constexpr (detail::can_be_stage<Item, Handler>) {
      using Out = detail::OutputOf<Item, Handler>;
      using Next = Stage<Item, Out>;
      static_assert(!detail::ReturnsWork<SetUp, Next&>,
                    "set_up is not awaited: write a plain function, [](auto& stage) { ... }");
      auto stage = std::make_shared<Next>(std::move(options), std::move(handler));
      set_up(*stage);
      parts().stages.push_back(stage);
      parts().supervisor.add(*stage);
      if constexpr (has_no_stage) {
        parts().feed = [source = last_, &first = *stage] {
          return detail::Feeder::feed(std::move(source->items), first);
        };
      } else {
        last_->set_next(*stage);
      }
      last_.reset();
      return Pipeline<Out, Next>(std::move(parts_), std::move(stage));
    }
  }

  /// The same for a stage that needs no setting up.
  template <class Handler>
  auto then(StageOptions options, Handler handler) && {
    return std::move(*this).then(std::move(options), std::move(handler), [](auto& /*stage*/) {});
  }

  /// Puts every item of the source through the stages, drains them, and gives their last report. If
  /// the source throws, the stages drain, and then that is rethrown. It does not compile if the
  /// last stage has outputs, which would be lost.
  ///
  /// Cancellation, and a handler's exception that no `on_error` takes: stops everything, as
  /// `Supervisor::run` does.
  Task<Report> run() && {
    static_assert(std::is_void_v<Item>,
                  "the last stage of a pipeline has outputs that would be lost: add "
                  ".then(options, handler) with a handler that returns nothing");
    parts();
    last_.reset();
    return detail::run_pipeline(std::move(parts_));
  }

 private:
  static constexpr bool has_no_stage = requires(Last& last) { last.items; };

  detail::PipelineParts& parts() {
    if (!parts_) detail::fail(Errc::misuse, "this pipeline has been run, or moved from");
    return *parts_;
  }

  // First, so that it is destroyed after the supervisor.
  std::shared_ptr<Last> last_;
  std::unique_ptr<detail::PipelineParts> parts_;
};

/// Begins a pipeline that reads `source`: a generator, a channel or a range. An lvalue is borrowed,
/// and must outlive the run. The source is no stage, and is read only as the first one has room.
///
///     co_await leat::pipeline(urls).then({.name = "fetch"}, fetch).then({}, store).run();
template <class T>
auto pipeline(Generator<T>&& source, const SupervisorOptions& options = {}) {
  using Source = detail::PipelineSource<T>;
  return Pipeline<T, Source>(std::make_unique<detail::PipelineParts>(options),
                             std::make_shared<Source>(Source{std::move(source)}));
}

/// The same for a generator that is borrowed.
template <class T>
auto pipeline(Generator<T>& source, const SupervisorOptions& options = {}) {
  return pipeline(detail::read_generator(source), options);
}

/// The same for a channel, which is read until it is closed and empty.
template <class T>
auto pipeline(Channel<T>& source, const SupervisorOptions& options = {}) {
  return pipeline(detail::read_channel(source), options);
}

/// The same for a range. The items of an rvalue container are moved. If the range has a size, that
/// is the default for `options.total`.
template <std::ranges::input_range Range>
auto pipeline(Range&& source, SupervisorOptions options = {}) {
  if constexpr (std::ranges::sized_range<Range>) {
    if (options.total == 0) options.total = static_cast<std::uint64_t>(std::ranges::size(source));
  }
  return pipeline(detail::read_range<Range>(std::forward<Range>(source)), options);
}

}  // namespace leat

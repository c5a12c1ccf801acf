#pragma once

#include <utility>

#include <leat/stages/options.hpp>

namespace leat {

namespace detail {

template <class Handler>
struct Batched {
  BatchOptions options;
  Handler handler;
};

template <class Factory>
struct PerWorker {
  Factory factory;
};

}  // namespace detail

/// Makes a stage's handler of one that takes a `std::span<In>`. A batch goes out when it is full,
/// when it has lingered, when an injector waits for `max_bytes`, and in the drain.
///
/// If the stage has outputs, the handler returns a `std::vector<Out>` of any length. A batch that
/// has calls in it needs one output for each item, and otherwise fails with `Errc::misuse`.
///
/// If the handler throws, every item of the batch has failed, unless `StageOptions::retry` splits
/// the batch.
template <class Handler>
detail::Batched<Handler> batched(BatchOptions options, Handler handler) {
  return {options, std::move(handler)};
}

/// Gives each worker a handler of its own, which `factory()` makes on the worker's thread and which
/// is destroyed there. Except on `RunsOn::threads`, the factory may be a coroutine. It combines
/// with `batched`, either one inside the other.
///
/// A worker counts against the stage's limits from when its factory begins, so give a factory that
/// connects to something a timeout.
///
/// If the factory throws, that is logged, and the stage goes on with the workers that it has and
/// tries again after 0.1 to 5 s. If it has none, the supervisor stops.
template <class Factory>
detail::PerWorker<Factory> per_worker(Factory factory) {
  return {std::move(factory)};
}

}  // namespace leat

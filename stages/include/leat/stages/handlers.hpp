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
/// when it has lingered, or in the drain. If the stage has outputs, the handler returns a
/// `std::vector<Out>`: of any length, but `call` needs one output for each input.
/// If it throws, every item of the batch has failed.
template <class Handler>
detail::Batched<Handler> batched(BatchOptions options, Handler handler) {
  return {options, std::move(handler)};
}

/// Gives each worker a handler of its own, which `factory()` makes on the worker's thread and which
/// is destroyed there. Except on `RunsOn::threads`, the factory may be a coroutine. If it throws,
/// the stage goes on with the workers that it has and tries again later; if it has none, the
/// supervisor stops. It combines with `batched`, either one inside the other.
template <class Factory>
detail::PerWorker<Factory> per_worker(Factory factory) {
  return {std::move(factory)};
}

}  // namespace leat

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include <leat/rpc/client.hpp>
#include <leat/runtime/detail/bound.hpp>

namespace leat::detail::rpc {

using leat::rpc::Client;
using Arguments = std::span<const msgpack::object>;

// A bound function appends its result to `reply`, or throws. The arguments outlive the call.
using Function = std::function<void(Client& caller, Arguments arguments, Output& reply)>;
using Coroutine = std::function<Task<>(Client& caller, Arguments arguments, Output& reply)>;
using Method = std::variant<Function, Coroutine>;

[[noreturn]] void refuse_count(std::size_t expected, std::size_t given);
[[noreturn]] void refuse_argument(std::size_t index, const msgpack::object& given);
[[noreturn]] void refuse_argument(std::size_t index, const MissingField& missing);

template <class T>
T decode_argument(Arguments arguments, std::size_t index) {
  try {
    return decode<T>(arguments[index]);
  } catch (const MissingField& missing) {
    refuse_argument(index, missing);
  } catch (const msgpack::type_error&) {
    refuse_argument(index, arguments[index]);
  }
}

/// Makes a value for each of a function's parameters.
template <class... Ps>
struct Parameters {
  using Values = std::tuple<std::remove_cvref_t<Ps>...>;

  static Values from(Client& /*caller*/, Arguments arguments) {
    if (arguments.size() != sizeof...(Ps)) refuse_count(sizeof...(Ps), arguments.size());
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Values{decode_argument<std::remove_cvref_t<Ps>>(arguments, I)...};
    }(std::index_sequence_for<Ps...>{});
  }
};

template <class... Ps>
struct Parameters<Client&, Ps...> {
  static auto from(Client& caller, Arguments arguments) {
    return std::tuple_cat(std::tie(caller), Parameters<Ps...>::from(caller, arguments));
  }
};

template <class Value, class... Ps, class F>
void call_function(F& fn, Client& caller, Arguments arguments, Output& reply) {
  auto values = Parameters<Ps...>::from(caller, arguments);
  const auto run = [&fn](auto&... each) -> Value { return fn(static_cast<Ps&&>(each)...); };
  if constexpr (std::is_void_v<Value>) {
    std::apply(run, values);
    encode(reply, msgpack::type::nil_t());
  } else {
    encode(reply, std::apply(run, values));
  }
}

template <class Value, class... Ps, class F>
Task<> call_coroutine(F& fn, Client& caller, Arguments arguments, Output& reply) {
  auto values = Parameters<Ps...>::from(caller, arguments);
  const auto run = [&fn](auto&... each) {
    return call_in_task<Value>(fn, static_cast<Ps&&>(each)...);
  };
  if constexpr (std::is_void_v<Value>) {
    co_await std::apply(run, values);
    encode(reply, msgpack::type::nil_t());
  } else {
    const Value result = co_await std::apply(run, values);
    encode(reply, result);
  }
}

template <class F, class... Ps>
Method make_method(F given, Types<Ps...> /*parameters*/) {
  using Returned = std::invoke_result_t<F&, Ps...>;
  using Value = typename Awaited<Returned>::type;
  // Shared, since `std::function` takes only what can be copied.
  auto fn = std::make_shared<F>(std::move(given));
  if constexpr (Awaitable<Returned>) {
    return Method(std::in_place_type<Coroutine>, [fn](Client& caller, Arguments in, Output& out) {
      return call_coroutine<Value, Ps...>(*fn, caller, in, out);
    });
  } else {
    return Method(std::in_place_type<Function>, [fn](Client& caller, Arguments in, Output& out) {
      call_function<Value, Ps...>(*fn, caller, in, out);
    });
  }
}

}  // namespace leat::detail::rpc

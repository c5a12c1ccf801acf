#include "transfer.hpp"

#include <fmt/format.h>

#include <leat/runtime/detail/on_exit.hpp>
#include <leat/runtime/timeout.hpp>

#include "text.hpp"

namespace leat::http::detail {
namespace {

using Fate = ConnectionPool::Lease::Fate;

/// A request that can be repeated does not pay for checking a connection that was just in use.
constexpr Duration surely_fresh = std::chrono::milliseconds(1);

/// A server that ends its connections after a few requests refuses the rest, time after time. So
/// after a few refusals a request opens a connection, on which it is the first.
constexpr int refusals_before_going_first = 3;
constexpr int most_refusals = 5;

}  // namespace

void Outgoing::fail(std::error_code code, std::string_view why) const {
  leat::detail::fail(code, fmt::format("{} {} ({})", method, url.redacted(), why));
}

bool is_idempotent(std::string_view method) noexcept {
  return method == "GET" || method == "HEAD" || method == "PUT" || method == "DELETE" ||
         method == "OPTIONS" || method == "TRACE";
}

Task<ResponseHead> Transfer::send() {
  lease_.emplace(core_->pool, request_.url.origin());
  lease_->admit(co_await lease_->await_turn());
  const bool may_repeat = is_idempotent(request_.method) && !request_.body.is_streamed();
  // A connection in the pool may be of a kind that cannot be handed over.
  bool needs_new = !request_.upgrade.empty();
  bool has_met_stale = false;
  int refusals = 0;
  while (true) {
    bool is_reused = false;
    if (!needs_new) is_reused = co_await share_connection(may_repeat);
    if (!is_reused) lease_->use(co_await core_->connector.connect(request_));
    const bool multiplexes = lease_->connection().multiplexes();
    exchange_ = lease_->connection().begin(request_);
    std::optional<ResponseHead> head = co_await exchange_->send();
    // Some servers send a 408 as they close an idle connection.
    const bool was_stale = is_reused && (!head || (head->status == 408 && !multiplexes));
    if (!head && exchange_->was_refused() && ++refusals < most_refusals) {
      needs_new = refusals >= refusals_before_going_first;
    } else if (was_stale && may_repeat && !std::exchange(has_met_stale, true)) {
      // The other idle ones are older still. But all who have lost one together share the next.
      needs_new = !multiplexes;
    } else {
      if (!head) exchange_->throw_lost();
      co_return std::move(*head);
    }
    exchange_.reset();
    lease_->put_back(Fate::dropped);
  }
}

Task<bool> Transfer::share_connection(bool may_repeat) {
  const bool may_multiplex = core_->connector.versions_for(request_) != Versions::only_http1;
  while (true) {
    const bool is_reused = co_await reuse_connection(may_repeat);
    if (is_reused || !may_multiplex) co_return is_reused;
    const bool has_new_one = co_await lease_->await_opening();
    if (!has_new_one) co_return false;
  }
}

Task<bool> Transfer::reuse_connection(bool may_repeat) {
  while (const std::optional<Duration> idle = lease_->reuse()) {
    if (may_repeat && *idle < surely_fresh) co_return true;
    // If this is cancelled, what it has seen is lost.
    bool is_sound = false;
    const leat::detail::OnExit judge([&] {
      if (!is_sound) lease_->put_back(Fate::dropped);
    });
    const bool is_stale = co_await lease_->connection().is_stale();
    is_sound = !is_stale && *idle < core_->options.idle_time;
    if (is_sound) co_return true;
  }
  co_return false;
}

void Transfer::undo_gzip(ResponseHead& head) {
  // A range of a compressed body cannot be undone by itself.
  if (head.length == 0U || head.status == 206) return;
  const std::string_view coding = head.headers.get("Content-Encoding").value_or("");
  if (!equal_ignoring_case(coding, "gzip") && !equal_ignoring_case(coding, "x-gzip")) return;
  decompressor_ = std::make_unique<Decompressor>();
  head.headers.remove("Content-Encoding");
  head.headers.remove("Content-Length");
  head.length.reset();
}

Task<std::string_view> Transfer::read_some() {
  return decompressor_ ? read_decompressed() : read_raw();
}

Task<std::string_view> Transfer::read_raw() {
  if (!exchange_) co_return std::string_view();
  const std::string_view piece = co_await exchange_->read_some();
  raw_size_ += piece.size();
  if (!request_.streams_response && raw_size_ > request_.body_size) request_.fail(body_too_large);
  if (piece.empty()) {
    trailers_ = exchange_->trailers();
    release_connection();
  }
  co_return piece;
}

Task<std::string_view> Transfer::read_decompressed() {
  // One buffer may expand to a thousand pieces, none of which would otherwise be cancellable.
  co_await leat::detail::Checkpoint();
  while (true) {
    const std::string_view piece = decompressor_->next();
    if (decompressor_->failed()) request_.fail(Errc::malformed, "the body is not valid gzip");
    if (!piece.empty()) co_return piece;
    const std::string_view raw = co_await read_raw();
    if (raw.empty()) break;
    decompressor_->feed(raw);
  }
  if (!decompressor_->is_whole()) request_.fail(Errc::truncated, "the body's gzip is cut short");
  co_return std::string_view();
}

Task<> Transfer::skip_body(const ResponseHead& head) {
  constexpr std::uint64_t most_bytes = std::uint64_t{16} * 1024;
  const auto skip = [this]() -> Task<> {
    while (exchange_ && raw_size_ <= most_bytes) co_await read_raw();
  };
  if (head.length.value_or(0) <= most_bytes) {
    std::ignore = co_await attempt(timeout(std::chrono::milliseconds(100), skip()));
  }
  release_connection();
}

void Transfer::release_connection() noexcept {
  exchange_.reset();
  lease_.reset();
}

}  // namespace leat::http::detail

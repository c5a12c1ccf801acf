// An order service, on every core:
//
//   POST /orders   takes {"item": "tea", "quantity": 2}, has it priced, and stores it
//   GET /live      is a WebSocket that gives each order as it is stored
//   GET /metrics   is for Prometheus
//
// A 201 means that the order is stored, and a 503 that it is not. The pricing API gets the same
// JSON by POST, and answers {"cents": 500}, or 404 for an item that it does not know.
// With LEAT_LOG=info there is an access log. Each line about a request begins with its id.

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>

#include <leat/postgres.hpp>
#include <leat/stages.hpp>
#include <leat/websocket.hpp>

#include "common/server.hpp"

namespace {

using namespace std::chrono_literals;
using leat::Task;
using leat::http::Request;
using leat::http::Response;
using Json = nlohmann::json;

constexpr const char* schema = R"(
  create table if not exists orders (
    id bigserial primary key, item text not null, quantity int not null, cents bigint not null);
  create table if not exists sales (item text primary key, cents bigint not null))";

struct Options {
  example::ServerOptions server;
  std::string pricing;
  std::optional<std::string> database;
  leat::Duration timeout = 1s;
  std::size_t threads = leat::core_count();
};

struct Order {
  std::string item;
  int quantity = 0;
};

std::optional<Order> parse_order(const std::string& text) {
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || !json["item"].is_string()) return std::nullopt;
  const Json& quantity = json["quantity"];
  if (!quantity.is_number_unsigned() || quantity < 1 || quantity > 1000) return std::nullopt;
  Order order{json["item"].get<std::string>(), quantity.get<int>()};
  // PostgreSQL's text cannot hold a NUL.
  if (order.item.find('\0') != std::string::npos) return std::nullopt;
  return order;
}

std::int64_t parse_cents(const std::string& text) {
  const Json cents = Json::parse(text).at("cents");
  // The JSON library would silently round a fraction, or wrap a huge number around.
  if (cents.is_number_integer() && cents.get<std::int64_t>() >= 0) return cents.get<std::int64_t>();
  throw std::runtime_error("the price is not a whole number of cents: " + cents.dump());
}

/// A 404 is an answer. Any other error is thrown, so that the stage tries again.
Task<Response> ask_price(const leat::http::Client& web, std::string url, Order order) {
  const Json question{{"item", order.item}, {"quantity", order.quantity}};
  const leat::http::Headers headers{{"Content-Type", "application/json"},
                                    {"X-Request-Id", leat::http::request_id()}};
  Response quote = co_await web.post(url, question.dump(), {.headers = headers});
  if (quote.status() != 404) quote.check();
  co_return quote;
}

/// Stores the order and adds it to its item's sales, or does neither. Gives the order as JSON.
Task<std::string> store(leat::postgres::Client& db, Order order, std::int64_t cents) {
  Json stored{{"item", order.item}, {"quantity", order.quantity}, {"cents", cents}};
  co_await db.transaction([&](leat::postgres::Transaction& t) -> Task<> {
    const auto [id] = co_await t.query_one<std::int64_t>(
        "insert into orders (item, quantity, cents) values ($1, $2, $3) returning id", order.item,
        order.quantity, cents);
    co_await t.execute(
        "insert into sales values ($1, $2) "
        "on conflict (item) do update set cents = sales.cents + $2",
        order.item, cents);
    stored["id"] = id;
  });
  co_return stored.dump();
}

/// A client that falls too far behind fails here, and so is disconnected.
Task<> send_updates(leat::websocket::Socket& socket, leat::Broadcast<std::string>& updates) {
  auto subscriber = updates.subscribe();
  const auto send = [&]() -> Task<> {
    while (const auto update = co_await subscriber.receive()) co_await socket.send(*update);
  };
  // Pages often send heartbeats, which would pile up.
  const auto ignore_messages = [&]() -> Task<> {
    while (co_await socket.receive()) continue;
  };
  co_await leat::when_any(send(), ignore_messages());
}

Task<> app(Options options) {
  leat::postgres::Client db(options.database.value_or(""));
  co_await db.execute(schema);

  const leat::http::Client web;
  leat::Stage<Order, Response> pricing(
      {.name = "pricing",
       .runs_on = leat::RunsOn::all_loops,
       .shed_after = options.timeout,
       .timeout = options.timeout,
       .retry = {.attempts = 3, .backoff = 20ms}},
      [&](const Order& order) { return ask_price(web, options.pricing, order); });
  leat::Supervisor supervisor(pricing);
  leat::Broadcast<std::string> updates(1024);

  const auto place = [&](Order order) -> Task<Response> {
    const Response quote = co_await pricing.call(order);
    if (quote.status() == 404) co_return Response::error(422, "there is no such item");
    const std::int64_t cents = parse_cents(quote.body());
    const auto stored = co_await leat::timeout(options.timeout, store(db, order, cents));
    updates.send(stored.value());
    Response response(201, stored.value());
    response.set_header("Content-Type", "application/json");
    co_return response;
  };

  leat::http::Metrics metrics;
  leat::http::Router router;
  router.use(leat::http::access_log());
  router.use(metrics);
  router.post("/orders", [&](Request& request) -> Task<Response> {
    const std::optional<Order> order = parse_order(co_await request.body());
    if (!order) co_return Response::error(400, "an order has an item, and a quantity of 1 to 1000");
    leat::Result<Response> placed = co_await leat::attempt(place(*order));
    if (placed) co_return *std::move(placed);
    leat::log::warning("an order failed: {}", placed.message());
    // Only if the reply to COMMIT was lost may the order be stored all the same.
    co_return Response::error(placed.error() == leat::postgres::Errc::outcome_unknown ? 500 : 503);
  });
  router.get("/live", leat::websocket::Endpoint([&](leat::websocket::Socket& socket) {
               return send_updates(socket, updates);
             }));
  router.get("/metrics",
             [&](Request&) { return metrics.page(leat::prometheus(supervisor.report())); });

  leat::http::Server server(std::move(router), {.body_size = 1024});
  auto listener = leat::TcpListener::bind(options.server.address());
  const auto stop_on_signal = [&]() -> Task<> {
    co_await example::announce_until_signal(listener.address());
    co_await server.shutdown(listener, options.server.grace);
  };
  co_await supervisor.run(leat::when_all(
      server.serve(listener, {.runs_on = leat::RunsOn::all_loops}), stop_on_signal()));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("Takes orders as JSON, has them priced, and stores them in PostgreSQL.");
  Options options;
  example::add_server_options(program, options.server);
  program.add("--pricing", options.pricing, "The URL of the pricing API");
  program.add("--database", options.database, "A connection string, in place of PGHOST and so on");
  program.add("--timeout", options.timeout, "For each call of the pricing API or the database");
  program.add("--threads", options.threads, "How many loops there are");
  return program.run(argc, argv, [&] {
    options.pricing = leat::http::Url(options.pricing).text();
    return leat::run_main({.threads = options.threads}, app, options);
  });
}

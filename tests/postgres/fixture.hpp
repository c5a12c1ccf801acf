#pragma once

// The tests share the server that scripts/with_postgres.sh has started.

#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <leat/postgres.hpp>

#include "support/backend.hpp"

namespace postgres = leat::postgres;

namespace postgres_test {

using leat::Task;
using postgres::Errc;
using support::mentions;

/// The path of the server's socket.
std::string socket_path();

/// A connection string for the server. `more` comes last, and so wins.
std::string server(std::string_view more = "");

/// SIGINT asks for a fast shutdown, and SIGQUIT is a crash.
Task<> stop_server(int signal);
Task<> start_server();

/// Polls until `condition` holds, and throws if that takes a minute.
Task<> until(std::function<Task<bool>()> condition);

/// The one value that a query gives.
template <class T, class... Args>
Task<T> value_of(postgres::Queries& db, std::string sql, Args... args) {
  co_return std::get<0>(co_await db.query_one<T>(sql, args...));
}

/// Drops the table `t`, and makes it anew with these columns.
Task<> make_table(postgres::Client& db, std::string columns);
Task<int> count_rows(postgres::Queries& db);

/// Waits until exactly `count` of the server's processes are inside `pg_sleep`.
Task<> until_asleep(int count);

/// Cancels `task` once the server is inside `pg_sleep`, and waits until it no longer is.
Task<> cancel_when_asleep(Task<> task);

/// The process of the connection that a client of one has.
Task<int> process_of(postgres::Queries& db);

}  // namespace postgres_test

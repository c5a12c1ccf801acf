// A change of the schema can leave a prepared statement stale: the server then refuses it for good,
// though the same SQL would work. Such statements are retired, and the exchange is repeated, which
// is safe as long as nothing of it has taken effect.
//
// Inside a transaction any error is the end. So there the statements that return rows are first
// described under a savepoint, in the same round trip. That finds a stale one without harm, and its
// locks keep a sound one so. The savepoint writes nothing, and so uses no transaction ID.

#include "exchange.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include <leat/runtime/sleep.hpp>

#include "staleness.hpp"

namespace leat::detail::postgres {
namespace {

using leat::postgres::Rows;
using Form = Statement::Argument::Form;

/// Whether a string in it must be sent in one way as text, and in another as a `bytea`.
bool depends_on_parameter_types(const Statement& statement) noexcept {
  const auto is_special = [](unsigned char byte) {
    return byte == 0 || byte == '\\' || byte > 127;
  };
  return std::ranges::any_of(statement.arguments(), [&](const Statement::Argument& argument) {
    return argument.form == Form::string &&
           std::ranges::any_of(statement.value_of(argument), is_special);
  });
}

/// One attempt to run some statements.
class Exchange {
 public:
  Exchange(Connection& connection, std::span<const Statement> statements) noexcept
      : connection_(connection), statements_(statements) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  Task<> run();

  /// The server's first error, after which it skips the rest.
  [[nodiscard]] const std::optional<PgError>& failure() const noexcept { return failure_; }
  std::vector<Rows> take_results() noexcept { return std::move(results_); }

  /// Whether it has failed in a way that another attempt may mend, and can be undone.
  [[nodiscard]] bool is_worth_repeating() const noexcept;

 private:
  enum class Step : std::uint8_t { check, parse, describe, execute, sync };

  /// A command whose reply is due.
  struct Due {
    Step step;
    std::size_t statement = 0;
    Prepared* prepared = nullptr;
    /// Whether the server had the statement before this exchange.
    bool is_reused = false;
  };

  /// Which of the server's statements runs one of ours.
  struct Plan {
    Prepared& prepared;
    bool needs_parse = false;
    bool is_reused = false;
  };

  PGconn* raw() const noexcept { return connection_.raw(); }
  StatementCache& cache() const noexcept { return connection_.statements(); }

  void expect(int status_of_sending, Due due);
  void send_staleness_check();
  Plan plan_for(const Statement& statement);
  void send_parse(std::size_t index, Prepared& prepared);
  void send_describe(std::size_t index, Prepared& prepared);
  void send_execute(std::size_t index, Prepared& prepared, bool is_reused);

  Task<> send_large(std::function<void()> send);
  Task<> catch_up();
  Task<> read_all_replies();
  Task<> send_queued();
  void read_replies();
  void handle_reply(const Due& due, RawResult result);
  void note_failure(const Due& due, const PGresult* report);

  Connection& connection_;
  std::span<const Statement> statements_;
  std::vector<Due> due_;
  std::size_t answered_ = 0;
  /// What is known of the statements that the cache does not keep, by their keys.
  std::unordered_map<std::string_view, Prepared> unnamed_;
  /// That of the statement which was sent last.
  const Prepared* previous_ = nullptr;
  std::vector<Rows> results_;
  std::optional<PgError> failure_;
  /// The keys of the new statements that the server has refused or skipped.
  std::vector<std::string_view> refused_;
  bool met_stale_statement_ = false;
  bool failed_in_check_ = false;
  bool has_committed_ = false;
  bool began_in_transaction_ = connection_.in_transaction();
};

// Only here is anything taken out of the cache, since `due_` points into it.
Exchange::~Exchange() {
  if (!failure_ && connection_.is_quiet()) return;
  try {
    for (const std::string_view key : refused_) cache().forget(key);
    for (const Statement& statement : statements_) {
      const Prepared* const prepared = cache().find(statement.key());
      if (prepared != nullptr && (met_stale_statement_ || !prepared->described)) {
        cache().retire(statement.key());
      }
    }
  } catch (const std::bad_alloc&) {
    connection_.mark_broken();
  }
}

bool Exchange::is_worth_repeating() const noexcept {
  if (!met_stale_statement_) return false;
  return began_in_transaction_ ? failed_in_check_ : !has_committed_ && connection_.is_idle();
}

Task<> Exchange::run() {
  due_.reserve(statements_.size() + 1);
  results_.reserve(statements_.size());
  connection_.begin_request();
  connection_.check_sent(PQenterPipelineMode(raw()));
  if (began_in_transaction_) send_staleness_check();

  std::size_t unflushed = 0;
  for (std::size_t index = 0; index < statements_.size() && !failure_; ++index) {
    const Statement& statement = statements_[index];
    const Plan plan = plan_for(statement);
    const auto parse = [&] { send_parse(index, plan.prepared); };
    const auto execute = [&] { send_execute(index, plan.prepared, plan.is_reused); };

    if (plan.needs_parse && statement.sql().size() >= large_message) {
      co_await send_large(parse);
    } else if (plan.needs_parse) {
      parse();
    }
    if (!plan.prepared.described && depends_on_parameter_types(statement)) {
      if (plan.prepared.name.empty()) send_describe(index, plan.prepared);
      co_await catch_up();
      if (failure_) break;
    }
    if (statement.size() >= large_message) {
      co_await send_large(execute);
    } else {
      execute();
    }

    previous_ = &plan.prepared;
    unflushed += statement.size();
    if (unflushed >= piece_size) {
      co_await send_queued();
      unflushed = 0;
    }
  }
  expect(PQpipelineSync(raw()), {Step::sync});
  co_await read_all_replies();
  connection_.check_sent(PQexitPipelineMode(raw()));
}

void Exchange::expect(int status_of_sending, Due due) {
  connection_.check_sent(status_of_sending);
  due_.push_back(due);
}

void Exchange::send_staleness_check() {
  const auto send = [&](const char* sql) {
    expect(PQsendQueryParams(raw(), sql, 0, nullptr, nullptr, nullptr, nullptr, 0), {Step::check});
  };
  std::unordered_set<const Prepared*> checked;
  for (std::size_t index = 0; index < statements_.size(); ++index) {
    Prepared* const prepared = cache().find(statements_[index].key());
    if (prepared == nullptr || !prepared->returns_rows) continue;
    if (!checked.insert(prepared).second) continue;
    if (checked.size() == 1) send("savepoint leat_check");
    expect(PQsendDescribePrepared(raw(), prepared->name.c_str()),
           {Step::check, index, prepared, true});
  }
  if (!checked.empty()) send("release leat_check");
}

auto Exchange::plan_for(const Statement& statement) -> Plan {
  if (statement.recurs()) {
    if (Prepared* const kept = cache().find(statement.key())) {
      if (!risks_wrong_time(statement, *kept, raw())) {
        return {.prepared = *kept, .is_reused = kept->described};
      }
    } else if (Prepared* const added = cache().add(statement.key())) {
      return {.prepared = *added, .needs_parse = true};
    }
  }
  // Straight after its own use, the unnamed statement is still there, and its locks keep it sound.
  Prepared& unnamed = unnamed_[statement.key()];
  return {.prepared = unnamed, .needs_parse = &unnamed != previous_};
}

void Exchange::send_parse(std::size_t index, Prepared& prepared) {
  const Statement& statement = statements_[index];
  fmt::basic_memory_buffer<Oid, 16> types;
  for (const Statement::Argument& argument : statement.arguments()) types.push_back(argument.type);
  expect(PQsendPrepare(raw(), prepared.name.c_str(), statement.sql().data(),
                       static_cast<int>(types.size()), types.data()),
         {Step::parse, index, &prepared});
  if (!prepared.name.empty()) send_describe(index, prepared);
}

void Exchange::send_describe(std::size_t index, Prepared& prepared) {
  expect(PQsendDescribePrepared(raw(), prepared.name.c_str()), {Step::describe, index, &prepared});
}

void Exchange::send_execute(std::size_t index, Prepared& prepared, bool is_reused) {
  constexpr std::size_t largest_value = (std::size_t{1} << 30) - 1024;
  const Statement& statement = statements_[index];
  fmt::basic_memory_buffer<const char*, 16> values;
  fmt::basic_memory_buffer<int, 16> sizes;
  fmt::basic_memory_buffer<int, 16> formats;
  for (const Statement::Argument& argument : statement.arguments()) {
    const std::size_t position = values.size();
    const std::string_view value = statement.value_of(argument);
    const bool wants_bytes = position < prepared.parameter_types.size() &&
                             prepared.parameter_types[position] == oid::bytea;
    const bool is_binary =
        argument.form == Form::binary || (argument.form == Form::string && wants_bytes);
    if (!is_binary) refuse_nul(value, "an argument that is no bytea");
    if (value.size() > largest_value) fail(leat::Errc::too_large, "postgres: an argument of 1 GiB");
    values.push_back(argument.form == Form::null ? nullptr : value.data());
    sizes.push_back(static_cast<int>(value.size()));
    formats.push_back(is_binary ? 1 : 0);
  }
  expect(PQsendQueryPrepared(raw(), prepared.name.c_str(), static_cast<int>(values.size()),
                             values.data(), sizes.data(), formats.data(), 0),
         {Step::execute, index, &prepared, is_reused});
}

Task<> Exchange::send_large(std::function<void()> send) {
  co_await catch_up();
  co_await connection_.send_on_thread(std::move(send));
}

/// Reads the replies that are due in the middle of the pipeline.
Task<> Exchange::catch_up() {
  connection_.check_sent(PQsendFlushRequest(raw()));
  co_await read_all_replies();
}

Task<> Exchange::read_all_replies() {
  connection_.flush();
  for (read_replies(); answered_ < due_.size(); read_replies()) co_await connection_.wait();
}

/// Keeps libpq's buffers small during a long batch, and lets other tasks run.
Task<> Exchange::send_queued() {
  while (!connection_.flush()) {
    read_replies();
    co_await connection_.wait();
  }
  read_replies();
  co_await yield();
}

void Exchange::read_replies() {
  while (answered_ < due_.size() && connection_.has_result()) {
    const Due& due = due_[answered_];
    RawResult result = connection_.take_result();
    // A null ends the reply to every command but a sync, which has an error first if COMMIT fails.
    const bool ends_reply = due.step == Step::sync
                                ? result && PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC
                                : !result;
    if (ends_reply) {
      ++answered_;
    } else if (result) {
      handle_reply(due, std::move(result));
    }
  }
}

void Exchange::handle_reply(const Due& due, RawResult result) {
  connection_.refuse_copy(result.get());
  const ExecStatusType status = PQresultStatus(result.get());
  if (status == PGRES_FATAL_ERROR || status == PGRES_PIPELINE_ABORTED) {
    if (!failure_) note_failure(due, result.get());
    if (due.step == Step::parse && !due.prepared->name.empty()) {
      refused_.push_back(statements_[due.statement].key());
    }
  } else if (due.step == Step::describe) {
    Prepared& prepared = *due.prepared;
    prepared.returns_rows = PQnfields(result.get()) > 0;
    for (int position = 0; position < PQnparams(result.get()); ++position) {
      prepared.parameter_types.push_back(PQparamtype(result.get(), position));
    }
    prepared.described = true;
  } else if (due.step == Step::execute) {
    has_committed_ |= std::string_view(PQcmdStatus(result.get())) == "COMMIT";
    results_.emplace_back(std::move(result));
  }
}

void Exchange::note_failure(const Due& due, const PGresult* report) {
  const bool names_statement = statements_.size() > 1 && due.prepared != nullptr;
  failure_ = error_of(report,
                      names_statement ? fmt::format("index {} of the batch: ", due.statement) : "");
  met_stale_statement_ = due.is_reused && suggests_stale_statement(report);
  failed_in_check_ = due.step == Step::check;
}

}  // namespace

Task<std::vector<Rows>> run_statements(Connection& connection,
                                       std::span<const Statement> statements) {
  for (const Statement& statement : statements) refuse_nul(statement.sql(), "the SQL");
  for (bool is_repeat = false;; is_repeat = true) {
    {
      Exchange exchange(connection, statements);
      co_await exchange.run();
      if (!exchange.failure()) co_return exchange.take_results();
      if (is_repeat || !exchange.is_worth_repeating()) raise(*exchange.failure());
    }
    if (connection.in_transaction()) {
      co_await connection.run_script("rollback to leat_check; release leat_check");
    }
  }
}

}  // namespace leat::detail::postgres

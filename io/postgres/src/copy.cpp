#include <algorithm>
#include <utility>

#include <leat/postgres/queries.hpp>
#include <leat/runtime/sleep.hpp>

#include "with_connection.hpp"

namespace leat::detail::postgres {
namespace {

using leat::postgres::CopyWriter;
using CopyBody = std::function<Task<>(CopyWriter&)>;

Task<> begin_copy(Connection& connection, std::string_view sql, ExecStatusType direction) {
  connection.send_script(sql);
  RawResult result = co_await connection.next_result();
  if (PQresultStatus(result.get()) == direction) co_return;
  co_await connection.finish_script(std::move(result));
  misuse(direction == PGRES_COPY_IN ? "copy_in needs a COPY FROM STDIN"
                                    : "copy_out needs a COPY TO STDOUT");
}

Task<std::uint64_t> finish_copy(Connection& connection) {
  RawResult result = co_await connection.next_result();
  co_return co_await connection.finish_script(std::move(result));
}

Task<std::uint64_t> run_copy_in(SourcePtr source, std::string sql, CopyBody body) {
  const auto copy = [&](Connection& connection) -> Task<std::uint64_t> {
    co_await begin_copy(connection, sql, PGRES_COPY_IN);
    CopyWriter writer(connection);
    co_await body(writer);
    co_await writer.flush();
    connection.check_sent(PQputCopyEnd(connection.raw(), nullptr));
    connection.flush();
    co_return co_await finish_copy(connection);
  };
  co_return co_await with_connection(*source, copy);
}

/// Adds the rows that have arrived to `piece`, until that is full. False at the end of the output.
bool gather_rows(Connection& connection, std::string& piece) {
  while (piece.size() < piece_size) {
    char* row = nullptr;
    const int size = PQgetCopyData(connection.raw(), &row, 1);
    const std::unique_ptr<char, FreeMemory> owner(row);
    if (size < -1) connection.raise_lost();
    if (size <= 0) return size == 0;
    piece.append(row, static_cast<std::size_t>(size));
  }
  return true;
}

Generator<std::string> run_copy_out(SourcePtr source, std::string sql) {
  const Lease lease = co_await source->acquire();
  co_await begin_copy(*lease, sql, PGRES_COPY_OUT);
  for (bool more = true; more;) {
    std::string piece;
    more = gather_rows(*lease, piece);
    if (!piece.empty()) {
      co_yield std::move(piece);
    } else if (more) {
      co_await lease->wait();
    }
  }
  co_await finish_copy(*lease);
}

}  // namespace
}  // namespace leat::detail::postgres

namespace leat::postgres {

Task<std::uint64_t> Queries::copy_in(std::string_view sql,
                                     std::function<Task<>(CopyWriter&)> body) {
  return detail::postgres::run_copy_in(source(), std::string(sql), std::move(body));
}

Generator<std::string> Queries::copy_out(std::string_view sql) {
  return detail::postgres::run_copy_out(source(), std::string(sql));
}

Task<> CopyWriter::write(Bytes data) {
  buffer_.append(data.data(), data.size());
  return send_if_full();
}

void CopyWriter::escape_from(std::size_t start) {
  const auto escape_of = [](char letter) {
    return letter == '\\'   ? '\\'
           : letter == '\t' ? 't'
           : letter == '\n' ? 'n'
           : letter == '\r' ? 'r'
                            : '\0';
  };
  if (std::ranges::none_of(std::string_view(buffer_).substr(start), escape_of)) return;
  const std::string value = buffer_.substr(start);
  buffer_.resize(start);
  for (const char letter : value) {
    const char escape = escape_of(letter);
    if (escape != '\0') buffer_ += '\\';
    buffer_ += escape != '\0' ? escape : letter;
  }
}

Task<> CopyWriter::send_if_full() {
  if (buffer_.size() >= detail::postgres::piece_size) co_await flush();
}

Task<> CopyWriter::flush() {
  const Mutex::Guard guard = co_await sending_.lock();
  while (true) {
    while (!connection_.flush()) co_await connection_.wait();
    if (sent_ == buffer_.size()) break;
    const std::size_t size = std::min(buffer_.size() - sent_, 2 * detail::postgres::piece_size);
    connection_.check_sent(
        PQputCopyData(connection_.raw(), buffer_.data() + sent_, static_cast<int>(size)));
    sent_ += size;
    co_await yield();
  }
  buffer_.clear();
  sent_ = 0;
}

}  // namespace leat::postgres

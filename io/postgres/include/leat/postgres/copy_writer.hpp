#pragma once

#include <cstddef>
#include <string>

#include <leat/io/bytes.hpp>
#include <leat/postgres/codec.hpp>
#include <leat/runtime/mutex.hpp>
#include <leat/runtime/task.hpp>

namespace leat::detail::postgres {
class Connection;
}  // namespace leat::detail::postgres

namespace leat::postgres {

/// The input of a `COPY ... FROM STDIN`. A write copies its data as it is called, and awaiting it
/// waits while the server is behind. It fails with `Errc::lost` if the connection does. The tasks
/// of one loop may share it.
///
/// Cancellation: stops the wait. The data has been taken all the same.
class CopyWriter {
 public:
  explicit CopyWriter(detail::postgres::Connection& connection) noexcept
      : connection_(connection) {}

  /// Adds data in the format that the statement names. It need not end where a row does.
  Task<> write(Bytes data);

  /// Adds a row in COPY's default format, which is text. It takes the types that arguments have.
  /// A string is always text here, so pass bytes for a `bytea`.
  template <class... Values>
  Task<> write_row(const Values&... values) {
    static_assert(sizeof...(Values) > 0, "a row needs at least one value");
    const std::size_t start = buffer_.size();
    try {
      (add_field(values), ...);
    } catch (...) {
      buffer_.resize(start);
      throw;
    }
    buffer_.back() = '\n';
    return send_if_full();
  }

  /// Sends what has been written. That happens by itself every 64 KiB, and at the end.
  Task<> flush();

 private:
  template <class T>
  void add_field(const T& given) {
    const bool present =
        detail::postgres::unless_null(given, [this]<class Value>(const Value& value) {
          const std::size_t start = buffer_.size();
          Codec<Value>::encode(value, buffer_);
          escape_from(start);
        });
    if (!present) buffer_ += "\\N";
    buffer_ += '\t';
  }

  void escape_from(std::size_t start);
  Task<> send_if_full();

  detail::postgres::Connection& connection_;
  std::string buffer_;
  /// How much of the buffer libpq has taken.
  std::size_t sent_ = 0;
  Mutex sending_;
};

}  // namespace leat::postgres

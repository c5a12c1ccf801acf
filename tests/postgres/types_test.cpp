#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include "fixture.hpp"

namespace postgres_test {
struct Colour {
  bool is_red = false;
};
}  // namespace postgres_test

template <>
struct leat::postgres::Codec<postgres_test::Colour> {
  static void encode(postgres_test::Colour colour, std::string& out) {
    out += colour.is_red ? "red" : "green";
  }
  static std::optional<postgres_test::Colour> decode(Field field) {
    if (field.text != "red" && field.text != "green") return std::nullopt;
    return postgres_test::Colour{field.text == "red"};
  }
};

namespace postgres_test {
namespace {

namespace chrono = std::chrono;
using Time = chrono::sys_time<chrono::microseconds>;
using Blob = std::vector<std::byte>;

/// Through a column, by an argument and by COPY.
template <class T>
Task<> check_round_trip(postgres::Client& db, std::string type, std::vector<T> values) {
  co_await make_table(db, "n serial, v " + type);
  for (const T& value : values) co_await db.execute("insert into t (v) values ($1)", value);
  co_await db.copy_in("copy t (v) from stdin", [&](postgres::CopyWriter& out) -> Task<> {
    for (const T& value : values) co_await out.write_row(value);
  });
  const auto rows = co_await db.query<T>("select v from t order by n");
  REQUIRE(rows.size() == 2 * values.size());
  for (std::size_t n = 0; n < rows.size(); ++n) {
    const bool is_same = std::get<0>(rows[n]) == values[n % values.size()];
    CHECK_MESSAGE(is_same, type, ", row ", n);
  }
}

template <class T>
std::vector<T> extremes() {
  using Limits = std::numeric_limits<T>;
  return {Limits::lowest(), Limits::min(), T{}, T{1}, Limits::max()};
}

template <class T>
Task<> check_refused(postgres::Client& db, std::string expression) {
  const auto rows = co_await leat::attempt(db.query<int, T>("select 1, " + expression + " as age"));
  CHECK_MESSAGE(rows.error() == Errc::type_mismatch, expression);
  CHECK(mentions(rows.message(), "column \"age\""));
}

std::string random_text(std::mt19937& random) {
  const std::array pieces{"a",  " ",  "\\",   "\"",  "'",   "{", "}",  ",", "\n",
                          "\r", "\t", "NULL", "\\N", "\\.", "é", "$1", ";", "\\x41"};
  std::string text;
  for (auto left = random() % 6; left > 0; --left) text += pieces.at(random() % pieces.size());
  return text;
}

IO_TEST("numbers keep every digit") {
  postgres::Client db(server("options='-c extra_float_digits=-3'"));
  co_await check_round_trip(db, "smallint", extremes<std::int16_t>());
  co_await check_round_trip(db, "bigint", extremes<std::int64_t>());
  co_await check_round_trip(db, "numeric", extremes<std::uint64_t>());
  co_await check_round_trip(db, "real", extremes<float>());
  std::vector<double> doubles = extremes<double>();
  doubles.insert(doubles.end(), {0.1 + 0.2, 5e-324, HUGE_VAL, -HUGE_VAL});
  co_await check_round_trip(db, "float8", doubles);

  const auto [nan, sum, whole, yes] = co_await db.query_one<double, int, int, bool>(
      "select $1, $2 + $3, 12.00, not $4", std::nan(""), 2, 3U, false);
  CHECK(std::isnan(nan));
  CHECK(sum == 5);
  CHECK(whole == 12);
  CHECK(yes);
}

IO_TEST("random text, bytes and arrays come back as they were sent") {
  std::mt19937 random(1);
  std::vector<std::string> texts;
  std::vector<Blob> blobs;
  std::vector<std::vector<std::optional<std::string>>> lists;
  for (int n = 0; n < 40; ++n) {
    texts.push_back(random_text(random));
    blobs.emplace_back(random() % 9);
    for (std::byte& byte : blobs.back()) byte = static_cast<std::byte>(random() % 4 * 46);
    lists.emplace_back(random() % 4);
    for (auto& item : lists.back()) {
      if (random() % 4 != 0) item = random_text(random);
    }
  }
  postgres::Client db(server("options='-c synchronous_commit=off'"));
  co_await check_round_trip(db, "text", texts);
  co_await check_round_trip(db, "bytea", blobs);
  co_await check_round_trip(db, "text[]", lists);
  co_await check_round_trip(db, "bytea[]", std::vector(1, blobs));
  const std::vector<std::vector<int>> square = {{1, 2}, {3, -4}};
  co_await check_round_trip(db, "int[][]", std::vector(1, square));
  const std::vector<std::optional<int>> some = {std::nullopt, 7};
  co_await check_round_trip(db, "int", some);

  const auto shifted = co_await value_of<std::vector<bool>>(db, "select '[0:1]={t,f}'::bool[]");
  CHECK(shifted == std::vector{true, false});
  const auto boxes =
      co_await value_of<std::vector<std::string>>(db, "select '{(1,1),(0,0);(2,2),(0,0)}'::box[]");
  CHECK(boxes == std::vector<std::string>{"(1,1),(0,0)", "(2,2),(0,0)"});
  const std::array wanted{1, 5};
  const bool found = co_await value_of<bool>(db, "select 5 = any($1)", wanted);
  CHECK(found);
}

IO_TEST("a string holds the bytes of a bytea, and stands for any other type") {
  const std::string bytes("\\x41\0\xff\\", 7);
  for (const std::size_t max_prepared : {0U, 8U}) {
    postgres::Client db(server("options='-c bytea_output=escape'"), {.max_prepared = max_prepared});
    for (int use = 0; use < 2; ++use) {
      const auto back = co_await value_of<std::string>(db, "select $1::bytea", bytes);
      CHECK(back == bytes);
    }
    const auto json =
        co_await value_of<std::string>(db, "select $1::jsonb -> 'a'", R"({"a":"\n"})");
    CHECK(json == R"("\n")");
    const auto cut = co_await leat::attempt(db.execute("select $1::text", std::string("a\0b", 3)));
    CHECK(mentions(cut.message(), "NUL"));
  }
}

IO_TEST("times do not depend on the session's zone or style") {
  std::mt19937_64 random(2);
  std::vector<Time> times;
  std::vector<chrono::sys_days> days;
  std::vector<chrono::microseconds> lengths;
  for (int n = 0; n < 25; ++n) {
    // Up to 4,500 years either way, and most often much less.
    const chrono::microseconds length(static_cast<std::int64_t>(random()) >> (6 + random() % 30));
    lengths.push_back(length);
    times.emplace_back(length);
    days.push_back(chrono::floor<chrono::days>(times.back()));
  }
  postgres::Client db(
      server("options='-c timezone=Asia/Kolkata -c datestyle=German "
             "-c intervalstyle=iso_8601 -c synchronous_commit=off'"));
  co_await check_round_trip(db, "timestamptz", times);
  co_await check_round_trip(db, "timestamp", times);
  co_await check_round_trip(db, "date", days);
  co_await check_round_trip(db, "interval", lengths);

  const auto [noon, length] =
      co_await db.query_one<chrono::system_clock::time_point, chrono::minutes>(
          "select timestamptz '2024-02-29 13:00+01', interval '-2 days 90 minutes'");
  CHECK((noon == chrono::sys_days(2024y / 2 / 29) + 12h));
  CHECK(length.count() == 90 - 2 * 24 * 60);
  CHECK(support::error_of([&] { return db.execute("select $1", chrono::sys_seconds::max()); }) ==
        leat::Errc::too_large);
}

IO_TEST("one caller's RESET ALL does not change how the next one's values are written") {
  postgres::Client db(server("options='-c extra_float_digits=-3 -c datestyle=German'"),
                      {.connections = 1});
  co_await db.execute("reset all");
  const auto third = co_await value_of<double>(db, "select 1 / 3::float8");
  CHECK(third == 1 / 3.0);
  const auto day = co_await value_of<std::string>(db, "select date '2020-01-02'");
  CHECK(day == "2020-01-02");
}

IO_TEST("a time stays the same when its column changes type under a prepared statement") {
  const std::vector<Time> midnight = {chrono::sys_days(2024y / 2 / 29)};
  const std::vector<Time> later = {midnight[0] + 90min};
  for (const char* const zone : {"UTC", "America/Lima"}) {
    postgres::Client db(server(fmt::format("options='-c timezone={}'", zone)), {.connections = 1});
    co_await check_round_trip(db, "date", midnight);
    co_await check_round_trip(db, "timestamp", later);
    co_await check_round_trip(db, "timestamptz", later);
  }
}

IO_TEST("a value that does not fit is an error that names its column") {
  postgres::Client db(server());
  co_await check_refused<int>(db, "3000000000");
  co_await check_refused<int>(db, "1.5");
  co_await check_refused<int>(db, "'12 apples'");
  co_await check_refused<std::optional<int>>(db, "''");
  co_await check_refused<std::uint64_t>(db, "-1");
  co_await check_refused<float>(db, "1e300::float8");
  co_await check_refused<bool>(db, "1");
  co_await check_refused<Time>(db, "timestamp 'infinity'");
  co_await check_refused<chrono::system_clock::time_point>(db, "date '3000-01-01'");
  co_await check_refused<chrono::minutes>(db, "interval '1 second'");
  co_await check_refused<chrono::minutes>(db, "interval '1 month 2 days'");
  co_await check_refused<std::vector<int>>(db, "array[1, null]");
  co_await check_refused<std::vector<int>>(db, "array[[1], [2]]");
  co_await check_refused<std::vector<bool>>(db, "'{\"t\": 1}'::json");

  const auto null = co_await leat::attempt(db.query<int>("select null as age"));
  CHECK(null.error() == Errc::unexpected_null);
  CHECK(mentions(null.message(), "column \"age\""));
  const auto too_many = co_await leat::attempt(db.query<int>("select 1, 2 where false"));
  CHECK(too_many.error() == Errc::type_mismatch);
}

IO_TEST("a type of the user's works through its codec") {
  postgres::Client db(server());
  const std::vector<Colour> sent = {{true}, {false}};
  const auto back = co_await value_of<std::vector<Colour>>(db, "select $1::text[]", sent);
  REQUIRE(back.size() == 2);
  CHECK(back[0].is_red);
  CHECK(!back[1].is_red);
}

}  // namespace
}  // namespace postgres_test

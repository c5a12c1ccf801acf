// libpq's blocking call would be simpler, but it cannot be stopped, and keeps the SQLSTATE to
// itself. With the polling calls the state can be had, and `connect_timeout` is left to us.

#include "dial.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <new>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "background.hpp"

namespace leat::detail::postgres {
namespace {

using Settings = std::map<std::string, std::string>;
using RawSettings = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

/// All that is in force, whether from the string, the environment or a service file.
Settings settings_of(PGconn* connection) {
  const RawSettings options(PQconninfo(connection), PQconninfoFree);
  if (!options) throw std::bad_alloc();
  Settings settings;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) settings[option->keyword] = option->val;
  }
  return settings;
}

RawConnection start_connecting(const std::string& connection_string, const Settings& overrides) {
  // A later entry beats an earlier one, and "dbname" is expanded in its place.
  std::vector<std::pair<const char*, const char*>> entries = {
      {"client_encoding", "UTF8"}, {"fallback_application_name", "leat"},
      {"keepalives_idle", "30"},   {"keepalives_interval", "10"},
      {"keepalives_count", "3"},   {"dbname", connection_string.c_str()}};
  for (const auto& [name, value] : overrides) entries.emplace_back(name.c_str(), value.c_str());
  entries.emplace_back(nullptr, nullptr);

  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : entries) {
    names.push_back(name);
    values.push_back(value);
  }
  RawConnection connection(PQconnectStartParams(names.data(), values.data(), 1));
  if (!connection) throw std::bad_alloc();
  // Only so does the message of a refusal have its SQLSTATE.
  PQsetErrorVerbosity(connection.get(), PQERRORS_VERBOSE);
  return connection;
}

Duration time_limit_of(PGconn* connection) {
  constexpr std::int64_t year = 365 * 24 * 3600;
  const std::int64_t seconds =
      parse_number<std::int64_t>(settings_of(connection)["connect_timeout"]).value_or(10);
  return std::chrono::seconds(seconds > 0 ? std::min(seconds, year) : year);
}

/// False if `deadline` has passed, or a stop has been requested.
bool wait_for_socket(int fd, short events, TimePoint deadline, const std::stop_token& stop) {
  constexpr Duration between_looks = std::chrono::milliseconds(50);
  while (now() < deadline && !stop.stop_requested()) {
    if (block_until_ready(fd, events, std::min(deadline, now() + between_looks))) return true;
  }
  return false;
}

/// Goes on until libpq has succeeded or failed. False if a server has not answered in time.
bool poll_to_the_end(PGconn* connection, const std::stop_token& stop) {
  const Duration limit = time_limit_of(connection);
  TimePoint deadline = now() + limit;
  bool skipped_an_address = false;
  PostgresPollingStatusType status =
      PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  while (status != PGRES_POLLING_OK && status != PGRES_POLLING_FAILED) {
    const int fd = PQsocket(connection);
    if (!wait_for_socket(fd, status == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline, stop)) {
      if (stop.stop_requested() || PQstatus(connection) != CONNECTION_STARTED) return false;
      // This fails the `connect`, so that libpq turns to the next address.
      shutdown(fd, SHUT_RDWR);
      skipped_an_address = true;
      deadline = now() + limit;
    }
    status = PQconnectPoll(connection);
  }
  return status == PGRES_POLLING_OK || !skipped_an_address;
}

/// The settings that name the hosts after the one being tried. Empty if it is the last.
Settings hosts_after_current(PGconn* connection) {
  Settings all = settings_of(connection);
  const std::vector<std::string> hosts =
      split(all["host"].empty() ? all["hostaddr"] : all["host"], ',');
  const std::vector<std::string> ports = split(all["port"], ',');
  const auto is_current = [&](std::size_t index) {
    const bool has_own_port = ports.size() == hosts.size() && !ports[index].empty();
    return hosts[index] == PQhost(connection) &&
           (!has_own_port || ports[index] == PQport(connection));
  };
  std::size_t next = 1;
  while (next < hosts.size() && !is_current(next - 1)) ++next;
  if (next == hosts.size()) return {};

  Settings rest;
  for (const char* const name : {"host", "hostaddr", "port"}) {
    std::vector<std::string> values = split(all[name], ',');
    if (values.size() != hosts.size()) continue;
    values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(next));
    std::string list = fmt::format("{}", fmt::join(values, ","));
    // libpq ignores an empty override, which would bring the whole list back.
    if (list.empty()) return {};
    rest[name] = std::move(list);
  }
  return rest;
}

/// libpq's message has a line such as "... failed: FATAL:  53300: sorry, too many clients already"
/// for each refusal, followed by one that says where in the server's source that came from.
PgError refusal_of(PGconn* connection) {
  const auto is_state_digit = [](unsigned char letter) {
    return std::isdigit(letter) != 0 || std::isupper(letter) != 0;
  };
  PgErrc code = PgErrc::unavailable;
  std::string message;
  for (std::string& line : split(PQerrorMessage(connection), '\n')) {
    if (line.starts_with("LOCATION:")) continue;
    const std::size_t mark = line.find(":  ");
    const std::string state = mark == std::string::npos ? "" : line.substr(mark + 3, 7);
    if (state.size() == 7 && state.ends_with(": ") &&
        std::all_of(state.begin(), state.end() - 2, is_state_digit)) {
      code = static_cast<PgErrc>(number_of_sqlstate(state));
      line.erase(mark + 3, state.size());
    }
    message += line + ' ';
  }
  if (code == PgErrc::unavailable && PQconnectionNeedsPassword(connection) != 0) {
    code = PgErrc::invalid_password;
  }
  return {code, one_line(message)};
}

/// Cuts a complaint about a connection string short of where it quotes the string, which may be in
/// the middle of a password. Quoted punctuation stays, and so does the name of an unknown option.
std::string without_quotation(std::string_view complaint) {
  if (complaint.starts_with("invalid connection option")) return std::string(complaint);
  std::size_t quote = complaint.find('"');
  const auto quotes_punctuation = [&] {
    const std::string_view quoted = complaint.substr(quote, 3);
    return quoted == R"("=")" || quoted == R"("]")";
  };
  while (quote != complaint.npos && quotes_punctuation()) quote = complaint.find('"', quote + 3);
  return std::string(complaint.substr(0, quote)) + (quote != complaint.npos ? "(hidden)" : "");
}

}  // namespace

std::string checked_connection_string(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  const std::string trimmed(text.substr(0, text.find_last_not_of(space) + 1));
  refuse_nul(trimmed, "the connection string");

  char* complaint = nullptr;
  if (RawSettings(PQconninfoParse(trimmed.c_str(), &complaint), PQconninfoFree)) return trimmed;
  const std::unique_ptr<char, FreeMemory> owner(complaint);
  if (complaint == nullptr) throw std::bad_alloc();
  const bool may_have_password =
      trimmed.find('@') != trimmed.npos || trimmed.find("password") != trimmed.npos;
  const std::string reason = may_have_password ? without_quotation(complaint) : complaint;
  misuse("bad connection string: " + one_line(reason));
}

RawConnection dial(const std::string& connection_string, const std::stop_token& stop) {
  Settings hosts;
  while (true) {
    RawConnection connection = start_connecting(connection_string, hosts);
    const bool in_time = poll_to_the_end(connection.get(), stop);
    if (PQstatus(connection.get()) == CONNECTION_OK) return connection;
    if (in_time) throw refusal_of(connection.get());

    hosts = hosts_after_current(connection.get());
    if (hosts.empty() || stop.stop_requested()) {
      throw DialTimedOut(PgErrc::unavailable,
                         fmt::format("the server at {}, port {}, did not answer in time",
                                     PQhost(connection.get()), PQport(connection.get())));
    }
  }
}

}  // namespace leat::detail::postgres

#include <string>

#include <fmt/format.h>

#include <leat/rpc/client.hpp>
#include <leat/rpc/error.hpp>

#include "connection.hpp"

namespace leat {

Task<Result<>> detail::rpc::exchange(Connection& connection, Output& request, Receiver& receiver) {
  return connection.call(request, receiver);
}

namespace rpc {
namespace {

class Category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "leat::rpc"; }
  [[nodiscard]] std::string message(int /*code*/) const override { return "error from the peer"; }
};

/// The protocol leaves an error's form open. Those that are not text tend to be `[code, text]`.
const msgpack::object& gist_of(const msgpack::object& error) noexcept {
  const bool is_pair = error.type == msgpack::type::ARRAY && error.via.array.size == 2;
  return is_pair ? error.via.array.ptr[1] : error;
}

}  // namespace

std::error_code make_error_code(Errc code) noexcept {
  static const Category category;
  return {static_cast<int>(code), category};
}

RemoteError::RemoteError(std::string_view method, const msgpack::object& error)
    : system_error(Errc::remote,
                   fmt::format("call {}: {}", method, detail::rpc::describe(gist_of(error)))),
      error_(std::make_shared<msgpack::object_handle>(msgpack::clone(error))) {}

Client::Client(const Options& options, AnyStream stream)
    : connection_(std::make_shared<detail::rpc::Connection>(std::move(stream), options)) {}

Client::Client(Client&&) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
  Client taken(std::move(other));
  std::swap(connection_, taken.connection_);
  return *this;
}

Client::~Client() {
  if (connection_) connection_->close();
}

void Client::start_reading() {
  // One that is made on a plain thread starts with its first call.
  if (detail::this_thread.home != nullptr) connection_->start_reading();
}

detail::rpc::Connection& Client::connection() {
  if (!connection_) detail::fail(leat::Errc::closed, "use an rpc::Client that was moved from");
  return *connection_;
}

detail::Fallible<> Client::send(detail::rpc::Output message) {
  return detail::Fallible(connection().notify(std::move(message)));
}

detail::Fallible<> Client::flush() {
  return detail::Fallible(connection().flush());
}

}  // namespace rpc
}  // namespace leat

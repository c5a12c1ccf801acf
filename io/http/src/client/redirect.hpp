#pragma once

#include <optional>

#include "connection.hpp"

namespace leat::http::detail {

/// Where `head` sends `request` on to. Empty if it is no redirect, or one that cannot be followed.
std::optional<Url> redirect_target(const Outgoing& request, const ResponseHead& head);

/// The request that follows one which got `status`.
Outgoing redirected(Outgoing request, int status, Url target);

/// Turns the user and password of the URL into a header, unless there is one already.
void apply_user_info(Outgoing& request);

}  // namespace leat::http::detail

#pragma once

#include <string>

#include <leat/http/limits.hpp>

#include "target.hpp"

namespace fuzz {

std::string generate_path(Dice& dice);
std::string generate_chunks(Dice& dice);
/// A head, and the body that it announces.
std::string generate_request(Dice& dice);

/// Half of the time they are so tight that inputs meet them.
leat::http::Limits choose_limits(Dice& dice);

}  // namespace fuzz

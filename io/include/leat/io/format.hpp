#pragma once

// Makes the I/O layer's types printable with fmt.

#include <leat/io/address.hpp>
#include <leat/io/run.hpp>
#include <leat/runtime/format.hpp>

template <>
struct fmt::formatter<leat::Address> : leat::detail::TextFormatter {};
template <>
struct fmt::formatter<leat::Backend> : leat::detail::TextFormatter {};

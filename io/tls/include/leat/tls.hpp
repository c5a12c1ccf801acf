#pragma once

#include <leat/io.hpp>
#include <leat/tls/client.hpp>
#include <leat/tls/error.hpp>
#include <leat/tls/options.hpp>
#include <leat/tls/server.hpp>
#include <leat/tls/stream.hpp>

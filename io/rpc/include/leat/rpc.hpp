#pragma once

#include <leat/io.hpp>
#include <leat/rpc/client.hpp>
#include <leat/rpc/error.hpp>
#include <leat/rpc/options.hpp>
#include <leat/rpc/server.hpp>

#pragma once

#include <leat/http/limits.hpp>
#include <leat/http/request.hpp>
#include <leat/http/response.hpp>
#include <leat/http/router.hpp>
#include <leat/http/server.hpp>
#include <leat/http/static_files.hpp>
#include <leat/io.hpp>

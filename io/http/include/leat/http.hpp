#pragma once

#include <leat/http/body.hpp>
#include <leat/http/callback.hpp>
#include <leat/http/client.hpp>
#include <leat/http/headers.hpp>
#include <leat/http/limits.hpp>
#include <leat/http/middleware.hpp>
#include <leat/http/request.hpp>
#include <leat/http/response.hpp>
#include <leat/http/router.hpp>
#include <leat/http/server.hpp>
#include <leat/http/static_files.hpp>
#include <leat/http/url.hpp>
#include <leat/io.hpp>

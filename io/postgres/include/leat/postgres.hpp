#pragma once

// leat-postgres: a pool of connections to PostgreSQL, with typed arguments and rows.

#include <leat/postgres/batch.hpp>
#include <leat/postgres/client.hpp>
#include <leat/postgres/codec.hpp>
#include <leat/postgres/copy_writer.hpp>
#include <leat/postgres/error.hpp>
#include <leat/postgres/listener.hpp>
#include <leat/postgres/queries.hpp>
#include <leat/postgres/rows.hpp>
#include <leat/postgres/transaction.hpp>

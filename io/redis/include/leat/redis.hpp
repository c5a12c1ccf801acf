#pragma once

#include <leat/io.hpp>
#include <leat/redis/client.hpp>
#include <leat/redis/consumer.hpp>
#include <leat/redis/error.hpp>
#include <leat/redis/options.hpp>
#include <leat/redis/producer.hpp>
#include <leat/redis/reply.hpp>

#pragma once

#include <leat/runtime.hpp>

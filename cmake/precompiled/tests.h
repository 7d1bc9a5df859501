#pragma once

#include <gmock/gmock.h>

#include "wire.h"

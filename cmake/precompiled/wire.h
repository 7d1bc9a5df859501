#pragma once

#include <filesystem>
#include <iostream>
#include <random>
#include <thread>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <google/protobuf/struct.pb.h>

#include "engine.h"
#include "spindrift/v1/service.grpc.pb.h"
#include "spindrift/v1/storage.pb.h"

// Servers of several ranks, under the real mpirun.
#pragma once

#include <string>

#include <gtest/gtest.h>

namespace spindrift::test {

// The shell words that go before the server's name.
inline std::string Launcher(int ranks) {
  return "mpirun --oversubscribe --bind-to none --allow-run-as-root -n " + std::to_string(ranks) +
         " ";
}

template <class Base = testing::Test>
class WithMpi : public Base {
 protected:
  void SetUp() override {
    Base::SetUp();
#ifndef SPINDRIFT_WITH_MPI
    GTEST_SKIP() << "this build has no MPI";
#endif
  }
};

}  // namespace spindrift::test

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <functional>
#include <thread>

#include <gmock/gmock.h>

#include "proto/files/file.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

// Makes a system call have the seccomp `outcome`, in this thread and its children from now on. With
// `flags`, it applies only if the call's third argument has one of them.
void Intercept(uint32_t call, uint32_t outcome, uint32_t flags = 0) {
  const uint8_t skipped_without_flags = flags != 0 ? 1 : 0;
  sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
                         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                         BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, skipped_without_flags),
                         BPF_STMT(BPF_RET | BPF_K, outcome),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program = {std::size(steps), steps};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

void DieAtRename() {
  prctl(PR_SET_DUMPABLE, 0);
#ifdef SYS_rename
  Intercept(SYS_rename, SECCOMP_RET_KILL_PROCESS);
#endif
  Intercept(SYS_renameat, SECCOMP_RET_KILL_PROCESS);
  Intercept(SYS_renameat2, SECCOMP_RET_KILL_PROCESS);
}

// The parameter is whether the file system, like NFS, lacks unnamed temporary files.
class AtomicFiles : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (prctl(PR_GET_SECCOMP) < 0) GTEST_SKIP() << "cannot intercept system calls here";
  }

  static void OnTheDisk(const std::function<void()>& work) {
    std::thread([&] {
      if (GetParam())
        Intercept(SYS_openat, SECCOMP_RET_ERRNO | EOPNOTSUPP, O_TMPFILE & ~O_DIRECTORY);
      work();
    }).join();
  }

  void ExpectOnly(const std::string& bytes) const {
    EXPECT_TRUE(AreSame(FilesIn(folder.path()), {{"file", bytes}}));
  }

  const Scratch folder;
  const std::string path = folder.Write("file", "old");
};

TEST_P(AtomicFiles, LeaveTheOldContentUntilTheyAreCommitted) {
  OnTheDisk([&] {
    {
      wire::AtomicFile abandoned = Must(wire::AtomicFile::Create(path));
      EXPECT_OK(abandoned.Write("new"));
      EXPECT_EQ(Contents(path), "old");
    }
    ExpectOnly("old");
    EXPECT_OK(wire::WriteFile(path, "new"));
    ExpectOnly("new");
  });
}

TEST_P(AtomicFiles, ClearAwayWhatKilledWritersLeft) {
  const auto die_writing = [&] {
    OnTheDisk([&] {
      DieAtRename();
      wire::WriteFile(path, "lost").IgnoreError();
    });
  };
  for (int kill = 0; kill < 3; ++kill) {
    EXPECT_EXIT(die_writing(), testing::KilledBySignal(SIGSYS), "");
    EXPECT_EQ(Contents(path), "old");
    EXPECT_EQ(FilesIn(folder.path()).size(), 2);
  }
  OnTheDisk([&] { EXPECT_OK(wire::WriteFile(path, "new")); });
  ExpectOnly("new");
}

TEST_P(AtomicFiles, DoNotDisturbALiveWriterOfTheSamePath) {
  OnTheDisk([&] {
    wire::AtomicFile slow = Must(wire::AtomicFile::Create(path));
    EXPECT_OK(slow.Write("sl"));
    EXPECT_OK(wire::WriteFile(path, "quick"));
    EXPECT_EQ(Contents(path), "quick");
    EXPECT_OK(slow.Write("ow"));
    EXPECT_OK(slow.Commit(/*durable=*/false));
    ExpectOnly("slow");
  });
}

TEST_P(AtomicFiles, AreAlwaysWholeWhileManyWriteOnePath) {
  const auto write = [&](const std::string& letter) {
    for (int round = 0; round < 300; ++round) {
      wire::AtomicFile file = Must(wire::AtomicFile::Create(path));
      for (int piece = 0; piece < 3; ++piece) EXPECT_OK(file.Write(letter));
      EXPECT_OK(file.Commit(/*durable=*/false));
      EXPECT_THAT(Contents(path), testing::AnyOf("aaa", "bbb", "ccc", "ddd"));
    }
  };
  OnTheDisk([&] {
    std::vector<std::jthread> writers;
    for (const char* letter : {"a", "b", "c", "d"}) writers.emplace_back(write, letter);
  });
  EXPECT_EQ(FilesIn(folder.path()).size(), 1);
}

TEST_P(AtomicFiles, KeepTheModeOfWhatTheyReplaceEvenWhileTheyAreWritten) {
  fs::permissions(path, fs::perms::owner_read);
  OnTheDisk([&] {
    wire::AtomicFile file = Must(wire::AtomicFile::Create(path));
    for (const auto& entry : fs::directory_iterator(folder.path()))
      EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read);
    EXPECT_OK(file.Write("new"));
    EXPECT_OK(file.Commit(true));
  });
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read);
  ExpectOnly("new");
}

TEST_P(AtomicFiles, SyncTheFoldersThatTheyMake) {
  const auto create = [&](const std::string& name) {
    prctl(PR_SET_DUMPABLE, 0);
    Intercept(SYS_fsync, SECCOMP_RET_KILL_PROCESS);
    OnTheDisk([&] { Must(wire::AtomicFile::Create(folder / name)); });
    _exit(0);
  };
  EXPECT_EXIT(create("other"), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(create("new/file"), testing::KilledBySignal(SIGSYS), "");
}

INSTANTIATE_TEST_SUITE_P(On, AtomicFiles, testing::Bool(), [](const auto& test) {
  return test.param ? "network_disk" : "local_disk";
});

}  // namespace
}  // namespace spindrift::test

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "client/hash/sha256.h"
#include "proto/files/record_file.h"
#include "server/hash/sha256.h"
#include "spindrift/v1/frame.pb.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

std::string RecordFile(const Scratch& folder, const std::vector<std::string>& payloads) {
  wire::RecordWriter writer = Must(wire::RecordWriter::Create(folder / "records"));
  for (const std::string& payload : payloads) {
    v1::Column message;
    message.set_values(payload);
    EXPECT_OK(writer.Append(message));
  }
  EXPECT_OK(writer.Commit(false));
  return Contents(folder / "records");
}

absl::StatusOr<std::vector<std::string>> ReadAll(std::vector<fs::path> pieces) {
  ASSIGN_OR_RETURN(auto reader, wire::RecordReader::Open(std::move(pieces)));
  std::vector<std::string> payloads;
  for (v1::Column message;; payloads.push_back(message.values())) {
    ASSIGN_OR_RETURN(const bool more, reader.Next(message));
    if (!more) return payloads;
  }
}

RC_GTEST_PROP(RecordFiles, ReadBackWhereverTheyAreSplit,
              (const std::vector<std::string>& payloads)) {
  const Scratch folder;
  const std::string bytes = RecordFile(folder, payloads);
  const size_t cut = *rc::gen::inRange<size_t>(0, bytes.size() + 1);
  RC_ASSERT(Must(ReadAll({folder.Write("a", bytes.substr(0, cut)),
                          folder.Write("b", bytes.substr(cut))})) == payloads);
}

RC_GTEST_PROP(RecordFiles, ReportAnyFlippedBit, (const std::vector<std::string>& payloads)) {
  const Scratch folder;
  std::string bytes = RecordFile(folder, payloads);
  char& byte = bytes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, bytes.size()))];
  byte = static_cast<char>(byte ^ 1 << *rc::gen::inRange(0, 8));
  RC_ASSERT(absl::IsDataLoss(ReadAll({folder.Write("a", bytes)}).status()));
}

TEST(Sha256, MatchesThePublishedVector) {
  EXPECT_EQ(client::Sha256Hex("abc"), server::Sha256().Add("abc").Finish());
  EXPECT_EQ(server::Sha256().Add("a").Add("bc").Finish(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

}  // namespace
}  // namespace spindrift::test

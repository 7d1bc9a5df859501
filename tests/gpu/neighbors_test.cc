#include <random>

#include "gpu/device/cuda/cuda_device.h"
#include "gpu/device/hardware.h"
#include "gpu/neighbors/sort_kernels.h"
#include "gpu/particles/download.h"
#include "gpu/partition/partitioned_set.h"
#include "tests/gpu/test_kernels.h"
#include "tests/harness/scratch.h"

namespace spindrift::test {
namespace {

constexpr LengthScale kScale{0.02};

struct Digest {
  int32_t count = 0;
  uint32_t set = 0;
  uint32_t order = 0;

  bool operator==(const Digest&) const = default;
};

std::vector<Digest> Search(const std::vector<Position>& points,
                           const std::vector<std::string>& names, int width, int partitions) {
  Schema schema;
  const CoreAttributes core(schema);
  const auto count = schema.Declare<int32_t>("count", Role::kOutput);
  const auto set_digest = schema.Declare<int32_t>("set", Role::kOutput);
  const auto order_digest = schema.Declare<int32_t>("order", Role::kOutput);
  HostParticles particles;
  particles.Resize(schema, std::ssize(points));
  for (int64_t i = 0; i < particles.count; ++i) {
    particles.Set(core.position, i, points[i]);
    particles.Set(core.id, i, i);
  }
  const auto owned = Must(Hardware(2).OpenAll(names, width));
  std::vector<Device*> devices(owned.size());
  std::ranges::transform(owned, devices.begin(), [](const auto& device) { return device.get(); });
  Transport transport(devices);
  PartitionedSet set(schema, core, particles, devices, {partitions}, transport);
  EXPECT_OK(set.Migrate());
  EXPECT_OK(set.FindNeighbors());
  for (Partition& part : set) {
    ParticleSet& p = part.particles;
    part.device.Launch("digest", part.neighbors.groups(),
                       DigestNeighbors{part.neighbors.view(), p[core.id].low, p[count],
                                       p[set_digest], p[order_digest]});
  }
  std::vector<ParticleSet*> sets;
  for (Partition& part : set)
    sets.emplace_back(&part.particles)->StartDownload(part.particles.owned());
  const HostParticles found = Must(JoinDownloads(schema, sets));
  std::vector<Digest> digests(points.size());
  for (int64_t i = 0; i < found.count; ++i) {
    digests.at(found.Get(core.id, i)) = {found.Get(count, i),
                                         static_cast<uint32_t>(found.Get(set_digest, i)),
                                         static_cast<uint32_t>(found.Get(order_digest, i))};
  }
  return digests;
}

void ExpectBruteForceEverywhere(const std::vector<Position>& points) {
  const std::vector<Digest> reference = Search(points, {"cpu"}, 1, 1);
  for (size_t i = 0; i < points.size(); ++i) {
    Digest expected{.order = reference[i].order};
    for (uint32_t j = 0; j < points.size(); ++j) {
      if (Length(Cast<double>(points[j] - points[i])) >= kCellUnits) continue;
      ++expected.count;
      expected.set += j * j * 2654435761U;
    }
    ASSERT_EQ(reference[i], expected) << "particle " << i;
  }
  // The digests include the order of the neighbours, which must be the same too.
  for (const int width : SimdWidths()) {
    for (const int partitions : {1, 2, 7}) {
      EXPECT_EQ(Search(points, {"cpu"}, width, partitions), reference)
          << width << " " << partitions;
    }
  }
  EXPECT_EQ(Search(points, {"strict:0", "strict:1"}, 0, 3), reference);
  EXPECT_EQ(Search(points, {"cpu", "strict"}, 0, 2), reference);
  if (const int gpus = CountCudaDevices().value_or(0); gpus > 0) {
    EXPECT_EQ(Search(points, {"cuda:0"}, 0, 1), reference);
    EXPECT_EQ(Search(points, {"cuda:0", gpus > 1 ? "cuda:1" : "cuda:0"}, 0, 3), reference);
  }
}

std::vector<Position> Cloud(int count, const Vec3d& centre, double radius) {
  std::mt19937 random(count);
  std::uniform_real_distribution<double> offset(-radius, radius);
  std::vector<Position> points(count);
  for (Position& point : points) {
    point = kScale.ToUnits(centre + Vec3d{offset(random), offset(random), offset(random)});
  }
  return points;
}

class NeighborsOfCount : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Cloud, NeighborsOfCount, testing::Values(0, 1, 31, 33, 257, 3000),
                         testing::PrintToStringParamName());

TEST_P(NeighborsOfCount, EqualBruteForceAcrossTheOrigin) {
  ExpectBruteForceEverywhere(Cloud(GetParam(), {}, 0.012 * std::cbrt(GetParam())));
}

TEST_P(NeighborsOfCount, EqualBruteForce200MetresOut) {
  ExpectBruteForceEverywhere(Cloud(GetParam(), {200, -200, 200}, 0.012 * std::cbrt(GetParam())));
}

TEST(Neighbors, AreFoundInThinSpray) { ExpectBruteForceEverywhere(Cloud(1500, {}, 0.6)); }

TEST(Neighbors, AreAllKeptHoweverCrowded) {
  std::vector<Position> points = Cloud(700, {}, 0.01);
  points.insert(points.end(), 20, points[0]);
  ExpectBruteForceEverywhere(points);
}

TEST(Cells, AreInOrderOfXAndThenIdHoweverCrowded) {
  std::mt19937 random(5);
  for (const int32_t count : {200, 257, 5000}) {
    for (const int64_t y : {0, 1}) {
      const std::vector<CellKey> keys(count, KeyOf(CellOf(Position{0, y << kCellBits, 0})));
      std::vector<int32_t> slots(count);
      std::iota(slots.begin(), slots.end(), 0);
      std::vector<uint32_t> ids(slots.begin(), slots.end());
      std::ranges::shuffle(ids, random);
      std::vector<uint32_t> x(count);
      std::ranges::generate(x, [&] { return random() % 100; });
      std::vector<uint32_t> zeros(count);
      std::vector<int32_t> order(count);
      OrderWithinCells{
          {keys.data()}, {slots.data()}, count, {x.data()}, {{ids.data()}, {zeros.data()}},
          {order.data()}}(0);
      const uint32_t flip = RunsBackwards(keys[0]) ? ~0U : 0U;
      std::ranges::sort(slots, {}, [&](int32_t i) { return std::pair(x[i] ^ flip, ids[i]); });
      EXPECT_EQ(order, slots);
    }
  }
}

TEST(Neighbors, AreNotConfusedByEqualLowWords) {
  std::vector<Position> points = Cloud(5, {}, 0.01);
  for (int i = 0; i < 5; ++i) points.push_back(points[i] + Position{int64_t{1} << 32, 0, 0});
  ExpectBruteForceEverywhere(points);
}

TEST(Neighbors, AreFoundOnAndBesideTheFacesOfEvenAndOddBlocks) {
  std::vector<Position> points;
  for (int64_t cell = -9; cell <= 9; ++cell) {
    for (const int64_t units : {-3, -1, 0, 3}) {
      const int64_t along = (cell << kCellBits) + units;
      points.insert(points.end(), {{along, 0, 0}, {0, along, 0}, {0, 0, along}});
    }
  }
  ExpectBruteForceEverywhere(points);
}

TEST(Neighbors, AreFoundAtTheEdgesOfTheWorld) {
  const double edge = kScale.world_radius() - 0.06;
  ExpectBruteForceEverywhere(Cloud(100, {edge, edge, edge}, 0.05));
  ExpectBruteForceEverywhere(Cloud(100, {-edge, -edge, -edge}, 0.05));
}

}  // namespace
}  // namespace spindrift::test

#include "gpu/grid/block_layout.h"

#include "gpu/grid/block_kernels.h"

namespace spindrift {

BlockLayout::BlockLayout(std::span<Device* const> devices, std::span<const int> device_numbers,
                         Transport& transport)
    : transport_(transport) {
  for (const int number : device_numbers) parts_.emplace_back(*devices[number], number, size());
}

void BlockLayout::Link(GridPart& part) {
  part.keys_.Assign(part.host_keys_);
  part.links_.Reserve(int64_t{part.slots()} * kSides);
  part.device.Launch("grid.link", {0, part.slots()}, LinkGridBlocks{part.blocks(), part.links_});
}

void BlockLayout::Replicate(std::span<const CellKey> keys) {
  has_halos_ = false;
  for (GridPart& part : parts_) {
    part.host_keys_.assign(1, 0);
    part.host_keys_.insert(part.host_keys_.end(), keys.begin(), keys.end());
    part.own_ = part.all_blocks();
    Link(part);
  }
}

void BlockLayout::Distribute(std::span<const CellKey> keys, const GridCuts& cuts) {
  if (cuts.ends.size() == 1) return Replicate(keys);
  has_halos_ = true;
  first_partition_ = cuts.first;
  partition_count_ = static_cast<int>(cuts.ends.size());
  routes_.clear();
  for (GridPart& part : parts_) {
    FindHalo(part, keys, cuts);
    Link(part);
  }
  // Two ranks then post the messages between them in the same order.
  std::ranges::sort(routes_, {},
                    [](const Route& route) { return std::pair(route.to, route.from); });
}

BlockLayout::Route& BlockLayout::RouteOf(int to, int from) {
  const auto found = std::ranges::find_if(
      routes_, [&](const Route& route) { return route.to == to && route.from == from; });
  return found != routes_.end() ? *found : routes_.emplace_back(Route{to, from});
}

GridPart* BlockLayout::Find(int partition) {
  const int index = partition - first_partition_;
  return index >= 0 && index < size() ? &parts_[index] : nullptr;
}

void BlockLayout::FindHalo(GridPart& part, std::span<const CellKey> keys, const GridCuts& cuts) {
  const int number = cuts.first + part.index;
  const KeyRange range = {number == 0 ? 0 : cuts.ends[number - 1], cuts.ends[number]};
  const std::span own(std::ranges::lower_bound(keys, range.begin),
                      std::ranges::lower_bound(keys, range.end));
  const auto owner_of = [&](CellKey key) {
    return static_cast<int32_t>(std::ranges::upper_bound(cuts.ends, key) - cuts.ends.begin());
  };
  halo_.clear();
  wanted_.clear();
  for (int32_t i = 0; i < std::ssize(own); ++i) {
    CellKey around[kSides];
    KeysAround(own[i], around);
    // The keys of two opposite corners bound those of all the blocks around.
    if (range.Contains(around[0]) && range.Contains(around[kSides - 1])) continue;
    for (const CellKey key : around) {
      if (range.Contains(key) || !std::ranges::binary_search(keys, key)) continue;
      halo_.push_back(key);
      const std::pair wanted(owner_of(key), i);
      if (wanted_.empty() || wanted_.back() != wanted) wanted_.push_back(wanted);
    }
  }
  std::ranges::sort(halo_);
  halo_.erase(std::unique(halo_.begin(), halo_.end()), halo_.end());
  std::ranges::sort(wanted_);
  wanted_.erase(std::unique(wanted_.begin(), wanted_.end()), wanted_.end());

  std::vector<CellKey>& held = part.host_keys_;
  const auto after = std::ranges::lower_bound(halo_, range.begin);
  held.assign(1, 0);
  held.insert(held.end(), halo_.begin(), after);
  part.own_ = {part.slots(), part.slots() + static_cast<int32_t>(own.size())};
  held.insert(held.end(), own.begin(), own.end());
  held.insert(held.end(), after, halo_.end());

  for (int32_t slot = 1, end = 1; slot < part.slots(); slot = end) {
    const int32_t from = owner_of(held[slot]);
    while (end < part.slots() && held[end] < cuts.ends[from]) ++end;
    if (from == number) continue;
    Route& route = RouteOf(number, from);
    route.slot = slot;
    route.count = end - slot;
  }
  sent_.clear();
  for (size_t i = 0; i < wanted_.size();) {
    Route& route = RouteOf(wanted_[i].first, number);
    route.sent = static_cast<int32_t>(i);
    for (; i < wanted_.size() && wanted_[i].first == route.to; ++i)
      sent_.push_back(part.own_.begin + wanted_[i].second);
    route.count = static_cast<int32_t>(i) - route.sent;
  }
  part.sent_.Assign(sent_);
  part.sent_count_ = static_cast<int32_t>(sent_.size());
}

absl::Status BlockLayout::Exchange(std::span<GridStorage* const> arrays) {
  if (!has_halos_) return absl::OkStatus();
  using Run = PackBlocks::Run;
  RETURN_IF_ERROR(transport_.AwaitSent());
  int64_t all_words = 0;
  for (const GridStorage* array : arrays) all_words += array->words_per_cell() * kBlockCells;
  for (GridPart& part : parts_) part.outbox_.Reserve(all_words * part.sent_count_);
  const auto rank_of = [&](int partition) {
    return ((partition + 1) * transport_.rank_layout().ranks - 1) / partition_count_;
  };
  packets_.clear();
  int64_t earlier_words = 0;
  for (const GridStorage* array : arrays) {
    const int32_t words = array->words_per_cell() * kBlockCells;
    // An array that this scene has no use for was never fitted.
    if (words == 0) continue;
    const auto outbox_of = [&](GridPart& part) {
      return part.outbox_.data() + earlier_words * part.sent_count_;
    };
    for (GridPart& part : parts_) {
      part.device.Launch("partition.pack_blocks",
                         {0, part.sent_count_ * (words / PackBlocks::kRun)},
                         PackBlocks{part.sent_,
                                    words / PackBlocks::kRun,
                                    {reinterpret_cast<Run*>(array->words(part))},
                                    {reinterpret_cast<Run*>(outbox_of(part))}});
    }
    for (const Route& route : routes_) {
      GridPart* source = Find(route.from);
      GridPart* destination = Find(route.to);
      Packet& packet = packets_.emplace_back(
          Packet{.words = words * route.count,
                 .other_rank = rank_of(source == nullptr ? route.from : route.to)});
      if (source != nullptr) {
        packet.source = &source->device;
        packet.from = outbox_of(*source) + int64_t{words} * route.sent;
      }
      if (destination != nullptr) {
        packet.destination = &destination->device;
        packet.to = array->words(*destination) + int64_t{words} * route.slot;
      }
    }
    earlier_words += words;
  }
  return transport_.Deliver(packets_);
}

void GridStorage::Fit(const BlockLayout& layout, int words_per_cell) {
  words_per_cell_ = words_per_cell;
  const int32_t words = words_per_cell * kBlockCells;
  for (const GridPart& part : layout) {
    if (std::ssize(buffers_) == part.index) buffers_.emplace_back(part.device);
    Buffer<uint32_t>& buffer = buffers_[part.index];
    const size_t capacity = buffer.capacity();
    buffer.Reserve(int64_t{words} * part.slots());
    // Nothing writes to slot 0, so it stays zero until the buffer is replaced.
    if (buffer.capacity() != capacity)
      part.device.Launch("grid.clear", {0, words},
                         ClearCells{{reinterpret_cast<float*>(buffer.data())}});
  }
}

void GridStorage::Clear(const BlockLayout& layout) {
  for (const GridPart& part : layout) {
    part.device.Launch("grid.clear", {0, part.slots() * kBlockCells * words_per_cell_},
                       ClearCells{{reinterpret_cast<float*>(words(part))}});
  }
}

}  // namespace spindrift

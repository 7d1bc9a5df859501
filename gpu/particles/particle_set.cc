#include "gpu/particles/particle_set.h"

#include <cstring>
#include <stdexcept>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "gpu/particles/hash_kernel.h"

namespace spindrift {

ParticleSet::ParticleSet(Device& device, const Schema& schema)
    : device_(device),
      schema_(schema),
      state_columns_(schema.StateColumns()),
      removed_(device),
      staging_(device),
      downloaded_(schema.column_count()) {
  for (int column = 0; column < schema.column_count(); ++column) columns_.emplace_back(device);
  for (size_t i = 0; i < (device.is_async() ? state_columns_.size() : 1); ++i)
    spares_.emplace_back(device);
}

ColumnList ParticleSet::List(std::span<const int> columns, int32_t first) {
  if (columns.size() > ColumnList::kMax)
    throw std::length_error("particles have too many attributes");
  ColumnList list;
  for (const int column : columns) list.columns[list.count++] = {columns_[column].data() + first};
  return list;
}

int32_t ParticleSet::Append(int32_t count) {
  const int32_t first = owned_end_;
  size_ = owned_end_ += count;
  for (int column = 0; column < schema_.column_count(); ++column) {
    if (IsState(schema_.role(column))) columns_[column].Reserve(size_, first);
  }
  return first;
}

void ParticleSet::Upload(const HostParticles& particles, int64_t first, int32_t count) {
  if (count == 0) return;
  const int32_t slot = Append(count);
  for (const int column : state_columns_) {
    device_.Upload(columns_[column].data() + slot, particles.columns[column].data() + first,
                   count * sizeof(uint32_t));
  }
}

void ParticleSet::Reorder(In<int32_t> order, int32_t count, int32_t ghosts_before,
                          int32_t ghosts_after) {
  owned_begin_ = ghosts_before;
  owned_end_ = owned_begin_ + count;
  size_ = owned_end_ + ghosts_after;
  for (int column = 0; column < schema_.column_count(); ++column) {
    if (!IsState(schema_.role(column)) && !schema_.is_omitted(column))
      columns_[column].Reserve(size_);
  }
  for (size_t first = 0; first < state_columns_.size(); first += spares_.size()) {
    const std::span columns = std::span(state_columns_).subspan(first, spares_.size());
    for (Buffer<uint32_t>& spare : spares_) spare.Reserve(size_);
    const ColumnList from = List(columns);
    for (size_t i = 0; i < columns.size(); ++i) std::swap(columns_[columns[i]], spares_[i]);
    device_.Launch("particles.reorder", {0, count},
                   GatherColumns{order, from, List(columns, owned_begin_)});
  }
}

absl::Status ParticleSet::RemoveNegative(std::span<ParticleSet* const> sets,
                                         Attribute<int32_t> mark) {
  for (ParticleSet* set : sets) {
    const int32_t count = set->owned_count();
    set->device_.Launch(
        "particles.remove", {0, count},
        CountNegative{{(*set)[mark].data + set->owned_begin_}, set->removed_.Counts(count)});
    set->removed_.Start("particles.remove");
  }
  for (ParticleSet* set : sets) RETURN_IF_ERROR(set->FillHolesOnceCounted());
  return absl::OkStatus();
}

absl::Status ParticleSet::FillHolesOnceCounted() {
  const int32_t count = owned_count();
  ASSIGN_OR_RETURN(const int64_t removed, removed_.AwaitTotal());
  const auto kept = static_cast<int32_t>(count - removed);
  size_ = owned_end_ = owned_begin_ + kept;
  if (removed == 0) return absl::OkStatus();
  spares_[0].Reserve(removed);
  const Out<int32_t> holes = {reinterpret_cast<int32_t*>(spares_[0].data())};
  device_.Launch("particles.remove", {0, kept}, ListHoles{removed_.offsets(), holes});
  device_.Launch("particles.remove", {kept, count},
                 FillHoles{removed_.offsets(), holes, kept, List(state_columns_, owned_begin_)});
  return absl::OkStatus();
}

void ParticleSet::StartDownload(const Domain& slots) {
  const auto count = static_cast<size_t>(slots.end - slots.begin);
  const auto is_wanted = [&](int column) { return schema_.role(column) != Role::kScratch; };
  // Each column starts on a page boundary, because the strict device guards downloads by the page.
  constexpr size_t kWordsPerPage = 1024;
  const size_t stride = (count + kWordsPerPage - 1) / kWordsPerPage * kWordsPerPage;
  size_t words = 0;
  for (int column = 0; column < schema_.column_count(); ++column)
    words += is_wanted(column) ? stride : 0;
  staging_.Resize(device_.is_async() ? words : 0);
  size_t next = 0;
  for (int column = 0; column < schema_.column_count(); ++column) {
    downloaded_[column] = {};
    if (!is_wanted(column) || count == 0) continue;
    const uint32_t* from = columns_[column].data() + slots.begin;
    if (device_.is_async()) {
      staging_.DownloadAt(next, from, count);
      from = staging_.values().data() + std::exchange(next, next + stride);
    }
    downloaded_[column] = {from, count};
  }
}

absl::StatusOr<std::span<const std::span<const uint32_t>>> ParticleSet::AwaitDownload() {
  RETURN_IF_ERROR(staging_.Await().status());
  return downloaded_;
}

void ParticleSet::TallyHash(const Schema& whole, In<int32_t> left_out) {
  const std::vector<int> columns = whole.StateColumns();
  HashRows hash = {List(columns), left_out};
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!IsState(schema_.role(columns[i]))) hash.list.columns[i] = {};
  }
  static_assert(sizeof hash.secret == sizeof XXH3_kSecret);
  std::memcpy(hash.secret, XXH3_kSecret, sizeof hash.secret);
  device_.Launch("particles.hash", owned(), hash);
}

}  // namespace spindrift

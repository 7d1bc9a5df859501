// One partition's share of a set of particles, as a structure of arrays on one device.
//
// The particles that it owns are one run of slots. Ghosts lie before and after that run, so that
// the whole array is in the global order.
#pragma once

#include <utility>
#include <vector>

#include "gpu/device/buffer.h"
#include "gpu/particles/column_kernels.h"
#include "gpu/particles/host_particles.h"

namespace spindrift {

class ParticleSet {
 public:
  // Both must outlive the set.
  ParticleSet(Device& device, const Schema& schema);

  Device& device() const { return device_; }
  Domain owned() const { return {owned_begin_, owned_end_}; }
  Domain all() const { return {0, size_}; }
  int32_t owned_count() const { return owned_end_ - owned_begin_; }
  int32_t ghost_count() const { return size_ - owned_count(); }

  // Views are valid until the set next changes size or order.
  Out<float> operator[](Attribute<float> a) { return View<float>(a.column); }
  Out<int32_t> operator[](Attribute<int32_t> a) { return View<int32_t>(a.column); }
  Int64View operator[](Attribute<int64_t> a) { return {column(a.column), column(a.column + 1)}; }
  VectorOut operator[](Attribute<Vec3f> a) {
    return {View<float>(a.column), View<float>(a.column + 1), View<float>(a.column + 2)};
  }
  PositionView operator[](Attribute<Position> a) {
    const auto axis = [&](int i) { return (*this)[Attribute<int64_t>{a.column + 2 * i}]; };
    return {axis(0), axis(1), axis(2)};
  }
  Out<uint32_t> column(int number) { return columns_[number]; }
  // Each from slot `first` on.
  ColumnList List(std::span<const int> columns, int32_t first = 0);
  // Whether a plane has a slot for each owned particle. One that is not state may not, just now.
  bool Holds(int column) const {
    return std::cmp_greater_equal(columns_[column].capacity(), owned_end_);
  }

  // Exchanges the values of two attributes, without copying.
  template <class T>
  void Swap(Attribute<T> a, Attribute<T> b) {
    for (int i = 0; i < Attribute<T>::kColumns; ++i) {
      std::swap(columns_[a.column + i], columns_[b.column + i]);
    }
  }

  // Of the owned particles.
  template <class T>
  void Copy(Attribute<T> from, Attribute<T> to) {
    for (int i = 0; i < Attribute<T>::kColumns && owned_count() > 0; ++i) {
      device_.Copy(columns_[to.column + i].data() + owned_begin_,
                   columns_[from.column + i].data() + owned_begin_,
                   owned_count() * sizeof(uint32_t));
    }
  }

  // Drops the ghosts after the owned particles and adds `count` owned slots there, with no values.
  // Returns the first new slot.
  int32_t Append(int32_t count);
  // Appends `count` of `particles`, starting at `first`.
  void Upload(const HostParticles& particles, int64_t first, int32_t count);

  // Makes the particles in slots order[0], order[1], ... the owned ones, with empty slots for
  // ghosts on either side. Only state attributes keep their values.
  void Reorder(In<int32_t> order, int32_t count, int32_t ghosts_before, int32_t ghosts_after);

  // Drops the ghosts after the owned particles, and the owned ones whose `mark` is negative. The
  // last ones fill the gaps, with their state attributes.
  // Every set's device is given its work before any is waited for.
  static absl::Status RemoveNegative(std::span<ParticleSet* const> sets, Attribute<int32_t> mark);

  // Brings the host the state and output attributes of some owned slots, with one wait.
  void StartDownload(const Domain& slots);
  // By plane, and empty for the others. They last until the set next changes.
  absl::StatusOr<std::span<const std::span<const uint32_t>>> AwaitDownload();

  // Adds to the device's tally what HashParticles would give for the owned particles, under
  // `whole`: this set's schema before any attribute was retired. See HashRows for `left_out`.
  void TallyHash(const Schema& whole, In<int32_t> left_out);

 private:
  template <class T>
  Out<T> View(int number) {
    return {reinterpret_cast<T*>(columns_[number].data())};
  }

  absl::Status FillHolesOnceCounted();

  Device& device_;
  const Schema& schema_;
  std::vector<Buffer<uint32_t>> columns_;
  std::vector<int> state_columns_;
  // A GPU has one for each state plane, and reorders them all in a launch. The cpu has one, since a
  // launch costs it little and a second copy of the state much.
  std::vector<Buffer<uint32_t>> spares_;
  PrefixSum removed_;
  HostBuffer<uint32_t> staging_;
  // By plane, in the staging or in the cpu's own memory.
  std::vector<std::span<const uint32_t>> downloaded_;
  int32_t owned_begin_ = 0;
  int32_t owned_end_ = 0;
  int32_t size_ = 0;
};

}  // namespace spindrift

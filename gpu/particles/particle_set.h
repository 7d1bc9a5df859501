// One partition's part of a set of particles, as a structure of arrays on one device.
//
// The particles that the partition owns are one contiguous run of slots. Ghosts lie before and
// after that run, so that the whole array is in the global order.
#pragma once

#include <utility>
#include <vector>

#include "gpu/device/buffer.h"
#include "gpu/particles/column_kernels.h"
#include "gpu/particles/host_particles.h"

namespace spindrift {

class ParticleSet {
 public:
  // The device and the schema must outlive the set.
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
  // Returns views of `columns`, each of which starts at slot `first`.
  ColumnList List(std::span<const int> columns, int32_t first = 0);
  // Whether a column has a slot for each owned particle. One that is not state may be too short
  // between an Append and the next Reorder.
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

  // Copies one attribute to another, for the owned particles only.
  template <class T>
  void Copy(Attribute<T> from, Attribute<T> to) {
    for (int i = 0; i < Attribute<T>::kColumns && owned_count() > 0; ++i) {
      device_.Copy(columns_[to.column + i].data() + owned_begin_,
                   columns_[from.column + i].data() + owned_begin_,
                   owned_count() * sizeof(uint32_t));
    }
  }

  // Drops the ghosts that follow the owned particles, and adds `count` uninitialised owned slots
  // there. Returns the first new slot.
  int32_t Append(int32_t count);
  // Appends `count` of `particles`, starting at `first`.
  void Upload(const HostParticles& particles, int64_t first, int32_t count);

  // Makes the particles in slots order[0], order[1], ... the owned ones, with empty slots for
  // ghosts on either side. Only state attributes keep their values.
  void Reorder(In<int32_t> order, int32_t count, int32_t ghosts_before, int32_t ghosts_after);

  // Removes the owned particles whose `mark` is negative, and drops the ghosts that follow the
  // owned particles. The last particles move into the gaps, with their state attributes. Every
  // set's device is given its work before the host waits for any of them.
  static absl::Status RemoveNegative(std::span<ParticleSet* const> sets, Attribute<int32_t> mark);

  // Starts to download the state and output attributes of some owned slots. One wait covers them
  // all.
  void StartDownload(const Domain& slots);
  // Returns the download by column number, with scratch columns empty. It is valid until the set
  // next changes.
  absl::StatusOr<std::span<const std::span<const uint32_t>>> AwaitDownload();

  // Adds to the device's tally the hash that HashParticles would give for the owned particles.
  // `whole` is this set's schema before any attribute was retired. See HashRows for `left_out`.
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
  // The second buffers into which Reorder gathers. A GPU has one for each state column, and
  // reorders all the columns in one launch. The cpu has only one, because its launches are cheap
  // and a second copy of the state is expensive.
  std::vector<Buffer<uint32_t>> spares_;
  PrefixSum removed_;
  HostBuffer<uint32_t> staging_;
  // Indexed by column number. Each points into `staging_` or, on the cpu, into the column itself.
  std::vector<std::span<const uint32_t>> downloaded_;
  int32_t owned_begin_ = 0;
  int32_t owned_end_ = 0;
  int32_t size_ = 0;
};

}  // namespace spindrift

// The attributes of a particle set, declared at run time.
//
// Every attribute is stored as columns, which are arrays with one 32-bit word for each particle.
// Sorting, ghost exchange, migration and snapshots move columns without knowing what they hold.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/math/quaternion.h"
#include "gpu/particles/position.h"

namespace spindrift {

enum class ValueType { kFloat, kInt, kVector, kQuaternion, kInt64, kPosition };

enum class Role {
  // Carried from step to step, checkpointed and written to frames.
  kPublicState,
  // Carried and checkpointed, but left out of frames.
  kPrivateState,
  // Recomputed after each sort, and written to frames.
  kOutput,
  // Recomputed after each sort.
  kScratch,
};
constexpr bool IsState(Role role) {
  return role == Role::kPublicState || role == Role::kPrivateState;
}
constexpr bool IsInFrames(Role role) { return role == Role::kPublicState || role == Role::kOutput; }

template <class T>
constexpr ValueType ValueTypeOf() {
  if (std::is_same_v<T, float>) return ValueType::kFloat;
  if (std::is_same_v<T, int32_t>) return ValueType::kInt;
  if (std::is_same_v<T, Vec3f>) return ValueType::kVector;
  if (std::is_same_v<T, Quaternion<float>>) return ValueType::kQuaternion;
  return std::is_same_v<T, int64_t> ? ValueType::kInt64 : ValueType::kPosition;
}

// A typed handle to an attribute. T is float, int32_t, Vec3f, Quaternion<float>, int64_t or
// Position. The attribute's columns are consecutive: by component, and with the low word before the
// high word.
template <class T>
struct Attribute {
  static constexpr int kColumns = sizeof(T) / sizeof(uint32_t);
  int column = 0;
};

struct AttributeInfo {
  std::string name;
  ValueType type;
  Role role;
  int first_column;
  int columns;
};

class Schema {
 public:
  template <class T>
  Attribute<T> Declare(std::string name, Role role) {
    const int first = column_count();
    attributes_.push_back({std::move(name), ValueTypeOf<T>(), role, first, Attribute<T>::kColumns});
    roles_.insert(roles_.end(), Attribute<T>::kColumns, role);
    is_omitted_.resize(roles_.size());
    return {first};
  }

  // Disables an attribute that nothing will use. It keeps its column numbers, but is never stored
  // or moved.
  template <class T>
  void Retire(Attribute<T> attribute) {
    for (AttributeInfo& info : attributes_) {
      if (info.first_column == attribute.column) info.role = Role::kScratch;
    }
    for (int i = 0; i < Attribute<T>::kColumns; ++i) roles_[attribute.column + i] = Role::kScratch;
  }

  // Retires an attribute, and gives it no memory even as scratch.
  template <class T>
  void Omit(Attribute<T> attribute) {
    Retire(attribute);
    for (int i = 0; i < Attribute<T>::kColumns; ++i) is_omitted_[attribute.column + i] = true;
  }

  bool is_omitted(int column) const { return is_omitted_[column]; }
  const std::vector<AttributeInfo>& attributes() const { return attributes_; }
  int column_count() const { return static_cast<int>(roles_.size()); }
  Role role(int column) const { return roles_[column]; }

  std::vector<int> StateColumns() const {
    std::vector<int> columns;
    for (int column = 0; column < column_count(); ++column) {
      if (IsState(roles_[column])) columns.push_back(column);
    }
    return columns;
  }

 private:
  std::vector<AttributeInfo> attributes_;
  std::vector<Role> roles_;
  std::vector<bool> is_omitted_;
};

// The attributes that every particle has.
struct CoreAttributes {
  explicit CoreAttributes(Schema& schema)
      : position(schema.Declare<Position>("position", Role::kPublicState)),
        velocity(schema.Declare<Vec3f>("velocity", Role::kPublicState)),
        id(schema.Declare<int64_t>("id", Role::kPublicState)),
        object(schema.Declare<int32_t>("object", Role::kPublicState)) {}

  Attribute<Position> position;
  Attribute<Vec3f> velocity;
  Attribute<int64_t> id;
  // An index into the model's objects.
  Attribute<int32_t> object;
};

// The column numbers of some attributes, in order.
template <class... T>
auto ColumnsOf(Attribute<T>... attributes) {
  std::array<int, (Attribute<T>::kColumns + ...)> columns = {};
  auto next = columns.begin();
  const auto append = [&](int first, int count) {
    for (int i = 0; i < count; ++i) *next++ = first + i;
  };
  (append(attributes.column, Attribute<T>::kColumns), ...);
  return columns;
}

}  // namespace spindrift

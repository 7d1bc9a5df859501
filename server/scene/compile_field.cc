#include "server/scene/compile_field.h"

#include <google/protobuf/reflection.h>

#include "gpu/effects/field_kinds.h"
#include "server/scene/compile_shape.h"

namespace spindrift::server {
namespace {

class ReflectedFieldSettings final : public FieldSettings {
 public:
  ReflectedFieldSettings(const v1::Field& field, const google::protobuf::FieldDescriptor& kind)
      : field_(field), kind_(kind) {}

  double Number(std::string_view key) const override {
    return settings().GetReflection()->GetDouble(settings(), Find(key));
  }

  Vec3d Vector(std::string_view key, const Vec3d& fallback) const override {
    const auto values =
        settings().GetReflection()->GetRepeatedFieldRef<double>(settings(), Find(key));
    return ToVector(google::protobuf::RepeatedField<double>(values.begin(), values.end()),
                    fallback);
  }

 private:
  const google::protobuf::Message& settings() const {
    return v1::Field::GetReflection()->GetMessage(field_, &kind_);
  }

  const google::protobuf::FieldDescriptor* Find(std::string_view key) const {
    return kind_.message_type()->FindFieldByName(std::string(key));
  }

  const v1::Field& field_;
  const google::protobuf::FieldDescriptor& kind_;
};

absl::Status CompileFlock(const v1::Field::Flock& flock, const wire::ScenePath& path,
                          Field& field) {
  if (flock.gap() > flock.radius())
    return path.Field("gap").Error("must not be more than the radius");
  field.is_flock = true;
  field.flocking = {.radius = flock.radius(),
                    .gap = flock.has_gap() ? flock.gap() : flock.radius() / 2,
                    .separation = flock.separation(),
                    .alignment = flock.alignment(),
                    .cohesion = flock.cohesion(),
                    .speed = flock.speed(),
                    .has_speed = flock.has_speed()};
  return absl::OkStatus();
}

}  // namespace

absl::Status CompileFieldKind(const v1::Field& source, const wire::ScenePath& path, Field& field) {
  if (source.has_flock()) return CompileFlock(source.flock(), path.Field("flock"), field);
  const auto* kind = v1::Field::descriptor()->FindFieldByNumber(source.kind_case());
  if (kind == nullptr) return path.Error("needs a kind");
  if (FieldKinds::Read(kind->name(), ReflectedFieldSettings(source, *kind), field))
    return absl::OkStatus();
  return absl::InternalError("the field \"" + kind->name() + "\" is not listed in FieldKinds");
}

}  // namespace spindrift::server

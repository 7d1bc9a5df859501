#include "proto/scene/scene_walk.h"

#include "proto/scene/scene_rules.h"
#include "status_macros.h"

namespace spindrift::wire {
namespace {

absl::Status Walk(google::protobuf::Message& message, const ScenePath& path, VisitMessage visit) {
  RETURN_IF_ERROR(visit(message, path));
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    const ScenePath field_path = path.Field(field->name());
    if (!field->is_repeated())
      RETURN_IF_ERROR(Walk(*reflection.MutableMessage(&message, field), field_path, visit));
    for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i) {
      auto& element = *reflection.MutableRepeatedMessage(&message, field, i);
      RETURN_IF_ERROR(Walk(element, field_path.Element(i, NameOf(element)), visit));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ForEachMessage(v1::Scene& scene, VisitMessage visit) { return Walk(scene, {}, visit); }

std::set<std::string> AssetsOf(v1::Scene scene) {
  std::set<std::string> assets;
  ForEachMessage(scene, [&](google::protobuf::Message& message, const ScenePath&) {
    const auto* field = message.GetDescriptor()->FindFieldByName("asset");
    if (field != nullptr && message.GetReflection()->HasField(message, field))
      assets.insert(message.GetReflection()->GetString(message, field));
    if (const auto* mesh = dynamic_cast<const v1::MeshShape*>(&message))
      assets.insert(mesh->later_assets().begin(), mesh->later_assets().end());
    return absl::OkStatus();
  }).IgnoreError();
  return assets;
}

}  // namespace spindrift::wire

#include "server/scene/compile_rigid_rules.h"

#include "server/scene/rigid_expressions.h"
#include "server/scene/scene_index.h"

namespace spindrift::server {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;
using wire::ScenePath;

int32_t ListEnd(const RigidModel& rigid) { return static_cast<int32_t>(rigid.rule_targets.size()); }

absl::Status ListBodies(const SceneIndex& index, const Model& model, const Names& names,
                        bool takes_colliders, const ScenePath& path, RigidModel& rigid) {
  for (const std::string& name : names) {
    if (takes_colliders) {
      RETURN_IF_ERROR(index.ListNamed(name, path, rigid.rule_targets));
    } else {
      ASSIGN_OR_RETURN(rigid.rule_targets.emplace_back(), index.FindObject(name, path));
    }
    if (rigid.rule_targets.back() >= 0 && !model.objects[rigid.rule_targets.back()].is_rigid_body())
      return path.Error("names \"" + name + "\", which is no rigid body or ragdoll");
  }
  return absl::OkStatus();
}

absl::Status AddContactRule(const SceneIndex& index, const v1::ContactRule& source,
                            const ScenePath& path, Model& model, RigidModel& rigid) {
  RigidExpressions expressions(index.scene(), model,
                               {{"normal", ContactRule::kNormal, ValueType::kVector},
                                {"depth", ContactRule::kDepth},
                                {"friction", ContactRule::kFriction},
                                {"restitution", ContactRule::kRestitution},
                                {"dropped", ContactRule::kDropped}});
  ContactRule rule{ListEnd(rigid)};
  RETURN_IF_ERROR(ListBodies(index, model, source.objects(), false, path.Field("objects"), rigid));
  rule.first_partner = ListEnd(rigid);
  RETURN_IF_ERROR(ListBodies(index, model, source.with(), true, path.Field("with"), rigid));
  rule.end = ListEnd(rigid);
  RETURN_IF_ERROR(expressions.Compile(source, "drop", 1, path, rule.drop));
  RETURN_IF_ERROR(expressions.Compile(source, "friction", 1, path, rule.friction));
  RETURN_IF_ERROR(expressions.Compile(source, "restitution", 1, path, rule.restitution));
  RETURN_IF_ERROR(expressions.Compile(source, "surface_velocity", 3, path, rule.surface_velocity));
  if (!source.has_drop() && !source.has_friction() && !source.has_restitution() &&
      !source.has_surface_velocity())
    return path.Error("needs one of drop, friction, restitution and surface_velocity");
  rigid.contact_rules.push_back(rule);
  rigid.contact_rule_names.push_back(path.named);
  return absl::OkStatus();
}

absl::Status AddBodyRule(const SceneIndex& index, const v1::BodyRule& source, const ScenePath& path,
                         Model& model, RigidModel& rigid) {
  RigidExpressions expressions(index.scene(), model, {{"mass", BodyRule::kMass}});
  BodyRule rule{ListEnd(rigid)};
  RETURN_IF_ERROR(ListBodies(index, model, source.objects(), false, path.Field("objects"), rigid));
  rule.end = ListEnd(rigid);
  RETURN_IF_ERROR(expressions.Compile(source, "velocity", 3, path, rule.velocity));
  RETURN_IF_ERROR(expressions.Compile(source, "spin", 3, path, rule.spin));
  RETURN_IF_ERROR(expressions.Compile(source, "force", 3, path, rule.force));
  RETURN_IF_ERROR(expressions.Compile(source, "torque", 3, path, rule.torque));
  if (!source.has_velocity() && !source.has_spin() && !source.has_force() && !source.has_torque())
    return path.Error("needs one of velocity, spin, force and torque");
  rigid.body_rules.push_back(rule);
  rigid.body_rule_names.push_back(path.named);
  return absl::OkStatus();
}

}  // namespace

absl::Status CompileRigidRules(const v1::Scene& scene, Model& model, RigidModel& rigid) {
  const SceneIndex index(scene);
  for (int i = 0; i < scene.contact_rules_size(); ++i) {
    const v1::ContactRule& rule = scene.contact_rules(i);
    RETURN_IF_ERROR(AddContactRule(
        index, rule, ScenePath{}.Field("contact_rules").Element(i, rule.name()), model, rigid));
  }
  for (int i = 0; i < scene.body_rules_size(); ++i) {
    const v1::BodyRule& rule = scene.body_rules(i);
    RETURN_IF_ERROR(AddBodyRule(
        index, rule, ScenePath{}.Field("body_rules").Element(i, rule.name()), model, rigid));
  }
  return absl::OkStatus();
}

}  // namespace spindrift::server

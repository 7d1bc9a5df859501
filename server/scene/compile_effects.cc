#include "server/scene/compile_effects.h"

#include <set>

#include <absl/strings/str_cat.h>

#include "gpu/expression/compiler.h"
#include "server/scene/compile_emitter.h"
#include "server/scene/compile_field.h"
#include "server/scene/compile_shape.h"
#include "server/scene/compile_whitewater.h"

namespace spindrift::server {
namespace {

using Names = google::protobuf::RepeatedPtrField<std::string>;
using wire::ScenePath;

// Whether a point source's particles would be born less than a spacing apart.
bool EmitsOverlappingParticles(const Emitter& emitter, double spacing) {
  const auto is_crowded = [&](const Track::Key& key) {
    return key.value.x * spacing > emitter.speed.At(key.time).x + Length(emitter.velocity);
  };
  return std::ranges::any_of(emitter.rate.keys, is_crowded) ||
         std::ranges::any_of(emitter.bursts,
                             [](const Emitter::Burst& burst) { return burst.count > 1; });
}

bool HasRotation(const v1::Object& object) {
  const v1::PlainParticles& plain = object.particles();
  return plain.has_orientation() || plain.has_spin() || plain.has_instance() ||
         object.has_rigid() || object.has_ragdoll();
}

class EffectsCompiler {
 public:
  EffectsCompiler(const v1::Scene& scene, const AssetStore& assets, Model& model)
      : scene_(scene),
        index_(scene),
        assets_(assets),
        model_(model),
        schema_(model.schema),
        effects_(model.effects.emplace(EffectsModel{
            EffectAttributes(model.schema), Scramble(static_cast<uint32_t>(scene.seed()))})) {}

  absl::Status Run() {
    DeclareBuiltIns();
    RETURN_IF_ERROR(Each("attributes", scene_.attributes(), &EffectsCompiler::Declare));
    RETURN_IF_ERROR(Each("emitters", scene_.emitters(), &EffectsCompiler::DeclarePassedOn));
    RETURN_IF_ERROR(Each("attributes", scene_.attributes(), &EffectsCompiler::AddRules));
    RETURN_IF_ERROR(Each("objects", scene_.objects(), &EffectsCompiler::AddRotationRules));
    RETURN_IF_ERROR(Each("whitewater", scene_.whitewater(), &EffectsCompiler::AddWhitewater));
    RETURN_IF_ERROR(Each("kills", scene_.kills(), &EffectsCompiler::AddKill));
    RETURN_IF_ERROR(Each("fields", scene_.fields(), &EffectsCompiler::AddField));
    return Each("emitters", scene_.emitters(), &EffectsCompiler::AddEmitter);
  }

 private:
  template <class Item>
  absl::Status Each(const char* key, const google::protobuf::RepeatedPtrField<Item>& items,
                    absl::Status (EffectsCompiler::*add)(const Item&, const ScenePath&)) {
    for (int i = 0; i < items.size(); ++i) {
      RETURN_IF_ERROR((this->*add)(items[i], ScenePath{}.Field(key).Element(i, items[i].name())));
    }
    return absl::OkStatus();
  }

  uint32_t NextWord() const { return schema_.column_count() - effects_.attributes.first_word; }

  void DeclareBuiltIns() {
    EffectAttributes& attributes = effects_.attributes;
    if (std::ranges::any_of(scene_.objects(), HasRotation)) {
      const int spin = model_.rotation.emplace(schema_).spin.column;
      variables_["spin"] = {ValueType::kVector,
                            static_cast<uint32_t>(spin - attributes.first_word)};
      taken_.insert({"qx", "qy", "qz", "qw", "spin_x", "spin_y", "spin_z"});
    }
    if (std::ranges::any_of(scene_.objects(), &v1::Object::has_rigid)) taken_.insert("scale");
    if (!scene_.whitewater().empty()) {
      variables_["whitewater"] = {ValueType::kInt, NextWord()};
      attributes.whitewater = schema_.Declare<int32_t>("whitewater", Role::kPublicState);
    }
    built_in_words_ = NextWord();
  }

  absl::Status DeclarePassedOn(const v1::Emitter& emitter, const ScenePath& path) {
    for (const std::string& name : emitter.pass_on()) {
      if (name != "colour" && name != "uv")
        return path.Field("pass_on").Error("takes colour and uv, not \"" + name + "\"");
      v1::Attribute attribute;
      attribute.set_name(name);
      attribute.set_type(v1::Attribute::vector);
      // The default colour, for the particles of other emitters.
      if (name == "colour") attribute.set_initial("0.8");
      if (!variables_.contains(name)) {
        RETURN_IF_ERROR(Declare(attribute, path.Field("pass_on")));
        RETURN_IF_ERROR(AddRules(attribute, path.Field("pass_on")));
      }
      if (variables_.at(name).type != ValueType::kVector) {
        return path.Field("pass_on").Error("needs the attribute \"" + name + "\" to be a vector");
      }
    }
    return absl::OkStatus();
  }

  // If any object rotates, every particle of the scene has an orientation, even a liquid's.
  absl::Status AddRotationRules(const v1::Object& object, const ScenePath& path) {
    if (!model_.rotation) return absl::OkStatus();
    const bool is_rigid = object.has_rigid() || object.has_ragdoll();
    const v1::PlainParticles& plain = object.particles();
    Names own;
    *own.Add() = object.name();
    ASSIGN_OR_RETURN(const Selection selection, Select(own, path));
    const auto add = [&](const char* key, const std::string& text, Rule::Effect effect,
                         uint32_t word) {
      const ScenePath key_path = path.Field(is_rigid ? "rigid" : "particles").Field(key);
      ASSIGN_OR_RETURN(const Program program, Compile(text, 3, key_path));
      effects_.birth_rules.push_back({key_path.named, {effect, word, program, selection}});
      return absl::OkStatus();
    };
    // A rigid body already has its orientation from its transform.
    if (!is_rigid || object.rigid().has_orientation()) {
      const std::string& rotation = is_rigid ? object.rigid().orientation() : plain.orientation();
      RETURN_IF_ERROR(add("orientation", is_rigid || plain.has_orientation() ? rotation : "0",
                          Rule::Effect::kSetOrientation, 0));
    }
    if (!plain.has_spin() && !object.rigid().has_spin()) return absl::OkStatus();
    return add("spin", is_rigid ? object.rigid().spin() : plain.spin(), Rule::Effect::kSetFloats,
               variables_.at("spin").first_word);
  }

  absl::Status AddWhitewater(const v1::Whitewater& source, const ScenePath& path) {
    ASSIGN_OR_RETURN(effects_.whitewater.emplace_back(), CompileWhitewater(index_, source, path));
    effects_.whitewater.back().seed = SeedOf(scene_, path);
    return absl::OkStatus();
  }

  absl::Status Declare(const v1::Attribute& attribute, const ScenePath& path) {
    const std::string& name = attribute.name();
    if (!IsFreeName(name)) {
      return path.Field("name").Error(
          "must be letters, digits and _, start with no digit, and be no built-in name");
    }
    const bool is_vector = attribute.type() == v1::Attribute::vector;
    std::vector<std::string> columns = {name};
    if (is_vector) columns.insert(columns.end(), {name + "_x", name + "_y", name + "_z"});
    const uint32_t word = NextWord();
    for (const std::string& column : columns) {
      if (taken_.insert(column).second &&
          std::ranges::count(schema_.attributes(), column, &AttributeInfo::name) == 0) {
        continue;
      }
      return path.Field("name").Error("is taken: particles have a \"" + column + "\" already");
    }
    if (word + (is_vector ? 3 : 1) > built_in_words_ + kMaxAttributeWords) {
      return path.Error(
          "is over the limit of 32 numbers in a scene's attributes; a vector is three");
    }
    if (is_vector) {
      schema_.Declare<Vec3f>(name, Role::kPublicState);
    } else if (attribute.type() == v1::Attribute::int_) {
      schema_.Declare<int32_t>(name, Role::kPublicState);
    } else {
      schema_.Declare<float>(name, Role::kPublicState);
    }
    variables_[name] = {schema_.attributes().back().type, word};
    return absl::OkStatus();
  }

  absl::Status AddRules(const v1::Attribute& attribute, const ScenePath& path) {
    const Variable& variable = variables_.at(attribute.name());
    const ValueType type = variable.type;
    Rule rule{type == ValueType::kInt ? Rule::Effect::kSetInt : Rule::Effect::kSetFloats,
              variable.first_word};
    ASSIGN_OR_RETURN(rule.selection, Select(attribute.objects(), path));
    const auto add = [&](const char* key, const std::string& text,
                         std::vector<Animated<Rule>>& rules) {
      ASSIGN_OR_RETURN(rule.program,
                       Compile(text, type == ValueType::kVector ? 3 : 1, path.Field(key)));
      rules.push_back({path.Field(key).named, rule});
      return absl::OkStatus();
    };
    if (attribute.has_initial())
      RETURN_IF_ERROR(add("initial", attribute.initial(), effects_.birth_rules));
    if (attribute.has_update())
      RETURN_IF_ERROR(add("update", attribute.update(), effects_.step_rules));
    return absl::OkStatus();
  }

  absl::Status AddKill(const v1::Kill& kill, const ScenePath& path) {
    Animated<Rule> animated{path.named};
    ASSIGN_OR_RETURN(animated.effect.selection, Select(kill.objects(), path));
    if (kill.has_when()) {
      ASSIGN_OR_RETURN(animated.effect.program, Compile(kill.when(), 1, path.Field("when")));
    } else {
      RETURN_IF_ERROR(SetRegion(kill.has_inside() ? kill.inside() : kill.outside(),
                                kill.transform(), path, kill.has_inside() ? "inside" : "outside",
                                animated));
      if (kill.has_outside()) animated.effect.selection.where = Selection::Where::kOutside;
    }
    effects_.step_rules.push_back(std::move(animated));
    return absl::OkStatus();
  }

  absl::Status AddField(const v1::Field& source, const ScenePath& path) {
    Animated<Field> animated{path.named};
    Field& field = animated.effect;
    field.centre = Cast<float>(ToVector(source.center()));
    field.seed = SeedOf(scene_, path);
    ASSIGN_OR_RETURN(field.selection, Select(source.objects(), path));
    ASSIGN_OR_RETURN(animated.motion,
                     CompileMotion(scene_, source.transform(), path.Field("transform")));
    if (source.has_region()) {
      RETURN_IF_ERROR(SetRegion(source.region(), source.transform(), path, "region", animated));
    }
    RETURN_IF_ERROR(CompileFieldKind(source, path, field));
    if (source.has_expression()) {
      ASSIGN_OR_RETURN(field.program, Compile(source.expression(), 3, path.Field("expression")));
    }
    effects_.fields.push_back(std::move(animated));
    return absl::OkStatus();
  }

  absl::Status AddEmitter(const v1::Emitter& source, const ScenePath& path) {
    ASSIGN_OR_RETURN(const int32_t object, index_.FindObject(source.into(), path.Field("into")));
    ASSIGN_OR_RETURN(Emitter emitter, CompileEmitter(scene_, source, assets_, path));
    if (source.has_point() && scene_.objects(object).has_fluid() &&
        EmitsOverlappingParticles(emitter, scene_.spacing())) {
      return path.Error(
          "would put particles of a liquid inside one another, since a point passes only speed / "
          "spacing of them a second; use a nozzle or a volume");
    }
    for (const std::string& name : source.pass_on()) {
      const auto column =
          static_cast<int>(effects_.attributes.first_word + variables_.at(name).first_word);
      (name == "uv" ? emitter.uv : emitter.colour) = {column};
    }
    emitter.object = object;
    emitter.seed = SeedOf(scene_, path);
    effects_.emitters.push_back(std::move(emitter));
    return absl::OkStatus();
  }

  absl::StatusOr<Program> Compile(const std::string& text, int components, const ScenePath& path) {
    absl::StatusOr<Program> program =
        CompileExpression(text, components, variables_, SeedOf(scene_, path), effects_.code);
    if (!program.ok()) return path.Error(absl::StrCat("has an error ", program.status().message()));
    return program;
  }

  absl::StatusOr<Selection> Select(const Names& objects, const ScenePath& owner) {
    std::vector<int32_t>& listed = effects_.listed_objects;
    const auto first = static_cast<int32_t>(listed.size());
    for (const std::string& name : objects) {
      ASSIGN_OR_RETURN(listed.emplace_back(), index_.FindObject(name, owner.Field("objects")));
    }
    return Selection{first, static_cast<int32_t>(listed.size())};
  }

  template <class Effect>
  absl::Status SetRegion(const v1::Shape& shape, const v1::Transform& transform,
                         const ScenePath& owner, const char* key, Animated<Effect>& animated) {
    ASSIGN_OR_RETURN(const Shape region,
                     CompileShape(scene_, shape, transform, assets_, owner, key));
    RETURN_IF_ERROR(CheckStillSolid(region, owner.Field(key), "close its holes, or use its hull"));
    if (region.mesh() != nullptr) {
      animated.effect.selection.region_mesh = static_cast<int32_t>(effects_.region_meshes.size());
      effects_.region_meshes.push_back(region);
    }
    animated.effect.selection.where = Selection::Where::kInside;
    animated.effect.selection.region = region.primitive();
    animated.region = region;
    return absl::OkStatus();
  }

  const v1::Scene& scene_;
  const SceneIndex index_;
  const AssetStore& assets_;
  Model& model_;
  Schema& schema_;
  EffectsModel& effects_;
  Variables variables_;
  uint32_t built_in_words_ = 0;
  // Names in files and previews that the schema does not show.
  std::set<std::string> taken_ = {"x", "y", "z", "vx", "vy", "vz", "speed", "partition"};
};

}  // namespace

absl::Status CompileEffects(const v1::Scene& scene, const AssetStore& assets, Model& model) {
  const auto is_plain = [](const Collider& collider) { return collider.response().only_bounces(); };
  if (!scene.planar() && scene.whitewater().empty() &&
      std::ranges::all_of(model.colliders, is_plain) && scene.attributes().empty() &&
      scene.emitters().empty() && scene.fields().empty() && scene.kills().empty() &&
      std::ranges::all_of(scene.objects(), &v1::Object::has_fluid)) {
    return absl::OkStatus();
  }
  model.aging.emplace(model.schema);
  RETURN_IF_ERROR(EffectsCompiler(scene, assets, model).Run());
  model.effects.value().seed_rules = model.effects.value().birth_rules;
  return absl::OkStatus();
}

}  // namespace spindrift::server

#include "client/mesh/particle_file.h"

#include "client/mesh/mesh_file.h"
#include "proto/rpc/status_macros.h"

namespace spindrift::client {

absl::StatusOr<v1::ParticleList> ReadParticles(const std::filesystem::path& path,
                                               const FileFinder& find) {
  ASSIGN_OR_RETURN(PolygonMesh cloud, ReadPolygons(path, find));
  auto& properties = cloud.properties;
  // Takes the three out of the properties, if they are all there.
  const auto take_vector = [&](const std::string& prefix,
                               google::protobuf::RepeatedField<double>& into) {
    const std::string names[] = {prefix + "x", prefix + "y", prefix + "z"};
    if (!std::ranges::all_of(names,
                             [&](const std::string& name) { return properties.contains(name); }))
      return false;
    into.Resize(static_cast<int>(3 * cloud.vertices.size()), 0);
    for (int axis = 0; axis < 3; ++axis) {
      const std::vector<double> values = std::move(properties.extract(names[axis]).mapped());
      for (int i = 0; i < std::ssize(values); ++i) into[3 * i + axis] = values[i];
    }
    return true;
  };
  v1::ParticleList list;
  if (cloud.vertices.empty()) return list;
  for (const Point& point : cloud.vertices)
    list.mutable_positions()->Add(point.begin(), point.end());
  take_vector("v", *list.mutable_velocities());
  if (const auto lifetimes = properties.extract("lifetime")) {
    list.mutable_lifetimes()->Assign(lifetimes.mapped().begin(), lifetimes.mapped().end());
  }
  // Added particles get their own.
  for (const char* name : {"id", "object", "age", "density"}) properties.erase(name);
  while (!properties.empty()) {
    const std::string name = properties.begin()->first;
    v1::ParticleList::Values& attribute = *list.add_attributes();
    if (name.ends_with("_x") &&
        take_vector(name.substr(0, name.size() - 1), *attribute.mutable_values())) {
      attribute.set_name(name.substr(0, name.size() - 2));
    } else {
      attribute.set_name(name);
      const std::vector<double> values = std::move(properties.extract(name).mapped());
      attribute.mutable_values()->Assign(values.begin(), values.end());
    }
  }
  return list;
}

}  // namespace spindrift::client

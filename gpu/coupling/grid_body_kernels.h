// The kernels that put rigid bodies on the liquid's grid, and take its forces off. See
// grid_bodies.h.
#pragma once

#include "gpu/coupling/grid_body.h"
#include "gpu/coupling/posed_piece.h"

namespace spindrift {

struct GridBodyView {
  BodyView view;
  BoxTree tree;
  In<Bounds> swept;
  In<GridBody> bodies;
  GridFrame frame;

  // Calls visit(proxy number, body index) for each piece whose AABB overlaps the box, and which a
  // liquid that ignores these groups can meet. The order depends on the tree's history.
  template <class Visit>
  SD_INLINE void ForEachPiece(const Bounds& box, uint32_t ignored, const Visit& visit) const {
    tree.Search([&](const Bounds& node) SD_LAMBDA { return BoxesOverlap(node, box); },
                [&](int32_t proxy) SD_LAMBDA {
                  const int32_t body = view.proxies[proxy].body;
                  if (BoxesOverlap(swept[proxy], box) && bodies[body].fit != BodyFit::kSmall &&
                      (view.materials[view.bodies[body].object].bits & ignored) == 0)
                    visit(proxy, body);
                });
  }
  SD_INLINE Bounds BoxOfBlock(CellKey key, double margin_cells) const {
    const Vec3d corner = frame.CornerOf(key);
    return Padded({corner, frame.ToWorld(corner, {4, 4, 4})}, margin_cells * frame.scale.cell());
  }
};

// Adds the thin bodies' planes to the cells' walls, and flags the blocks that any body is near.
struct AddBodyWalls {
  // The best of each cell's planes so far. A later one replaces a worse one whatever the order.
  struct Workspace {
    WallPlane planes[kBlockCells][kMaxCellWalls];
    int32_t proxies[kBlockCells][kMaxCellWalls];
    int32_t counts[kBlockCells];
  };

  GridBodyView bodies;
  uint32_t ignored;
  WallsView walls;
  Out<int32_t> is_near;

  SD_INLINE void operator()(int32_t slot, Workspace& found) const {
    const CellKey key = walls.blocks.keys[slot];
    const Vec3d corner = bodies.frame.CornerOf(key);
    bool has_any = false, has_thin = false;
    bodies.ForEachPiece(bodies.BoxOfBlock(key, kGridWallRange), ignored,
                        [&](int32_t proxy, int32_t body) SD_LAMBDA {
                          has_any = true;
                          if (bodies.bodies[body].fit != BodyFit::kThin) return;
                          for (int n = 0; !has_thin && n < kBlockCells; ++n) found.counts[n] = 0;
                          has_thin = true;
                          AddPiece(proxy, corner, found);
                        });
    is_near.Set(slot, has_any ? 1 : 0);
    if (!has_thin) return;
    const int32_t place = walls.places[slot];
    const bool had_walls = walls.HasWalls(slot);
    for (int n = 0; n < kBlockCells; ++n) Merge(place * kBlockCells + n, had_walls, found, n);
    walls.states.Set(place, kHasWalls | kIsTransient);
  }

 private:
  SD_INLINE void AddPiece(int32_t proxy, const Vec3d& corner, Workspace& found) const {
    const PosedPiece piece(bodies.view.Place(bodies.view.proxies[proxy]));
    const double cell = bodies.frame.scale.cell();
    for (int n = 0; n < (bodies.frame.is_planar ? 16 : kBlockCells); ++n) {
      const Vec3d centre = bodies.frame.ToWorld(corner, Cell::Of(walls.blocks, n).centre());
      if (bodies.swept[proxy].DistanceSquared(centre) >
          kGridWallRange * kGridWallRange * cell * cell)
        continue;
      const PosedPiece::Near near = piece.FacesNear(centre);
      if (near.faces[0].distance >= kGridWallRange * cell) continue;
      // A face's plane fades out past its edge.
      float weight = 1;
      for (int k = 1; k < near.count; ++k) {
        if (Dot(near.faces[k].normal, near.faces[0].normal) > -0.5)
          weight = Min(weight, static_cast<float>(1 - 2 * near.faces[k].distance / cell));
      }
      // The narrow face at the edge of a plate is no wall.
      const Vec3d behind = centre - near.faces[0].normal * (near.faces[0].distance + 0.01 * cell);
      if (piece.CoverageAt(behind, cell, false) < 0.005F || weight < kMinGridWallWeight) continue;
      const float broad = Broadness(piece, behind, near.faces[0].normal, cell);
      Keep({Cast<float>(near.faces[0].normal), static_cast<float>(near.faces[0].distance / cell),
            weight * broad},
           proxy, found, n);
    }
  }

  // Near 0 if the piece is thin along the face at this point, and 1 if it is broad.
  static SD_INLINE float Broadness(const PosedPiece& piece, const Vec3d& point, const Vec3d& normal,
                                   double cell) {
    const PosedPiece::Near near = piece.FacesNear(point);
    double width = cell;
    for (int a = 0; a < near.count; ++a) {
      for (int b = 0; b < a; ++b) {
        if (Dot(near.faces[a].normal, near.faces[b].normal) < -0.5 &&
            Abs(Dot(near.faces[a].normal, normal)) < 0.5)
          width = Min(width, -near.faces[a].distance - near.faces[b].distance);
      }
    }
    return static_cast<float>(Max(width / cell, 0.0));
  }

  static SD_INLINE float Cost(const WallPlane& plane) {
    return plane.distance + 2 * (1 - plane.weight);
  }

  static SD_INLINE void Keep(const WallPlane& plane, int32_t proxy, Workspace& found, int n) {
    int slot = found.counts[n];
    for (; slot > 0; --slot) {
      const float before = Cost(found.planes[n][slot - 1]);
      if (before < Cost(plane) || (before == Cost(plane) && found.proxies[n][slot - 1] < proxy))
        break;
      if (slot == kMaxCellWalls) continue;
      found.planes[n][slot] = found.planes[n][slot - 1];
      found.proxies[n][slot] = found.proxies[n][slot - 1];
    }
    if (slot == kMaxCellWalls) return;
    found.planes[n][slot] = plane;
    found.proxies[n][slot] = proxy;
    found.counts[n] = Min(found.counts[n] + 1, int{kMaxCellWalls});
  }

  // Keeps the planes in order of distance, and drops one that is nearly parallel to a better one.
  SD_INLINE void Merge(int32_t cached, bool had_walls, const Workspace& found, int n) const {
    CellWalls planes = {};
    if (had_walls) planes = walls.packed[cached].Unpack();
    WallOwners owners = {};
    if (had_walls) owners = walls.owners[cached];
    for (int k = 0; k < found.counts[n]; ++k) {
      const WallPlane& plane = found.planes[n][k];
      bool is_repeat = false;
      for (int earlier = 0; earlier < k; ++earlier)
        is_repeat = is_repeat || Dot(found.planes[n][earlier].normal, plane.normal) > 0.7F;
      if (is_repeat) continue;
      int slot = planes.count;
      for (; slot > 0 && planes.planes[slot - 1].distance > plane.distance; --slot) {
        if (slot == kMaxCellWalls) continue;
        planes.planes[slot] = planes.planes[slot - 1];
        owners.owners[slot] = owners.owners[slot - 1];
        owners.deformation[slot] = owners.deformation[slot - 1];
      }
      if (slot == kMaxCellWalls) continue;
      planes.planes[slot] = plane;
      owners.owners[slot] = ~bodies.view.proxies[found.proxies[n][k]].body;
      owners.deformation[slot] = {};
      planes.count = Min(planes.count + 1, int{kMaxCellWalls});
    }
    walls.packed.Set(cached, PackedWalls::Of(planes));
    walls.owners.Set(cached, owners);
  }
};

// The faces that bodies block.
struct BodyFaces {
  BlockView blocks;
  GridFrame frame;
  In<int32_t> is_near;
  In<GridBody> bodies;
  FacesOut open, wall_velocity, fraction;
  PerAxis<Out<int32_t>> body;

  SD_INLINE Vec3f ArmOf(const Vec3d& corner, const Cell& cell, int axis, int32_t number) const {
    return Cast<float>(frame.ToWorld(corner, cell.centre() - Cast<float>(Along(axis)) * 0.5F) -
                       bodies[number].centre);
  }

  // Calls visit(cell, index, axis, body, arm) for each lower face in the block that a body blocks.
  template <class Visit>
  SD_INLINE void ForEach(int32_t slot, const Visit& visit) const {
    if (is_near[slot] == 0) return;
    const Vec3d corner = frame.CornerOf(blocks.keys[slot]);
    for (int axis = 0; axis < 3; ++axis) {
      for (int32_t index = slot * kBlockCells; index < (slot + 1) * kBlockCells; ++index) {
        if (fraction[axis][index] == 0) continue;
        const Cell cell = Cell::Of(blocks, index);
        visit(cell, index, axis, body[axis][index], ArmOf(corner, cell, axis, body[axis][index]));
      }
    }
  }
};

// Narrows the faces by the thick bodies.
struct CoverByBodies {
  // Coverages are whole numbers of kUnits, so that they add to the same sum in any order.
  static constexpr float kUnits = 4096;
  struct Workspace {
    int32_t sums[kNodeKinds][kBlockCells];
    // The greatest coverage by one piece, and its body.
    int32_t most[3][kBlockCells], owners[3][kBlockCells];
  };

  GridBodyView bodies;
  uint32_t ignored;
  BodyFaces faces;
  Out<float> room;
  Out<CellSide> sides;

  SD_INLINE void operator()(int32_t slot, Workspace& found) const {
    if (faces.is_near[slot] == 0) return;
    for (int n = 0; n < kNodeKinds * kBlockCells; ++n)
      found.sums[n / kBlockCells][n % kBlockCells] = 0;
    for (int n = 0; n < 3 * kBlockCells; ++n) found.most[n / kBlockCells][n % kBlockCells] = 0;
    const CellKey key = faces.blocks.keys[slot];
    const Vec3d corner = bodies.frame.CornerOf(key);
    bodies.ForEachPiece(bodies.BoxOfBlock(key, kGridWallRange), ignored,
                        [&](int32_t proxy, int32_t body) SD_LAMBDA {
                          if (bodies.bodies[body].fit == BodyFit::kThick)
                            AddPiece(proxy, body, corner, found);
                        });
    for (int n = 0; n < kBlockCells; ++n) Apply(slot * kBlockCells + n, corner, found);
  }

 private:
  SD_INLINE void AddPiece(int32_t proxy, int32_t body, const Vec3d& corner,
                          Workspace& found) const {
    const PosedPiece piece(bodies.view.Place(bodies.view.proxies[proxy]));
    const GridFrame& frame = bodies.frame;
    const double cell = frame.scale.cell();
    for (int n = 0; n < (frame.is_planar ? 16 : kBlockCells); ++n) {
      const Vec3f centre = Cell::Of(faces.blocks, n).centre();
      const Vec3d point = frame.ToWorld(corner, centre);
      if (bodies.swept[proxy].DistanceSquared(point) >
          kGridWallRange * kGridWallRange * cell * cell)
        continue;
      const double distance = piece.FacesNear(point).faces[0].distance / cell;
      for (int kind = 0; kind < kNodeKinds && distance < kGridWallRange; ++kind) {
        const float coverage =
            distance < -kGridWallRange
                ? 1
                : piece.CoverageAt(frame.ToWorld(corner, centre - Cast<float>(Along(kind)) * 0.5F),
                                   cell, kind == kCentres);
        const auto units = static_cast<int32_t>(RoundToWord<1>(coverage * kUnits));
        found.sums[kind][n] += units;
        if (kind == kCentres || units == 0 || units < found.most[kind][n] ||
            (units == found.most[kind][n] && found.owners[kind][n] < body))
          continue;
        found.most[kind][n] = units;
        found.owners[kind][n] = body;
      }
    }
  }

  SD_INLINE void Apply(int32_t index, const Vec3d& corner, const Workspace& found) const {
    const int n = index % kBlockCells;
    const auto coverage = [&](int kind) SD_LAMBDA {
      return Min(static_cast<float>(found.sums[kind][n]) / kUnits, 1.0F);
    };
    const float between_walls = room[index];
    room.Set(index, Max(between_walls - coverage(kCentres), 0.0F));
    if (coverage(kCentres) > 0.5F * between_walls) {
      CellSide side = sides[index];
      side.is_covered = 1;
      sides.Set(index, side);
    }
    for (int axis = 0; axis < 3; ++axis) {
      const float before = faces.open[axis][index];
      if (found.sums[axis][n] == 0 || before == 0) continue;
      // A body and a wall do not overlap, so what they block adds up.
      const float after = before - coverage(axis) < kMinOpenFraction ? 0 : before - coverage(axis);
      const int32_t body = found.owners[axis][n];
      const float velocity = faces.bodies[body].velocity.At(
          faces.ArmOf(corner, Cell::Of(faces.blocks, index), axis, body))[axis];
      faces.open[axis].Set(index, after);
      faces.wall_velocity[axis].Set(
          index, ((1 - before) * faces.wall_velocity[axis][index] + (before - after) * velocity) /
                     (1 - after));
      if (before - after <= faces.fraction[axis][index]) continue;
      faces.fraction[axis].Set(index, before - after);
      faces.body[axis].Set(index, body);
    }
  }
};

// Sums the impulse of a pressure on each body, and counts its faces that have a wet cell.
struct SumPressureOnBodies {
  BodyFaces faces;
  In<float> pressure, depth;
  Out<int64_t> table;

  SD_INLINE void operator()(int32_t slot) const {
    BodySums sums(table);
    faces.ForEach(slot, [&](const Cell& cell, int32_t index, int axis, int32_t body,
                            const Vec3f& arm) SD_LAMBDA {
      const int32_t below = (cell + Along(axis, -1)).index();
      if (!(Max(depth[below], depth[index]) > 0)) return;
      sums.Add(body,
               Cast<float>(Along(axis)) *
                   (faces.fraction[axis][index] * (pressure[below] - pressure[index])),
               arm, 1);
    });
    sums.Flush();
  }
};

// Adds to each unknown the flow out of its cell that the bodies' response to the sums makes.
struct AddBodyResponse {
  BodyFaces faces;
  In<int64_t> table;
  In<float> diagonal;
  Out<float> outflow;

  SD_INLINE void operator()(int32_t slot) const {
    if (faces.is_near[slot] == 0) return;
    const Vec3d corner = faces.frame.CornerOf(faces.blocks.keys[slot]);
    int32_t last_body = -1;
    Twist change;
    for (int32_t index = slot * kBlockCells; index < (slot + 1) * kBlockCells; ++index) {
      if (!(diagonal[index] > 0)) continue;
      float sum = 0;
      for (int n = 0; n < 6; ++n) {
        const int axis = n / 2;
        const Cell cell = Cell::Of(faces.blocks, index) + Along(axis, n % 2);
        const int32_t face = cell.index();
        const float fraction = faces.fraction[axis][face];
        if (fraction == 0) continue;
        const int32_t body = faces.body[axis][face];
        if (body != last_body)
          change = faces.bodies[body].ChangeBy(BodySums::ImpulseOn(table, body));
        last_body = body;
        sum += (n % 2 == 0 ? -fraction : fraction) *
               change.At(faces.ArmOf(corner, cell, axis, body))[axis];
      }
      outflow.Set(index, outflow[index] + sum);
    }
  }
};

// Adds each body's last change of velocity to the walls' velocities.
struct MoveBodyWalls {
  BodyFaces faces;

  SD_INLINE void operator()(int32_t slot) const {
    faces.ForEach(
        slot, [&](const Cell&, int32_t index, int axis, int32_t body, const Vec3f& arm) SD_LAMBDA {
          const float share = faces.fraction[axis][index] / Max(1 - faces.open[axis][index], 1e-6F);
          faces.wall_velocity[axis].Set(index, faces.wall_velocity[axis][index] +
                                                   share * faces.bodies[body].change.At(arm)[axis]);
        });
  }
};

// A thin body with liquid on both sides blocks whole faces, and would be buoyed up by all of their
// volume. This sums the weight of the liquid that is really in them.
struct SumHiddenWeight {
  BodyFaces faces;
  In<CellSide> sides;
  In<float> depth;
  // Null in a scene with one density.
  In<float> density;
  // Gravity times the step.
  Vec3f fall;
  Out<int64_t> table;

  SD_INLINE void operator()(int32_t slot) const {
    BodySums sums(table);
    const float size = SqrtF(Dot(fall, fall));
    faces.ForEach(slot, [&](const Cell& cell, int32_t index, int axis, int32_t body,
                            const Vec3f& arm) SD_LAMBDA {
      if (faces.bodies[body].fit != BodyFit::kThin) return;
      const int32_t below = (cell + Along(axis, -1)).index();
      const float fraction = faces.fraction[axis][index];
      const bool is_hidden =
          Min(depth[below], depth[index]) > 0 && (sides[below].is_split || sides[index].is_split);
      const float own_density = density.data == nullptr ? 1 : Max(density[below], density[index]);
      const float share = fraction * fall[axis] * fall[axis] / (size * size);
      sums.Add(body,
               Cast<float>(Along(axis)) * (is_hidden ? fraction * own_density * fall[axis] : 0),
               arm, is_hidden ? share : 0, share);
    });
    sums.Flush();
  }
};

// Sums the viscous impulse on each body, and its stiffness.
struct SumDragOnBodies {
  BodyFaces faces;
  FacesIn forces, stiffness;
  Out<int64_t> table;

  SD_INLINE void operator()(int32_t slot) const {
    BodySums sums(table);
    faces.ForEach(
        slot, [&](const Cell&, int32_t index, int axis, int32_t body, const Vec3f& arm) SD_LAMBDA {
          if (faces.open[axis][index] > 0.5F) return;
          const float share = faces.fraction[axis][index] / (1 - faces.open[axis][index]);
          const float own = stiffness[axis][index] * share / 3;
          sums.Add(body, Cast<float>(Along(axis)) * (forces[axis][index] * share), arm, own,
                   own * Dot(arm, arm));
        });
    sums.Flush();
  }
};

}  // namespace spindrift

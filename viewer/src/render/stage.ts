// Draws the colliders. Particles are always in front of a plane or of a container's far side, so
// those are drawn first, as a backdrop. The other colliders are drawn last and translucent, because
// a cup would otherwise hide its contents.
import {
  BackSide,
  Box3,
  BufferAttribute,
  BufferGeometry,
  DirectionalLight,
  DoubleSide,
  HemisphereLight,
  LineBasicMaterial,
  LineSegments,
  Matrix4,
  Mesh,
  MeshBasicMaterial,
  MeshLambertMaterial,
  type Object3D,
  type Raycaster,
  Scene,
  Vector3,
} from "three";

import type { ColliderPose } from "../../generated/spindrift/v1/frame_pb";
import type { Collider } from "../../generated/spindrift/v1/scene_pb";
import type { StagePiece } from "../../generated/spindrift/v1/stage_pb";

const GREY = 0xb0b8c6;
export const SELECTED = 0xffb840;

export function toMatrix(m: number[]): Matrix4 {
  return new Matrix4().fromArray(
    [0, 3, 6, 9].flatMap((i) => [...m.slice(i, i + 3), i === 9 ? 1 : 0]),
  );
}

export function concatBytes(pieces: Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  return bytes;
}

export function toGeometry(pieces: Uint8Array[]): BufferGeometry {
  return new BufferGeometry().setAttribute(
    "position",
    new BufferAttribute(new Float32Array(concatBytes(pieces).buffer), 3),
  );
}

function geometriesOf(parts: StagePiece[]): [BufferGeometry, BufferGeometry] {
  const surface = toGeometry(parts.map(({ triangles }) => triangles));
  surface.computeBoundingBox();
  return [surface, toGeometry(parts.map(({ edges }) => edges))];
}

export function litScene(): Scene {
  const sun = new DirectionalLight(0xffffff, 1.4);
  sun.position.set(0.2, 0.9, 0.7);
  return new Scene().add(new HemisphereLight(0xffffff, 0x30343c, 1.5), sun);
}

export interface Piece {
  surface: Mesh<BufferGeometry, MeshLambertMaterial>;
  outline: LineSegments<BufferGeometry, LineBasicMaterial>;
  mask: Mesh;
  isBackdrop: boolean;
  // The surface and outline that the collider has in the scene, before any deformation.
  initialGeometry: [BufferGeometry, BufferGeometry];
  restPose: Matrix4;
  // The surface, the outline and the mask all use this object as their world matrix.
  pose: Matrix4;
}

export class Stage {
  readonly backdrop = litScene();
  readonly outlines = new Scene();
  readonly front = litScene();
  readonly pieces: Piece[];

  constructor(colliders: Collider[], stage: StagePiece[]) {
    this.pieces = colliders.map((collider, i) =>
      this.add(
        collider,
        stage.filter((piece) => piece.collider === i),
      ),
    );
  }

  place(poses: ColliderPose[]): void {
    for (const piece of this.pieces) piece.pose.copy(piece.restPose);
    for (const { collider, matrix } of poses) this.pieces[collider]?.pose.copy(toMatrix(matrix));
  }

  // Applies deformed geometry. A collider with no entry in `changedMeshes` returns to its initial
  // geometry.
  updateGeometry(changedMeshes: StagePiece[]): void {
    this.pieces.forEach(({ surface, outline, mask, initialGeometry }, i) => {
      if (surface.geometry !== initialGeometry[0])
        for (const { geometry } of [surface, outline]) geometry.dispose();
      const parts = changedMeshes.filter(({ collider }) => collider === i);
      [surface.geometry, outline.geometry] =
        parts.length > 0 ? geometriesOf(parts) : initialGeometry;
      mask.geometry = surface.geometry;
    });
  }

  highlight(selected: number | undefined): void {
    this.pieces.forEach(({ surface, outline }, i) => {
      for (const { material } of [surface, outline])
        material.color.set(i === selected ? SELECTED : GREY);
    });
  }

  // Returns the collider under a ray. Backdrops are skipped because every click would hit one; the
  // user selects those from the list.
  pick(ray: Raycaster): number | undefined {
    const surfaces = this.pieces.map(({ surface }): Object3D => surface);
    const hit = ray.intersectObjects(surfaces.filter((_, i) => !this.pieces[i].isBackdrop)).at(0);
    return hit && surfaces.indexOf(hit.object);
  }

  centreOf(collider: number): Vector3 {
    const { surface, pose } = this.pieces[collider];
    return (surface.geometry.boundingBox ?? new Box3()).getCenter(new Vector3()).applyMatrix4(pose);
  }

  private add(collider: Collider, parts: StagePiece[]): Piece {
    const isBackdrop = collider.container || collider.shape?.kind.case === "plane";
    const initialGeometry = geometriesOf(parts);
    const [geometry, edges] = initialGeometry;
    const seeThrough = { color: GREY, transparent: true, depthWrite: false };
    const surface = new Mesh(
      geometry,
      new MeshLambertMaterial({
        ...seeThrough,
        opacity: isBackdrop ? 0.14 : 0.4,
        side: collider.container ? BackSide : DoubleSide,
        forceSinglePass: true,
        flatShading: true,
      }),
    );
    const outline = new LineSegments(edges, new LineBasicMaterial({ ...seeThrough, opacity: 0.5 }));
    // The mask is a depth pre-pass, so that only the nearest layer of the translucent surface
    // shows.
    const mask = new Mesh(geometry, new MeshBasicMaterial({ colorWrite: false, side: DoubleSide }));
    const restPose = parts.length > 0 ? toMatrix(parts[0].restPose) : new Matrix4();
    const pose = restPose.clone();
    for (const object of [surface, outline, mask]) {
      object.matrixWorldAutoUpdate = false;
      object.matrixWorld = pose;
    }
    this.outlines.add(outline);
    if (isBackdrop) this.backdrop.add(surface);
    else this.front.add(mask, surface);
    return { surface, outline, mask, isBackdrop, initialGeometry, restPose, pose };
  }
}

// The colliders. Particles are always before a container's far side or a plane, so those are a
// backdrop. The others are drawn last, and see-through, because a cup would hide what it holds.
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

export function joined(pieces: Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  return bytes;
}

export function toGeometry(pieces: Uint8Array[]): BufferGeometry {
  return new BufferGeometry().setAttribute(
    "position",
    new BufferAttribute(new Float32Array(joined(pieces).buffer), 3),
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
  // Its surface and outline as the scene has them.
  first: [BufferGeometry, BufferGeometry];
  rest: Matrix4;
  // All its objects share this one.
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
    for (const piece of this.pieces) piece.pose.copy(piece.rest);
    for (const { collider, matrix } of poses) this.pieces[collider]?.pose.copy(toMatrix(matrix));
  }

  // The colliders that `forms` has nothing for go back to their first shapes.
  reform(forms: StagePiece[]): void {
    this.pieces.forEach(({ surface, outline, mask, first }, i) => {
      if (surface.geometry !== first[0])
        for (const { geometry } of [surface, outline]) geometry.dispose();
      const parts = forms.filter(({ collider }) => collider === i);
      [surface.geometry, outline.geometry] = parts.length > 0 ? geometriesOf(parts) : first;
      mask.geometry = surface.geometry;
    });
  }

  highlight(selected: number | undefined): void {
    this.pieces.forEach(({ surface, outline }, i) => {
      for (const { material } of [surface, outline])
        material.color.set(i === selected ? SELECTED : GREY);
    });
  }

  // A backdrop is behind every click, so it is chosen from the list instead.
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
    const first = geometriesOf(parts);
    const [geometry, edges] = first;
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
    // Its depth goes first, so that only the nearest layer shows.
    const mask = new Mesh(geometry, new MeshBasicMaterial({ colorWrite: false, side: DoubleSide }));
    const rest = parts.length > 0 ? toMatrix(parts[0].restPose) : new Matrix4();
    const pose = rest.clone();
    for (const object of [surface, outline, mask]) {
      object.matrixWorldAutoUpdate = false;
      object.matrixWorld = pose;
    }
    this.outlines.add(outline);
    if (isBackdrop) this.backdrop.add(surface);
    else this.front.add(mask, surface);
    return { surface, outline, mask, isBackdrop, first, rest, pose };
  }
}

// Draws the particles of objects that have an instanced shape.
import {
  type BufferGeometry,
  Color,
  DoubleSide,
  InstancedMesh,
  Matrix4,
  MeshLambertMaterial,
  Quaternion,
  Vector3,
} from "three";

import type { Object$ } from "../../generated/spindrift/v1/scene_pb";
import type { StagePiece } from "../../generated/spindrift/v1/stage_pb";
import type { Preview } from "../codec/decoder";
import { litScene, toGeometry, toMatrix } from "./stage";

// If an object's instances exceed this many triangles, its particles are drawn as spheres.
const MAX_TRIANGLES = 2e7;
const UNSCALED = new Vector3(1, 1, 1);

export class Instances {
  readonly scene = litScene();
  private readonly material = new MeshLambertMaterial({ side: DoubleSide, flatShading: true });
  // The instanced meshes, keyed by object index.
  private readonly meshes = new Map<number, InstancedMesh>();

  constructor(
    private readonly objects: Object$[],
    stage: StagePiece[],
  ) {
    for (let object = 0; object < objects.length; ++object) {
      const parts = stage.filter((piece) => piece.instanceOf === object);
      if (parts.length === 0) continue;
      const geometry = toGeometry(parts.map(({ triangles }) => triangles));
      this.grow(object, geometry.applyMatrix4(toMatrix(parts[0].restPose)), 0);
    }
  }

  // Sizes the meshes for a frame, and returns the objects that will be drawn as instances. Call
  // `paint` next.
  fit(preview: Preview): Set<number> {
    const drawn = new Set<number>();
    const objects = preview.attributes.get("object") ?? new Float64Array();
    for (const [object, mesh] of this.meshes) {
      const count = objects.reduce((sum, each) => sum + Number(each === object), 0);
      mesh.count = 0;
      if ((count * mesh.geometry.attributes.position.count) / 3 > MAX_TRIANGLES) continue;
      if (count > mesh.instanceMatrix.count) this.grow(object, mesh.geometry, 2 * count);
      if (preview.attributes.has("orientation")) drawn.add(object);
    }
    return drawn;
  }

  // `colours` has three bytes per particle. Positions are stored relative to `origin`, to keep
  // float32 precision.
  paint(preview: Preview, drawn: Set<number>, colours: Uint8Array, origin: Vector3): void {
    const orientations = preview.attributes.get("orientation");
    const scales = preview.attributes.get("scale");
    const [matrix, position, scale, rotation, colour] = [
      new Matrix4(),
      new Vector3(),
      new Vector3(),
      new Quaternion(),
      new Color(),
    ];
    if (!orientations) return;
    preview.attributes.get("object")?.forEach((object, i) => {
      const mesh = drawn.has(object) ? this.meshes.get(object) : undefined;
      if (!mesh) return;
      position.fromArray(preview.positions, 3 * i).sub(origin);
      rotation.fromArray(orientations, 4 * i).normalize();
      const isScaled =
        scales?.length === preview.positions.length &&
        this.objects[object].material.case === "rigid";
      mesh.setMatrixAt(
        mesh.count,
        matrix.compose(position, rotation, isScaled ? scale.fromArray(scales, 3 * i) : UNSCALED),
      );
      mesh.setColorAt(mesh.count++, colour.fromArray(colours, 3 * i).multiplyScalar(1 / 255));
    });
    for (const mesh of this.meshes.values()) {
      mesh.position.copy(origin);
      mesh.instanceMatrix.needsUpdate = true;
      if (mesh.instanceColor) mesh.instanceColor.needsUpdate = true;
    }
  }

  private grow(object: number, geometry: BufferGeometry, capacity: number): void {
    this.meshes.get(object)?.removeFromParent().dispose();
    const mesh = new InstancedMesh(geometry, this.material, capacity);
    mesh.count = 0;
    mesh.frustumCulled = false;
    this.meshes.set(object, mesh);
    this.scene.add(mesh);
  }
}

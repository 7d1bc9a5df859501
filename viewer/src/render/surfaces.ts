// Draws cloth, strands, soft bodies and quads, as the meshes that the server makes for them.
import {
  BufferGeometry,
  Color,
  DoubleSide,
  LineBasicMaterial,
  LineSegments,
  Mesh,
  MeshLambertMaterial,
} from "three";

import type { SurfaceChunk } from "../../generated/spindrift/v1/frame_pb";
import type { Object$ } from "../../generated/spindrift/v1/scene_pb";
import { CLASS_COLOURS } from "./colouring";
import { concatBytes, litScene, toGeometry } from "./stage";

// Each face has four corners, of which a triangle's last is -1. A quad yields the corners listed in
// `order`, and a triangle only the first `forTriangles` of them.
function indicesOf(faces: Int32Array, order: number[], forTriangles: number): number[] {
  const indices = [];
  for (let i = 0; i < faces.length; i += 4) {
    const count = faces[i + 3] < 0 ? forTriangles : order.length;
    for (let n = 0; n < count; ++n) indices.push(faces[i + order[n]]);
  }
  return indices;
}

export function hasSurface(material: Object$["material"]["case"]): boolean {
  return (
    material !== "fluid" &&
    material !== "particles" &&
    material !== "grains" &&
    material !== "rigid"
  );
}

export class Surfaces {
  readonly scene = litScene();
  private readonly meshes = new Map<number, { faces: Mesh; edges?: LineSegments }>();

  constructor(private readonly objects: Object$[]) {}

  load(chunks: SurfaceChunk[]): void {
    for (const object of new Set(chunks.map((chunk) => chunk.object))) {
      const objectChunks = chunks.filter((chunk) => chunk.object === object);
      const { faces, edges } = this.meshes.get(object) ?? this.add(object);
      const corners = new Int32Array(concatBytes(objectChunks.map((chunk) => chunk.faces)).buffer);
      faces.geometry.dispose();
      faces.geometry = toGeometry(objectChunks.map(({ vertices }) => vertices)).setIndex(
        indicesOf(corners, [0, 1, 2, 0, 2, 3], 3),
      );
      faces.geometry.computeVertexNormals();
      if (!edges) continue;
      edges.geometry.dispose();
      edges.geometry = toGeometry(objectChunks.map(({ vertices }) => vertices)).setIndex(
        indicesOf(corners, [0, 1, 1, 2, 2, 3, 3, 0], 0),
      );
    }
  }

  private add(object: number): { faces: Mesh; edges?: LineSegments } {
    const kind = this.objects[object]?.material.case;
    const material = new MeshLambertMaterial({
      color: new Color()
        .fromArray(CLASS_COLOURS[object % CLASS_COLOURS.length])
        .multiplyScalar(1 / 255),
      side: DoubleSide,
      flatShading: kind === "shapeMatched",
      polygonOffset: true,
      polygonOffsetFactor: 1,
      polygonOffsetUnits: 1,
    });
    const faces = new Mesh(new BufferGeometry(), material);
    // Quads are coplanar, so they could not be told apart without outlines.
    const edges =
      kind === "quads"
        ? new LineSegments(new BufferGeometry(), new LineBasicMaterial({ color: 0x14171d }))
        : undefined;
    for (const each of edges ? [faces, edges] : [faces]) {
      each.frustumCulled = false;
      this.scene.add(each);
    }
    this.meshes.set(object, { faces, edges });
    return { faces, edges };
  }
}

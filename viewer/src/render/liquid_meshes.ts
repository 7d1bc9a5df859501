// Draws liquids as the same meshes that `--surface` writes.
import { BufferAttribute, BufferGeometry, Color, Mesh, MeshPhongMaterial } from "three";

import type { LiquidPiece } from "../state/follower";
import { CLASS_COLOURS } from "./colouring";
import { concatBytes, litScene, toGeometry } from "./stage";

export class LiquidMeshes {
  readonly scene = litScene();
  private readonly meshes = new Map<number, Mesh>();

  load(pieces: LiquidPiece[]): void {
    for (const mesh of this.meshes.values()) mesh.visible = false;
    for (const object of new Set(pieces.map((piece) => piece.object))) {
      const parts = pieces.filter((piece) => piece.object === object).map(({ part }) => part);
      const valuesOf = (wanted: string): Uint8Array[] =>
        parts
          .flatMap(({ vertices }) => vertices?.columns ?? [])
          .filter(({ name }) => name === wanted)
          .map(({ values }) => values);
      const normals = new Float32Array(concatBytes(valuesOf("normal")).buffer);
      const corners = new Uint32Array(concatBytes(parts.map(({ triangles }) => triangles)).buffer);
      const mesh = this.meshes.get(object) ?? this.add(object);
      mesh.geometry.dispose();
      mesh.geometry = toGeometry(valuesOf("position"))
        .setAttribute("normal", new BufferAttribute(normals, 3))
        .setIndex(new BufferAttribute(corners, 1));
      mesh.visible = true;
    }
  }

  private add(object: number): Mesh {
    const color = new Color()
      .fromArray(CLASS_COLOURS[object % CLASS_COLOURS.length])
      .multiplyScalar(1 / 255);
    const material = new MeshPhongMaterial({ color, specular: 0x555555, shininess: 60 });
    const mesh = new Mesh(new BufferGeometry(), material);
    mesh.frustumCulled = false;
    this.scene.add(mesh);
    this.meshes.set(object, mesh);
    return mesh;
  }
}

// The sky, and a grid on the plane y = 0.
import { type Box3, DoubleSide, Mesh, PlaneGeometry, ShaderMaterial, Vector3 } from "three";

import { screenPass } from "./screen_pass";

export const sky = screenPass({
  fragmentShader: `void main() {
    gl_FragColor = vec4(mix(vec3(42, 47, 57), vec3(20, 23, 29), at.y) / 255.0, 1.0);
  }`,
});

const VERTEX = `
  varying vec2 planeCoord;
  void main() {
    planeCoord = position.xz;
    gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
  }`;

const FRAGMENT = `
  uniform float cells;
  varying vec2 planeCoord;
  float lines(vec2 coord) {
    vec2 pixel = fwidth(coord);
    vec2 pixelsToLine = abs(fract(coord - 0.5) - 0.5) / pixel;
    // Lines too close to tell apart fade out.
    return (1.0 - min(min(pixelsToLine.x, pixelsToLine.y), 1.0)) * (1.0 - smoothstep(0.1, 0.4, max(pixel.x, pixel.y)));
  }
  void main() {
    float fade = max(1.0 - length(planeCoord), 0.0);
    gl_FragColor = vec4(0.69, 0.72, 0.78, 0.24 * fade * lines(planeCoord * cells));
  }`;

export class Grid extends Mesh<PlaneGeometry, ShaderMaterial> {
  constructor() {
    super(
      new PlaneGeometry(2, 2).rotateX(-Math.PI / 2),
      new ShaderMaterial({
        uniforms: { cells: { value: 1 } },
        vertexShader: VERTEX,
        fragmentShader: FRAGMENT,
        side: DoubleSide,
        transparent: true,
        depthWrite: false,
      }),
    );
  }

  // Fits the grid to `bounds`. Returns the line spacing in metres, which is a power of ten.
  fit(bounds: Box3): number {
    const size = bounds.getSize(new Vector3()).length();
    const pitch = 10 ** Math.floor(Math.log10(size / 2.5));
    bounds.getCenter(this.position).divideScalar(pitch).round().multiplyScalar(pitch).setY(0);
    this.scale.setScalar(1.5 * size);
    this.material.uniforms.cells.value = (1.5 * size) / pitch;
    return pitch;
  }
}

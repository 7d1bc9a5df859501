// The sky, and a grid on the plane y = 0.
import { type Box3, DoubleSide, Mesh, PlaneGeometry, ShaderMaterial, Vector3 } from "three";

import { screenPass } from "./screen_pass";

export const sky = screenPass({
  fragmentShader: `void main() {
    gl_FragColor = vec4(mix(vec3(42, 47, 57), vec3(20, 23, 29), at.y) / 255.0, 1.0);
  }`,
});

const VERTEX = `
  varying vec2 across;
  void main() {
    across = position.xz;
    gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
  }`;

const FRAGMENT = `
  uniform float cells;
  varying vec2 across;
  float lines(vec2 place) {
    vec2 pixel = fwidth(place);
    vec2 away = abs(fract(place - 0.5) - 0.5) / pixel;
    // Lines too close to tell apart fade out.
    return (1.0 - min(min(away.x, away.y), 1.0)) * (1.0 - smoothstep(0.1, 0.4, max(pixel.x, pixel.y)));
  }
  void main() {
    float fade = max(1.0 - length(across), 0.0);
    gl_FragColor = vec4(0.69, 0.72, 0.78, 0.24 * fade * lines(across * cells));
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

  // Returns the metres between lines, a power of ten.
  fit(action: Box3): number {
    const size = action.getSize(new Vector3()).length();
    const pitch = 10 ** Math.floor(Math.log10(size / 2.5));
    action.getCenter(this.position).divideScalar(pitch).round().multiplyScalar(pitch).setY(0);
    this.scale.setScalar(1.5 * size);
    this.material.uniforms.cells.value = (1.5 * size) / pitch;
    return pitch;
  }
}

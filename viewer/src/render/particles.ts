// The particles as points, and the materials that make each point a sphere or a sprite.
import {
  BufferAttribute,
  BufferGeometry,
  type Camera,
  CustomBlending,
  DynamicDrawUsage,
  OneFactor,
  Points,
  Scene,
  ShaderMaterial,
  type ShaderMaterialParameters,
  type Vector3,
  type WebGLRenderer,
} from "three";

// The direction towards the light, in view space. Playblasts use the same direction.
export const LIGHT = "normalize(vec3(-0.35, 0.7, 0.62))";

const VERTEX = `
  uniform float radius, targetHeight;
  attribute vec3 colour;
  attribute float size;
  varying vec3 tint;
  varying float distance, sphereRadius;
  varying vec2 toDepth;
  void main() {
    vec4 view = modelViewMatrix * vec4(position, 1.0);
    tint = colour;
    distance = -view.z;
    toDepth = vec2(projectionMatrix[2][2], projectionMatrix[3][2]);
    sphereRadius = radius * size;
    gl_Position = size > 0.0 ? projectionMatrix * view : vec4(0, 0, 2, 1);
    gl_PointSize = max(sphereRadius * targetHeight * projectionMatrix[1][1] / distance, 1.5);
  }`;

const ON_SPHERE = `
  varying vec3 tint;
  varying float distance, sphereRadius;
  varying vec2 toDepth;
  void main() {
    vec2 discCoord = vec2(2.0, -2.0) * (gl_PointCoord - 0.5);
    float normalZSquared = 1.0 - dot(discCoord, discCoord);
    if (normalZSquared <= 0.0) discard;
    vec3 normal = vec3(discCoord, sqrt(normalZSquared));
    float front = distance - sphereRadius * normal.z;`;
const WRITE_DEPTH = "gl_FragDepth = 0.5 + 0.5 * (toDepth.y / front - toDepth.x);";
const ADDITIVE_BLENDING = {
  blending: CustomBlending,
  blendSrc: OneFactor,
  blendDst: OneFactor,
  depthTest: false,
  depthWrite: false,
};

export interface Kind {
  isLiquid: boolean;
  // A fraction of the default radius. Zero hides the particle.
  size: number;
}

export class Particles {
  private readonly scene = new Scene();
  // `radius` is in metres, and `targetHeight` is the height of the render target in pixels.
  readonly uniforms = { radius: { value: 1 }, targetHeight: { value: 1 } };

  readonly spheres = this.material(`${WRITE_DEPTH}
    float light = dot(normal, ${LIGHT});
    float glint = pow(max(dot(normal, normalize(${LIGHT} + vec3(0, 0, 1))), 0.0), 40.0);
    gl_FragColor = vec4(tint * (0.6 + 0.4 * light) + 0.25 * glint, 1.0);`);
  readonly sprites = this.material(
    "gl_FragColor = vec4(tint, 0.3 * normalZSquared * normalZSquared);",
    {
      transparent: true,
      depthWrite: false,
    },
  );
  // These two feed the liquid surface. The first writes the distance to the nearest sphere. The
  // second sums the spheres' thicknesses, in radii, and their colours weighted by thickness.
  readonly distances = this.material(`${WRITE_DEPTH} gl_FragColor = vec4(front, 0, 0, 1);`);
  readonly thicknesses = this.material(
    "gl_FragColor = vec4(tint, 1.0) * normalZSquared;",
    ADDITIVE_BLENDING,
  );

  private readonly points = new Points(new BufferGeometry(), this.spheres);
  // The number of liquid particles, which come first in the geometry's index buffer.
  liquidCount = 0;
  private count = 0;
  private capacity = -1;

  constructor() {
    this.points.frustumCulled = false;
    this.scene.add(this.points);
  }

  // Returns the colour array, for the caller to fill. Positions are stored relative to `origin`,
  // because float32 is too coarse for a scene far from the world origin.
  load(positions: Float64Array, origin: Vector3, kindOf: (particle: number) => Kind): Uint8Array {
    if (positions.length > this.capacity) this.grow(positions.length);
    const { geometry } = this.points;
    const { position, colour, size } = geometry.attributes;
    const relative = position.array as Float32Array;
    for (let i = 0; i < positions.length; i += 3) {
      relative[i] = positions[i] - origin.x;
      relative[i + 1] = positions[i + 1] - origin.y;
      relative[i + 2] = positions[i + 2] - origin.z;
    }
    this.points.position.copy(origin);
    const order = geometry.index as BufferAttribute;
    this.count = positions.length / 3;
    this.liquidCount = 0;
    for (let i = 0, end = this.count; i < this.count; ++i) {
      const kind = kindOf(i);
      size.array[i] = kind.size;
      order.array[kind.isLiquid ? this.liquidCount++ : --end] = i;
    }
    order.needsUpdate = true;
    position.needsUpdate = colour.needsUpdate = size.needsUpdate = true;
    return colour.array as Uint8Array;
  }

  draw(
    renderer: WebGLRenderer,
    camera: Camera,
    material: ShaderMaterial,
    which: "all" | "liquid" | "others",
  ): void {
    const first = which === "others" ? this.liquidCount : 0;
    this.points.geometry.setDrawRange(
      first,
      (which === "liquid" ? this.liquidCount : this.count) - first,
    );
    this.points.material = material;
    this.uniforms.targetHeight.value =
      renderer.getRenderTarget()?.height ?? renderer.domElement.height;
    renderer.render(this.scene, camera);
  }

  private grow(length: number): void {
    this.capacity = 3 * Math.ceil(length * 0.4 + 1);
    const attribute = (array: Float32Array | Uint8Array, each = 3): BufferAttribute =>
      new BufferAttribute(array, each, array instanceof Uint8Array).setUsage(DynamicDrawUsage);
    this.points.geometry.dispose();
    this.points.geometry = new BufferGeometry()
      .setIndex(
        new BufferAttribute(new Uint32Array(this.capacity / 3), 1).setUsage(DynamicDrawUsage),
      )
      .setAttribute("position", attribute(new Float32Array(this.capacity)))
      .setAttribute("size", attribute(new Float32Array(this.capacity / 3), 1))
      .setAttribute("colour", attribute(new Uint8Array(this.capacity)));
  }

  private material(ending: string, settings: ShaderMaterialParameters = {}): ShaderMaterial {
    return new ShaderMaterial({
      uniforms: this.uniforms,
      vertexShader: VERTEX,
      fragmentShader: `${ON_SPHERE} ${ending} }`,
      ...settings,
    });
  }
}

// A liquid surface made in screen space. The spheres' distances are smoothed by the narrow-range
// filter (Truong and Yuksel 2018), which keeps edges and takes fewer passes than curvature flow.
// The surface refracts what is behind it, absorbs by thickness and reflects by Fresnel.
import {
  AlwaysDepth,
  FloatType,
  HalfFloatType,
  Matrix3,
  Matrix4,
  NearestFilter,
  type PerspectiveCamera,
  RedFormat,
  type ShaderMaterial,
  type Texture,
  Vector2,
  type WebGLRenderer,
  WebGLRenderTarget,
} from "three";

import { LIGHT, type Particles } from "./particles";
import { screenPass } from "./screen_pass";

// The maximum height of the render targets, in pixels. More would cost time and add no detail.
const MAX_ROWS = 1200;

const SMOOTH = `
  uniform sampler2D distances;
  uniform vec2 direction;
  uniform float radius, filterRadii;
  uniform mat4 projection;
  const float TAPS = 10.0;
  void main() {
    float centre = texture2D(distances, at).r;
    gl_FragColor = vec4(centre, 0, 0, 1);
    if (centre == 0.0) return;
    vec2 size = vec2(textureSize(distances, 0));
    float pixels = min(filterRadii * radius * projection[1][1] * size.y * 0.5 / centre, size.y * 0.08);
    float stride = max(pixels / TAPS, 1.0);
    float range = 4.0 * radius;
    // The range follows each side's samples, so that a slope is not taken for an edge.
    vec2 nearest = vec2(centre - range), farthest = vec2(centre + range);
    float sum = centre, total = 1.0;
    for (float tap = 1.0; tap <= TAPS && tap * stride <= pixels + 1.0; ++tap) {
      vec2 offset = direction * floor(tap * stride + 0.5) / size;
      vec2 pair = vec2(texture2D(distances, at - offset).r, texture2D(distances, at + offset).r);
      // Empty pixels count as infinitely far away.
      pair += 1e30 * vec2(equal(pair, vec2(0)));
      // A sample nearer than the range belongs to another surface. The opposite sample is skipped
      // with it, or the mean would be biased.
      if (any(lessThan(pair, nearest))) continue;
      vec2 within = vec2(lessThanEqual(pair, farthest));
      pair = mix(vec2(centre + radius), min(pair, farthest), within);
      nearest = min(nearest, pair - range);
      farthest = max(farthest, (pair + range) * within);
      float relativeOffset = tap * stride / (pixels + 1.0);
      float weight = exp(-3.0 * relativeOffset * relativeOffset);
      sum += weight * (pair.x + pair.y);
      total += 2.0 * weight;
    }
    gl_FragColor.r = sum / total;
  }`;

const SHADE = `
  uniform sampler2D distances, thicknesses, behind;
  uniform mat4 projection;
  uniform mat3 toWorld;
  uniform float radius, visibleDepth;

  vec3 pointAt(vec2 coord) {
    float depth = texture2D(distances, coord).r;
    return vec3((2.0 * coord - 1.0) / vec2(projection[0][0], projection[1][1]), -1.0) * depth;
  }

  // Returns a finite difference of the surface. At an edge it is one-sided, and uses the side that
  // is on the same surface.
  vec3 slope(vec3 point, vec2 coord, vec2 step) {
    vec3 ahead = pointAt(coord + step) - point, back = point - pointAt(coord - step);
    if (abs(ahead.z - back.z) < radius) return ahead + back;
    return abs(ahead.z) < abs(back.z) ? ahead : back;
  }

  void main() {
    vec2 size = vec2(textureSize(distances, 0));
    vec2 coord = (floor(at * size) + 0.5) / size;
    vec3 point = pointAt(coord);
    if (point.z == 0.0) discard;
    vec3 eye = normalize(-point);
    vec3 normal = cross(slope(point, coord, vec2(1, 0) / size), slope(point, coord, vec2(0, 1) / size));
    normal = dot(normal, normal) > 0.0 ? normalize(normal) : eye;

    vec4 summed = texture2D(thicknesses, at);
    vec3 tint = summed.a > 0.0 ? summed.rgb / summed.a : vec3(1);
    float thickness = summed.a * radius / visibleDepth;
    vec3 bend = refract(-eye, normal, 1.0 / 1.33) + eye;
    vec2 shift = bend.xy * min(thickness, 1.0) * visibleDepth * vec2(projection[0][0], projection[1][1]);
    vec3 seen = texture2D(behind, at + 0.5 * shift / -point.z).rgb;
    // Beer-Lambert absorption, plus the light that the liquid scatters back.
    vec3 passed = exp(-thickness * (1.1 - tint));
    vec3 glow = mix(mix(tint, vec3(1), 0.4), tint * (0.25 + 0.7 * tint), 1.0 - exp(-thickness * 2.2));
    float cloud = 0.6 + 0.22 * (1.0 - exp(-thickness * 2.0));
    vec3 interior = mix(1.7 * seen * passed, glow * (0.72 + 0.46 * dot(normal, ${LIGHT})), cloud);

    // Schlick's Fresnel approximation for water. The reflected environment is a bright ceiling and
    // one lamp.
    float fresnel = 0.02 + 0.98 * pow(1.0 - clamp(dot(normal, eye), 0.0, 1.0), 5.0);
    vec3 mirrored = reflect(-eye, normal);
    float height = (toWorld * mirrored).y;
    float lamp = dot(mirrored, ${LIGHT});
    vec3 sky = mix(vec3(0.16, 0.19, 0.24), vec3(1.7, 2.0, 2.3), smoothstep(-0.1, 0.7, height));
    sky += 7.0 * smoothstep(0.6, 1.0, lamp) + 22.0 * smoothstep(0.96, 0.99, lamp);
    gl_FragColor = vec4(mix(interior, sky, fresnel), 1.0);
    gl_FragDepth = 0.5 + 0.5 * (projection[3][2] / -point.z - projection[2][2]);
  }`;

function distanceTarget(): WebGLRenderTarget {
  return new WebGLRenderTarget(1, 1, {
    type: FloatType,
    format: RedFormat,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  });
}

export class Liquid {
  // The caller draws everything that should be visible through the liquid into this target.
  readonly behind = new WebGLRenderTarget(1, 1, { samples: 4 });
  private readonly distances = distanceTarget();
  private readonly scratch = distanceTarget();
  private readonly thicknesses = new WebGLRenderTarget(1, 1, {
    type: HalfFloatType,
    depthBuffer: false,
  });
  private readonly uniforms = {
    distances: { value: null as Texture | null },
    thicknesses: { value: this.thicknesses.texture },
    behind: { value: this.behind.texture },
    direction: { value: new Vector2() },
    projection: { value: new Matrix4() },
    toWorld: { value: new Matrix3() },
    radius: { value: 1 },
    filterRadii: { value: 1 },
    visibleDepth: { value: 1 },
  };
  private readonly smooth = screenPass({ uniforms: this.uniforms, fragmentShader: SMOOTH });
  private readonly shade = screenPass({
    uniforms: this.uniforms,
    fragmentShader: SHADE,
    depthTest: true,
    depthFunc: AlwaysDepth,
    depthWrite: true,
  });

  static isSupported(renderer: WebGLRenderer): boolean {
    return renderer.extensions.has("EXT_color_buffer_float");
  }

  setSize(width: number, height: number): void {
    const scale = Math.min(MAX_ROWS / height, 1);
    const resize = (target: WebGLRenderTarget, fraction: number): void =>
      target.setSize(Math.ceil(width * scale * fraction), Math.ceil(height * scale * fraction));
    for (const target of [this.distances, this.scratch]) resize(target, 1);
    for (const target of [this.thicknesses, this.behind]) resize(target, 0.5);
  }

  // Draws the liquid to the screen. `visibleDepth` is roughly how many metres one can see into it.
  render(
    renderer: WebGLRenderer,
    camera: PerspectiveCamera,
    particles: Particles,
    visibleDepth: number,
  ): void {
    const splat = (material: ShaderMaterial, target: WebGLRenderTarget): void => {
      renderer.setRenderTarget(target);
      renderer.clear();
      particles.draw(renderer, camera, material, "liquid");
    };
    splat(particles.thicknesses, this.thicknesses);
    splat(particles.distances, this.distances);

    const { uniforms } = this;
    uniforms.projection.value = camera.projectionMatrix;
    uniforms.toWorld.value.setFromMatrix4(camera.matrixWorld);
    uniforms.radius.value = particles.uniforms.radius.value;
    uniforms.visibleDepth.value = visibleDepth;
    // The last, narrow pass removes the streaks that come from filtering one axis at a time.
    for (const filterRadii of [3, 3, 1]) {
      uniforms.filterRadii.value = filterRadii;
      this.smoothAlong(renderer, 1, 0, this.distances, this.scratch);
      this.smoothAlong(renderer, 0, 1, this.scratch, this.distances);
    }
    uniforms.distances.value = this.distances.texture;
    renderer.setRenderTarget(null);
    this.shade.render(renderer);
  }

  private smoothAlong(
    renderer: WebGLRenderer,
    x: number,
    y: number,
    from: WebGLRenderTarget,
    to: WebGLRenderTarget,
  ): void {
    this.uniforms.direction.value.set(x, y);
    this.uniforms.distances.value = from.texture;
    renderer.setRenderTarget(to);
    this.smooth.render(renderer);
  }
}

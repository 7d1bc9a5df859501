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

// Beyond this height, more pixels cost time and show nothing new.
const MAX_ROWS = 1200;

const SMOOTH = `
  uniform sampler2D distances;
  uniform vec2 direction;
  uniform float radius, reach;
  uniform mat4 projection;
  const float TAPS = 10.0;
  void main() {
    float own = texture2D(distances, at).r;
    gl_FragColor = vec4(own, 0, 0, 1);
    if (own == 0.0) return;
    vec2 size = vec2(textureSize(distances, 0));
    float pixels = min(reach * radius * projection[1][1] * size.y * 0.5 / own, size.y * 0.08);
    float stride = max(pixels / TAPS, 1.0);
    float range = 4.0 * radius;
    // The range follows each side's samples, so that a slope is not taken for an edge.
    vec2 nearest = vec2(own - range), farthest = vec2(own + range);
    float sum = own, total = 1.0;
    for (float tap = 1.0; tap <= TAPS && tap * stride <= pixels + 1.0; ++tap) {
      vec2 offset = direction * floor(tap * stride + 0.5) / size;
      vec2 pair = vec2(texture2D(distances, at - offset).r, texture2D(distances, at + offset).r);
      // Empty pixels are as far as can be.
      pair += 1e30 * vec2(equal(pair, vec2(0)));
      // A sample before the range is another surface. Its partner goes too, or the mean would lean.
      if (any(lessThan(pair, nearest))) continue;
      vec2 within = vec2(lessThanEqual(pair, farthest));
      pair = mix(vec2(own + radius), min(pair, farthest), within);
      nearest = min(nearest, pair - range);
      farthest = max(farthest, (pair + range) * within);
      float out_ = tap * stride / (pixels + 1.0);
      float weight = exp(-3.0 * out_ * out_);
      sum += weight * (pair.x + pair.y);
      total += 2.0 * weight;
    }
    gl_FragColor.r = sum / total;
  }`;

const SHADE = `
  uniform sampler2D distances, thicknesses, behind;
  uniform mat4 projection;
  uniform mat3 toWorld;
  uniform float radius, clarity;

  vec3 pointAt(vec2 place) {
    float away = texture2D(distances, place).r;
    return vec3((2.0 * place - 1.0) / vec2(projection[0][0], projection[1][1]), -1.0) * away;
  }

  // From whichever side is on the same surface.
  vec3 slope(vec3 point, vec2 place, vec2 step) {
    vec3 ahead = pointAt(place + step) - point, back = point - pointAt(place - step);
    if (abs(ahead.z - back.z) < radius) return ahead + back;
    return abs(ahead.z) < abs(back.z) ? ahead : back;
  }

  void main() {
    vec2 size = vec2(textureSize(distances, 0));
    vec2 place = (floor(at * size) + 0.5) / size;
    vec3 point = pointAt(place);
    if (point.z == 0.0) discard;
    vec3 eye = normalize(-point);
    vec3 normal = cross(slope(point, place, vec2(1, 0) / size), slope(point, place, vec2(0, 1) / size));
    normal = dot(normal, normal) > 0.0 ? normalize(normal) : eye;

    vec4 summed = texture2D(thicknesses, at);
    vec3 tint = summed.a > 0.0 ? summed.rgb / summed.a : vec3(1);
    float thickness = summed.a * radius / clarity;
    vec3 bend = refract(-eye, normal, 1.0 / 1.33) + eye;
    vec2 shift = bend.xy * min(thickness, 1.0) * clarity * vec2(projection[0][0], projection[1][1]);
    vec3 seen = texture2D(behind, at + 0.5 * shift / -point.z).rgb;
    // Beer and Lambert's absorption, and the light that the liquid scatters back.
    vec3 passed = exp(-thickness * (1.1 - tint));
    vec3 glow = mix(mix(tint, vec3(1), 0.4), tint * (0.25 + 0.7 * tint), 1.0 - exp(-thickness * 2.2));
    float cloud = 0.6 + 0.22 * (1.0 - exp(-thickness * 2.0));
    vec3 body = mix(1.7 * seen * passed, glow * (0.72 + 0.46 * dot(normal, ${LIGHT})), cloud);

    // Schlick's approximation, for water. The sky is a studio's: a bright ceiling and one lamp.
    float fresnel = 0.02 + 0.98 * pow(1.0 - clamp(dot(normal, eye), 0.0, 1.0), 5.0);
    vec3 mirrored = reflect(-eye, normal);
    float height = (toWorld * mirrored).y;
    float lamp = dot(mirrored, ${LIGHT});
    vec3 sky = mix(vec3(0.16, 0.19, 0.24), vec3(1.7, 2.0, 2.3), smoothstep(-0.1, 0.7, height));
    sky += 7.0 * smoothstep(0.6, 1.0, lamp) + 22.0 * smoothstep(0.96, 0.99, lamp);
    gl_FragColor = vec4(mix(body, sky, fresnel), 1.0);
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
  // The caller draws into it whatever is to be seen through the liquid.
  readonly behind = new WebGLRenderTarget(1, 1, { samples: 4 });
  private readonly distances = distanceTarget();
  private readonly spare = distanceTarget();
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
    reach: { value: 1 },
    clarity: { value: 1 },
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
    const resize = (target: WebGLRenderTarget, share: number): void =>
      target.setSize(Math.ceil(width * scale * share), Math.ceil(height * scale * share));
    for (const target of [this.distances, this.spare]) resize(target, 1);
    for (const target of [this.thicknesses, this.behind]) resize(target, 0.5);
  }

  // Draws to the screen. One can see about `clarity` metres into the liquid.
  render(
    renderer: WebGLRenderer,
    camera: PerspectiveCamera,
    particles: Particles,
    clarity: number,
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
    uniforms.clarity.value = clarity;
    // The last, narrow round takes out the streaks that filtering one axis at a time leaves.
    for (const reach of [3, 3, 1]) {
      uniforms.reach.value = reach;
      this.smoothAlong(renderer, 1, 0, this.distances, this.spare);
      this.smoothAlong(renderer, 0, 1, this.spare, this.distances);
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

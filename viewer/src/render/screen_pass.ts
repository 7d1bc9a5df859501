import { ShaderMaterial, type ShaderMaterialParameters } from "three";
import { FullScreenQuad } from "three/addons/postprocessing/Pass.js";

// Runs a fragment shader on every pixel. The shader's `at` goes from (0, 0) at the bottom left to
// (1, 1) at the top right.
export function screenPass(settings: ShaderMaterialParameters): FullScreenQuad {
  return new FullScreenQuad(
    new ShaderMaterial({
      vertexShader:
        "varying vec2 at; void main() { at = uv; gl_Position = vec4(position.xy, 0, 1); }",
      depthTest: false,
      depthWrite: false,
      ...settings,
      fragmentShader: `varying vec2 at; ${settings.fragmentShader}`,
    }),
  );
}

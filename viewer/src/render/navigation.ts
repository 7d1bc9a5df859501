// Camera navigation, which accepts both Maya's and Blender's mouse bindings.
import { type Box3, MathUtils, MOUSE, PerspectiveCamera, Vector3 } from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";

import type { Camera } from "../../generated/spindrift/v1/scene_pb";

// Playblasts use the same initial view direction and margin.
const INITIAL_DIRECTION = new Vector3(0.45, 0.38, 1);
const MARGIN = 1.08;

export class Navigation {
  readonly camera = new PerspectiveCamera(35);
  readonly controls: OrbitControls;

  constructor(canvas: HTMLCanvasElement) {
    this.camera.position.copy(INITIAL_DIRECTION);
    // This listener is added first so that it runs before OrbitControls sees the press.
    // OrbitControls itself changes an orbit to a pan when Shift is held.
    canvas.addEventListener("pointerdown", ({ altKey, ctrlKey }) => {
      this.controls.mouseButtons = {
        LEFT: MOUSE.ROTATE,
        MIDDLE: altKey ? MOUSE.PAN : ctrlKey ? MOUSE.DOLLY : MOUSE.ROTATE,
        RIGHT: altKey ? MOUSE.DOLLY : MOUSE.PAN,
      };
    });
    // The middle button would start the browser's own scrolling.
    canvas.addEventListener("mousedown", (event) => event.button === 1 && event.preventDefault());
    this.controls = new OrbitControls(this.camera, canvas);
  }

  lookThrough(sceneCamera: Camera): void {
    this.camera.fov = sceneCamera.fov;
    this.camera.position.fromArray(sceneCamera.position);
    this.controls.target.fromArray(sceneCamera.lookAt);
    this.controls.update();
  }

  // Moves the camera so that `box` fills the view, without changing the view direction.
  frame(box: Box3): void {
    const { camera, controls } = this;
    const back = camera.position.clone().sub(controls.target).normalize();
    const toView = camera.quaternion.clone().invert();
    const slope = Math.tan(MathUtils.degToRad(camera.fov) / 2);
    const half = box.getSize(new Vector3()).divideScalar(2);
    let distance = 0;
    for (let corner = 0; corner < 8; ++corner) {
      const signs = new Vector3(corner & 1 ? 1 : -1, corner & 2 ? 1 : -1, corner & 4 ? 1 : -1);
      const view = signs.multiply(half).applyQuaternion(toView);
      const extent = Math.max(Math.abs(view.x) / camera.aspect, Math.abs(view.y));
      distance = Math.max(distance, (MARGIN * extent) / slope + view.z);
    }
    box.getCenter(controls.target);
    camera.position.copy(controls.target).addScaledVector(back, distance);
    controls.update();
  }

  // Fits the near and far clipping planes to `bounds`. Call it before each render.
  fitDepth(bounds: Box3): void {
    const { camera } = this;
    const size = bounds.getSize(new Vector3()).length();
    camera.far = 2 * bounds.distanceToPoint(camera.position) + 20 * size;
    camera.near = Math.max(
      camera.position.distanceTo(this.controls.target) / 100,
      camera.far / 1e6,
    );
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
  }
}

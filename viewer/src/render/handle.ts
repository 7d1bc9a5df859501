// The arrows that drag the selected collider, and a ghost of it where it is headed.
import { Mesh, MeshBasicMaterial, Object3D, type PerspectiveCamera, Scene, Vector3 } from "three";
import { TransformControls } from "three/addons/controls/TransformControls.js";

import { SELECTED, type Stage } from "./stage";

export class Handle {
  readonly scene = new Scene();
  readonly controls: TransformControls;
  private readonly grip = new Object3D();
  private readonly ghost = new Mesh(
    undefined,
    new MeshBasicMaterial({ color: SELECTED, transparent: true, opacity: 0.15, depthWrite: false }),
  );
  // Where the grip would be with no offset. It holds still through a drag, even on a keyed collider.
  private readonly home = new Vector3();

  constructor(
    camera: PerspectiveCamera,
    canvas: HTMLCanvasElement,
    onDrag: (offset: number[]) => void,
  ) {
    this.controls = new TransformControls(camera, canvas);
    this.controls.size = 0.8;
    this.controls.addEventListener("objectChange", () => {
      const offset = this.grip.position.clone().sub(this.home).toArray();
      onDrag(offset.map((metres) => Number(metres.toPrecision(4))));
    });
    this.ghost.matrixWorldAutoUpdate = false;
    this.scene.add(this.grip, this.ghost, this.controls.getHelper());
    this.hide();
  }

  hide(): void {
    this.controls.detach();
    this.ghost.visible = false;
  }

  // `now` is the offset that the stage's pose has, and `goal` the one that the user wants.
  show(stage: Stage, collider: number, now: number[], goal: number[]): void {
    const toGo = new Vector3().fromArray(goal).sub(new Vector3().fromArray(now));
    const { surface, pose } = stage.pieces[collider];
    this.ghost.geometry = surface.geometry;
    this.ghost.matrixWorld.makeTranslation(toGo).multiply(pose);
    this.ghost.visible = toGo.lengthSq() > 1e-18;
    if (this.controls.dragging) return;
    this.grip.position.copy(stage.centreOf(collider)).add(toGo);
    this.home.copy(this.grip.position).sub(new Vector3().fromArray(goal));
    this.controls.attach(this.grip);
  }
}

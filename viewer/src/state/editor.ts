// Sends the user's edits, each at the frame on screen.
import { signal } from "@preact/signals";

import type { Edit } from "../../generated/spindrift/v1/scene_pb";
import { messageOf, server, sleep } from "../server/rpc";
import { mayChange } from "./directory";
import { colliderNames, type LiveValue, offsetAt, valueAt } from "./edits";
import { announce } from "./notices";
import type { OpenSession } from "./open_session";

type Target = { case: "set" | "move"; value: string };

interface PendingEdit {
  target: Target;
  to: number[];
  collider?: number;
}

function keyOf(target: Target): string {
  return `${target.case} ${target.value}`;
}

export class Editor {
  readonly selectedCollider = signal<number | undefined>(undefined);
  // The edits that the user has made and the server has not yet confirmed.
  private readonly pending = signal(new Map<string, PendingEdit>());
  private isSending = false;

  constructor(private readonly open: OpenSession) {}

  get isAllowed(): boolean {
    const session = this.open.session.value;
    return (session.options?.interactive ?? false) && !this.open.isGone.value && mayChange(session);
  }

  // The reason that the frame on screen cannot be edited, or an empty string if it can.
  get disabledReason(): string {
    const { player, session, isGone } = this.open;
    if (!mayChange(session.value))
      return `This is ${session.value.owner || "nobody"}'s session, and you may only watch it.`;
    if (!this.isAllowed)
      return isGone.value ? "The session has ended." : "A batch session cannot be edited.";
    if (player.frame.value < session.value.lastFrame) return "";
    return "No frame follows this one. Go back to where the change should start.";
  }

  valueOf(value: LiveValue): number[] {
    const edit = this.pending.value.get(keyOf({ case: "set", value: value.paths[0] }));
    return edit?.to ?? valueAt(this.open.scene.value, value, this.open.player.frame.value);
  }

  goalOf(collider: number): number[] {
    const edit = this.pending.value.get(keyOf(this.moveOf(collider)));
    return edit?.to ?? offsetAt(this.open.scene.value, collider, this.open.player.frame.value).goal;
  }

  set(value: LiveValue, to: number[]): void {
    this.enqueue({ target: { case: "set", value: value.paths[0] }, to });
  }

  move(collider: number, to: number[]): void {
    this.enqueue({ target: this.moveOf(collider), to, collider });
  }

  async remove(edits: Edit[]): Promise<void> {
    const { id: session, player } = this.open;
    const from = edits.reduce((earliest, edit) => Math.min(earliest, edit.frame), Infinity);
    await player.hold(async () => {
      this.open.applyTake(await server.editSession({ session, remove: edits }), from);
    });
  }

  private moveOf(collider: number): Target {
    return { case: "move", value: colliderNames(this.open.scene.value, collider)[0] };
  }

  private enqueue(edit: PendingEdit): void {
    this.pending.value = new Map(this.pending.value).set(keyOf(edit.target), edit);
    if (!this.isSending) void this.sendAll();
  }

  private async sendAll(): Promise<void> {
    const { player } = this.open;
    this.isSending = true;
    while (this.pending.value.size > 0) {
      const pending = [...this.pending.value.values()];
      const frame = player.frame.value;
      try {
        if (this.disabledReason) throw new Error(this.disabledReason);
        await player.hold(() => this.send(pending, frame));
      } catch (error) {
        announce(`The edit was not made: ${messageOf(error)}`, true);
      }
      this.pending.value = new Map(
        [...this.pending.value].filter(([, edit]) => !pending.includes(edit)),
      );
      // An edit restarts the simulation of the next frame, so a drag must wait for each frame to
      // finish.
      do await sleep(20);
      while (player.playing.value && player.frame.value === frame && this.open.isRunning);
    }
    this.isSending = false;
  }

  private async send(pending: PendingEdit[], frame: number): Promise<void> {
    const add = pending.map(({ target, to, collider }) => ({
      frame,
      target,
      to,
      over: collider === undefined ? undefined : this.framesToMove(collider, to, frame),
    }));
    const later = (): number =>
      this.open.scene.value.edits.filter((edit) => edit.frame > frame).length;
    const before = later();
    this.open.applyTake(await server.editSession({ session: this.open.id, add }), frame);
    if (later() < before) announce("That replaced the later edits of the same thing.");
  }

  // Returns the number of frames to spread a move over. A jump in one frame would blast the liquid
  // away, so the collider's speed is limited to one diagonal of the frame's `action` bounds per
  // simulated second.
  private framesToMove(collider: number, to: number[], frame: number): number {
    const scene = this.open.scene.value;
    const { now } = offsetAt(scene, collider, frame);
    const bounds = this.open.player.shown.value?.header.frame?.action;
    const distance = (a: number[], b: number[]): number => Math.hypot(...a.map((x, i) => x - b[i]));
    const size = Math.max(bounds ? distance(bounds.min, bounds.max) : 0, scene.spacing);
    const frames = Math.ceil((distance(to, now) / size) * (scene.fps / scene.timeScale));
    return Math.min(Math.max(frames, 1), 1e6);
  }
}

// Sends the user's edits, each at the frame on screen.
import { signal } from "@preact/signals";

import type { Edit } from "../../generated/spindrift/v1/scene_pb";
import { messageOf, server, sleep } from "../server/rpc";
import { mayChange } from "./directory";
import { colliderNames, type LiveValue, offsetAt, valueAt } from "./edits";
import { announce } from "./notices";
import type { OpenSession } from "./open_session";

type Target = { case: "set" | "move"; value: string };

interface Wish {
  target: Target;
  to: number[];
  collider?: number;
}

function keyOf(target: Target): string {
  return `${target.case} ${target.value}`;
}

export class Editor {
  readonly selectedCollider = signal<number | undefined>(undefined);
  // What the user has asked for and the server has not confirmed.
  private readonly wishes = signal(new Map<string, Wish>());
  private isSending = false;

  constructor(private readonly open: OpenSession) {}

  get isAllowed(): boolean {
    const session = this.open.session.value;
    return (session.options?.interactive ?? false) && !this.open.isGone.value && mayChange(session);
  }

  // Why the frame on screen takes no edit, if it does not.
  get obstacle(): string {
    const { player, session, isGone } = this.open;
    if (!mayChange(session.value))
      return `This is ${session.value.owner || "nobody"}'s session, and you may only watch it.`;
    if (!this.isAllowed)
      return isGone.value ? "The session has ended." : "A batch session cannot be edited.";
    if (player.frame.value < session.value.lastFrame) return "";
    return "No frame follows this one. Go back to where the change should start.";
  }

  valueOf(value: LiveValue): number[] {
    const wish = this.wishes.value.get(keyOf({ case: "set", value: value.paths[0] }));
    return wish?.to ?? valueAt(this.open.scene.value, value, this.open.player.frame.value);
  }

  goalOf(collider: number): number[] {
    const wish = this.wishes.value.get(keyOf(this.moveOf(collider)));
    return wish?.to ?? offsetAt(this.open.scene.value, collider, this.open.player.frame.value).goal;
  }

  set(value: LiveValue, to: number[]): void {
    this.wish({ target: { case: "set", value: value.paths[0] }, to });
  }

  move(collider: number, to: number[]): void {
    this.wish({ target: this.moveOf(collider), to, collider });
  }

  async remove(edits: Edit[]): Promise<void> {
    const { id: session, player } = this.open;
    const from = edits.reduce((least, edit) => Math.min(least, edit.frame), Infinity);
    await player.hold(async () => {
      this.open.adopt(await server.editSession({ session, remove: edits }), from);
    });
  }

  private moveOf(collider: number): Target {
    return { case: "move", value: colliderNames(this.open.scene.value, collider)[0] };
  }

  private wish(wish: Wish): void {
    this.wishes.value = new Map(this.wishes.value).set(keyOf(wish.target), wish);
    if (!this.isSending) void this.sendAll();
  }

  private async sendAll(): Promise<void> {
    const { player } = this.open;
    this.isSending = true;
    while (this.wishes.value.size > 0) {
      const wishes = [...this.wishes.value.values()];
      const frame = player.frame.value;
      try {
        if (this.obstacle) throw new Error(this.obstacle);
        await player.hold(() => this.send(wishes, frame));
      } catch (error) {
        announce(`The edit was not made: ${messageOf(error)}`, true);
      }
      this.wishes.value = new Map(
        [...this.wishes.value].filter(([, wish]) => !wishes.includes(wish)),
      );
      // An edit starts the next frame over, so a drag must let each frame finish.
      do await sleep(20);
      while (player.playing.value && player.frame.value === frame && this.open.isRunning);
    }
    this.isSending = false;
  }

  private async send(wishes: Wish[], frame: number): Promise<void> {
    const add = wishes.map(({ target, to, collider }) => ({
      frame,
      target,
      to,
      over: collider === undefined ? undefined : this.framesToMove(collider, to, frame),
    }));
    const later = (): number =>
      this.open.scene.value.edits.filter((edit) => edit.frame > frame).length;
    const before = later();
    this.open.adopt(await server.editSession({ session: this.open.id, add }), frame);
    if (later() < before) announce("That replaced the later edits of the same thing.");
  }

  // A jump in one frame would blast the liquid away, so a move crosses the action in a second at most.
  private framesToMove(collider: number, to: number[], frame: number): number {
    const scene = this.open.scene.value;
    const { now } = offsetAt(scene, collider, frame);
    const action = this.open.player.shown.value?.header.frame?.action;
    const apart = (a: number[], b: number[]): number => Math.hypot(...a.map((x, i) => x - b[i]));
    const size = Math.max(action ? apart(action.min, action.max) : 0, scene.spacing);
    const frames = Math.ceil((apart(to, now) / size) * (scene.fps / scene.timeScale));
    return Math.min(Math.max(frames, 1), 1e6);
  }
}

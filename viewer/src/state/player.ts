// Which frame is on screen. Playback keeps to the scene's rate, skipping frames that the link is too
// slow for and waiting for those that are not simulated yet.
//
// One task at a time fetches and shows frames. Whatever outdates it stops it and starts another.
import { batch, type ReadonlySignal, signal } from "@preact/signals";

import { type Session, Session_State } from "../../generated/spindrift/v1/service_pb";
import type { PackedPreview, Preview } from "../codec/decoder";
import { isNotFound, messageOf, sleep } from "../server/rpc";
import type { FrameStore } from "./frame_store";

// Of a browser's six connections to the server.
const FRAMES_IN_FLIGHT = 3;

// It keeps frames from coming faster than they are drawn, and at all to a hidden page.
function drawn(): Promise<unknown> {
  return new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}

export class Player {
  // Where the playhead is. `shown` follows it as soon as it can.
  readonly frame = signal(0);
  readonly shown = signal<(Preview & { bytes: number }) | undefined>(undefined);
  readonly playing = signal(false);
  readonly loops = signal(false);
  readonly fault = signal("");
  framesShown = 0;

  private task = new AbortController();
  // The frame that a paused player is fetching.
  private fetching: number | undefined;
  private holds = 0;

  constructor(
    private readonly store: FrameStore,
    private readonly session: ReadonlySignal<Session>,
    private readonly fps: number,
  ) {}

  // A batch job frees each frame once it has written it, which leaves only the newest to show.
  get isLiveOnly(): boolean {
    return this.session.value.firstKeptFrame > this.session.value.firstFrame;
  }

  get latest(): number {
    return this.session.value.latestFrame ?? this.session.value.firstFrame - 1;
  }

  play(): void {
    this.playing.value = true;
    this.restart();
  }

  seek(frame: number): void {
    // A frame on its way is let through, or a scrub over a slow link would show nothing.
    const isUnderWay = this.fetching !== undefined && this.fetching <= this.latest;
    batch(() => {
      this.playing.value = false;
      this.frame.value = frame;
    });
    if (!isUnderWay) this.restart();
  }

  // Stays on the present frame until `work` is done.
  async hold<Result>(work: () => Promise<Result>): Promise<Result> {
    ++this.holds;
    this.restart();
    try {
      return await work();
    } finally {
      --this.holds;
      this.restart();
    }
  }

  stop(): void {
    this.task.abort();
    this.fetching = undefined;
  }

  close(): void {
    this.holds = Infinity;
    this.stop();
  }

  restart(): void {
    this.stop();
    if (this.holds > 0) return;
    this.task = new AbortController();
    void this.run(this.task.signal);
  }

  private async run(stop: AbortSignal): Promise<void> {
    try {
      if (this.isLiveOnly) await this.followNewest(stop);
      else if (this.playing.value) await this.playOn(stop);
      else await this.showStill(stop);
    } catch (error) {
      if (stop.aborted) return;
      this.stop();
      // A frame that has gone is explained by the session's next state.
      if (!isNotFound(error)) this.fault.value = messageOf(error);
      const failed = this.task;
      await sleep(isNotFound(error) ? 250 : 1000);
      if (this.task === failed) this.restart();
    }
  }

  private async showStill(stop: AbortSignal): Promise<void> {
    while (this.fetching !== this.frame.value) {
      this.fetching = this.frame.value;
      this.show(await this.get(this.fetching, stop), stop);
    }
    this.fetching = undefined;
  }

  private async followNewest(stop: AbortSignal): Promise<void> {
    let newestAfter = this.session.value.firstFrame - 1;
    do {
      const preview = await this.store.fetch({ newestAfter }, stop);
      if (!preview?.header.frame) break;
      newestAfter = preview.header.frame.frame;
      this.show(preview, stop, newestAfter);
      await Promise.all([drawn(), sleep(1000 / this.fps, stop)]);
    } while (this.playing.value);
    stop.throwIfAborted();
    this.playing.value = false;
    this.stop();
  }

  private async playOn(stop: AbortSignal): Promise<void> {
    for (;;) {
      await this.playToEnd(stop);
      if (!this.loops.value) break;
      await sleep(1000 / this.fps, stop);
      stop.throwIfAborted();
      this.frame.value = this.session.value.firstFrame;
    }
    this.playing.value = false;
  }

  private async playToEnd(stop: AbortSignal): Promise<void> {
    const period = 1000 / this.fps;
    this.show(await this.get(this.frame.value, stop), stop);
    let asked = this.frame.value;
    // When frame zero was due.
    let epoch = performance.now() - asked * period;
    const queue: { frame: number; isAhead: boolean; preview: Promise<PackedPreview> }[] = [];
    for (;;) {
      const { lastFrame, error } = this.session.value;
      const latest = Math.max(this.latest, this.frame.value);
      const reach = Math.min(lastFrame, error ? latest : latest + 1);
      while (queue.length < FRAMES_IN_FLIGHT && asked < reach) {
        const due = Math.floor((performance.now() - epoch) / period);
        asked = Math.max(asked + 1, Math.min(due, latest));
        const preview = this.get(asked, stop);
        // Its failure is met when its turn comes.
        preview.catch(() => undefined);
        queue.push({ frame: asked, isAhead: asked > latest, preview });
      }
      const next = queue.shift();
      if (!next) return;
      const preview = await next.preview;
      const early = epoch + next.frame * period - performance.now();
      if (early < 0 && next.isAhead) epoch -= early;
      await sleep(early, stop);
      this.show(preview, stop, next.frame);
      await drawn();
      stop.throwIfAborted();
    }
  }

  // A request that waits holds a connection, so one is made only for a frame that is on its way.
  private async get(frame: number, stop: AbortSignal): Promise<PackedPreview> {
    while (
      frame > this.latest &&
      (document.hidden || this.session.value.state !== Session_State.RUNNING)
    ) {
      await sleep(20, stop);
      stop.throwIfAborted();
    }
    return this.store.get(frame, stop);
  }

  private show(packed: PackedPreview, stop: AbortSignal, playhead?: number): void {
    stop.throwIfAborted();
    const isNew = packed.header !== this.shown.value?.header;
    let preview: (Preview & { bytes: number }) | undefined;
    try {
      if (isNew) preview = { ...packed.unpack(), bytes: packed.bytes };
    } catch (error) {
      this.store.forgetAfter();
      throw error;
    }
    if (isNew) ++this.framesShown;
    batch(() => {
      this.fault.value = "";
      if (playhead !== undefined) this.frame.value = playhead;
      if (preview) this.shown.value = preview;
    });
  }
}

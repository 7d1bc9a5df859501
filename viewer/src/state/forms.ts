// The surfaces of the colliders that have deformed or been replaced by the frame on screen. One request
// is under way at a time, so on a slow link they skip frames rather than hold up the particles.
import { signal } from "@preact/signals";

import type { FrameHeader } from "../../generated/spindrift/v1/frame_pb";
import type { StagePiece } from "../../generated/spindrift/v1/stage_pb";
import { server, sleep } from "../server/rpc";

function nameOf(frame: FrameHeader | undefined): string {
  const changed = frame?.colliders.filter(({ form }) => form !== 0n) ?? [];
  return changed.map(({ collider, form }) => `${collider}:${form}`).join();
}

export class Forms {
  readonly shown = signal<{ name: string; pieces: StagePiece[] }>({ name: "", pieces: [] });
  private wanted: FrameHeader | undefined;
  private isFetching = false;

  constructor(
    private readonly session: string,
    private readonly closed: AbortSignal,
  ) {}

  follow(frame: FrameHeader | undefined): void {
    this.wanted = frame;
    if (!this.isFetching) void this.catchUp();
  }

  private async catchUp(): Promise<void> {
    this.isFetching = true;
    while (this.wanted && nameOf(this.wanted) !== this.shown.peek().name && !this.closed.aborted) {
      const name = nameOf(this.wanted);
      const request = { session: this.session, frame: this.wanted.frame };
      try {
        const pieces = [];
        if (name)
          for await (const piece of server.streamForms(request, { signal: this.closed }))
            pieces.push(piece);
        this.shown.value = { name, pieces };
      } catch {
        // The session's own state tells the user what is wrong.
        await sleep(1000, this.closed);
      }
    }
    this.isFetching = false;
  }
}

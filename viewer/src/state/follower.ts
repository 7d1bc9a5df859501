// Something that is fetched for the frame on screen. One request is under way at a time, so on a slow
// link it skips frames rather than hold up the particles.
import { signal } from "@preact/signals";

import type { FrameHeader, SurfaceChunk } from "../../generated/spindrift/v1/frame_pb";
import type { StagePiece } from "../../generated/spindrift/v1/stage_pb";
import type { MeshPart } from "../../generated/spindrift/v1/surfacing_pb";
import { server, sleep } from "../server/rpc";
import { style } from "./display";

export class Follower<Piece> {
  readonly shown = signal<{ name: string; pieces: Piece[] }>({ name: "", pieces: [] });
  private wanted: FrameHeader | undefined;
  private isFetching = false;

  // Frames of one name have the same pieces, and those of no name have none.
  constructor(
    private readonly nameOf: (frame: FrameHeader) => string,
    private readonly fetch: (frame: number) => AsyncIterable<Piece>,
    private readonly closed: AbortSignal,
  ) {}

  follow(frame: FrameHeader | undefined): void {
    this.wanted = frame;
    if (!this.isFetching) void this.catchUp();
  }

  private async catchUp(): Promise<void> {
    this.isFetching = true;
    while (this.wanted && !this.closed.aborted) {
      const name = this.nameOf(this.wanted);
      if (name === this.shown.peek().name) break;
      try {
        const pieces = [];
        if (name) for await (const piece of this.fetch(this.wanted.frame)) pieces.push(piece);
        this.shown.value = { name, pieces };
      } catch {
        // The session's own state tells the user what is wrong.
        await sleep(1000, this.closed);
      }
    }
    this.isFetching = false;
  }
}

// The colliders that have deformed or been replaced.
export function followForms(session: string, signal: AbortSignal): Follower<StagePiece> {
  const nameOf = ({ colliders }: FrameHeader): string =>
    colliders
      .filter(({ form }) => form !== 0n)
      .map(({ collider, form }) => `${collider}:${form}`)
      .join();
  return new Follower(
    nameOf,
    (frame) => server.streamForms({ session, frame }, { signal }),
    signal,
  );
}

// Cloth, strands, bodies and quads.
export function followSurfaces(session: string, signal: AbortSignal): Follower<SurfaceChunk> {
  async function* fetch(frame: number): AsyncIterable<SurfaceChunk> {
    const request = {
      session,
      firstFrame: frame,
      lastFrame: frame,
      headersOnly: true,
      withSurfaces: true,
    };
    for await (const { part } of server.streamFrames(request, { signal }))
      if (part.case === "surface") yield part.value;
  }
  const nameOf = ({ frame, revision, surfaceChunks }: FrameHeader): string =>
    surfaceChunks > 0 ? `${frame}:${revision}` : "";
  return new Follower(nameOf, fetch, signal);
}

export interface LiquidPiece {
  object: number;
  part: MeshPart;
}

// A mesh for each of those objects, while the style asks for them.
export function followLiquids(
  session: string,
  objects: number[],
  signal: AbortSignal,
): Follower<LiquidPiece> {
  async function* fetch(frame: number): AsyncIterable<LiquidPiece> {
    for (const object of objects) {
      const source = { case: "frame" as const, value: { session, frame, objects: [object] } };
      for await (const part of server.meshParticles({ source }, { signal })) yield { object, part };
    }
  }
  const nameOf = ({ frame, revision }: FrameHeader): string =>
    style.peek() === "mesh" && objects.length > 0 ? `${frame}:${revision}` : "";
  return new Follower(nameOf, fetch, signal);
}

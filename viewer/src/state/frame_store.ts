// Fetches one session's previews, and keeps the recent ones for scrubbing.
import { type PackedPreview, readPreviews } from "../codec/decoder";
import { server } from "../server/rpc";
import { form } from "./display";

const MAX_BYTES = 256 * 2 ** 20;

export class FrameStore {
  // Since the session was opened.
  bytesReceived = 0;
  // The least recently used comes first.
  private kept = new Map<number, PackedPreview>();
  private keptBytes = 0;

  constructor(private readonly session: string) {}

  // Waits for a frame that is still to be simulated.
  async get(frame: number, stop: AbortSignal): Promise<PackedPreview> {
    const preview = this.kept.get(frame) ?? (await this.fetch({ frame }, stop));
    if (!preview) throw new Error(`the server sent no frame ${frame}`);
    this.keep(frame, preview);
    return preview;
  }

  // Nothing, where no later frame will come.
  async fetch(
    which: { frame: number } | { newestAfter: number },
    stop: AbortSignal,
  ): Promise<PackedPreview | undefined> {
    const request = { session: this.session, options: form.value, ...which };
    let preview;
    // Read to the end, which leaves the connection fit for the next frame.
    for await (preview of readPreviews(server.streamPreview(request, { signal: stop }))) {
      this.bytesReceived += preview.bytes;
    }
    stop.throwIfAborted();
    return preview;
  }

  // Whoever calls this also stops the calls to `get` that are under way.
  forgetAfter(frame = -Infinity): void {
    for (const number of this.kept.keys()) if (number > frame) this.drop(number);
  }

  private keep(frame: number, preview: PackedPreview): void {
    this.drop(frame);
    this.kept.set(frame, preview);
    this.keptBytes += preview.bytes;
    for (const oldest of this.kept.keys()) {
      if (this.keptBytes <= MAX_BYTES) break;
      this.drop(oldest);
    }
  }

  private drop(frame: number): void {
    this.keptBytes -= this.kept.get(frame)?.bytes ?? 0;
    this.kept.delete(frame);
  }
}

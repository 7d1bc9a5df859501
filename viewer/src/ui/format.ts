import { type Session, Session_State } from "../../generated/spindrift/v1/service_pb";

export function formatCount(count: number | bigint): string {
  return count.toLocaleString("en");
}

export function formatNumber(value: number, digits = 4): string {
  return String(Number(value.toPrecision(digits)));
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.max(Math.floor(Math.log10(bytes) / 3), 0), 3);
  return `${formatNumber(bytes / 1000 ** power, 3)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function formatSeconds(seconds: number): string {
  return seconds < 1 ? `${formatNumber(1000 * seconds, 3)} ms` : `${formatNumber(seconds, 3)} s`;
}

export function titleOf(session: Session): string {
  return session.name || "Untitled";
}

export function stateOf(session: Session): string {
  return (Session_State[session.state] ?? "unknown").toLowerCase();
}

export function percent(fraction: number): string {
  return `${100 * Math.min(Math.max(fraction, 0), 1)}%`;
}

// Returns a frame's position in the session, from 0 at the first frame to 1 at the last.
export function progressOf(session: Session, frame: number): number {
  const frames = session.lastFrame - session.firstFrame;
  return frames > 0 ? (frame - session.firstFrame) / frames : 1;
}

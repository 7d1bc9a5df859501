// The server's sessions, and whether the server is there. Polling is also what reconnects.
import { signal } from "@preact/signals";

import type { ServerInfo, Session } from "../../generated/spindrift/v1/service_pb";
import { keepToken, needsToken, server, sleep, token } from "../server/rpc";

export const link = signal<"connecting" | "online" | "offline" | "locked">("connecting");
export const serverInfo = signal<ServerInfo | undefined>(undefined);
export const sessions = signal<Session[]>([]);

// Long enough for a call that queues behind frames on a slow link.
export const PATIENCE = { timeoutMs: 8000 };

export function noteLinkError(error: unknown): void {
  link.value = needsToken(error) ? "locked" : "offline";
  if (link.value !== "locked") return;
  sessions.value = [];
  serverInfo.value = undefined;
}

export async function refreshDirectory(): Promise<void> {
  // An answer to an earlier token says nothing of this one.
  const asked = token.value;
  try {
    const info = link.value === "online" ? undefined : await server.getServerInfo({}, PATIENCE);
    const list = await server.listSessions({}, PATIENCE);
    if (asked !== token.value) return;
    if (info) serverInfo.value = info;
    sessions.value = list.sessions;
    link.value = "online";
  } catch (error) {
    if (asked === token.value) noteLinkError(error);
  }
}

// An empty one signs out.
export function signIn(text: string): Promise<void> {
  keepToken(text);
  link.value = "locked";
  sessions.value = [];
  serverInfo.value = undefined;
  return refreshDirectory();
}

export function mayExport(): boolean {
  return serverInfo.value?.role !== "viewer";
}

// The server has the last word. This only keeps the page from offering what it would refuse.
export function mayChange(session: Session): boolean {
  const { role, user } = serverInfo.value ?? {};
  return !role || role === "admin" || (role === "user" && user === session.owner);
}

export async function watchDirectory(): Promise<never> {
  for (;;) {
    await refreshDirectory();
    await sleep(1000);
  }
}

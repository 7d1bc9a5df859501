// The server's sessions, and whether the server is there. Polling is also what reconnects.
import { signal } from "@preact/signals";

import type { ServerInfo, Session } from "../../generated/spindrift/v1/service_pb";
import { needsToken, server, sleep, token } from "../server/rpc";

export const link = signal<"connecting" | "online" | "offline" | "locked">("connecting");
export const serverInfo = signal<ServerInfo | undefined>(undefined);
export const sessions = signal<Session[]>([]);

// Long enough for a call that queues behind frames on a slow link.
export const PATIENCE = { timeoutMs: 8000 };

export async function refreshDirectory(): Promise<void> {
  try {
    if (link.value !== "online") serverInfo.value = await server.getServerInfo({}, PATIENCE);
    sessions.value = (await server.listSessions({}, PATIENCE)).sessions;
    link.value = "online";
  } catch (error) {
    link.value = needsToken(error) ? "locked" : "offline";
    if (link.value === "locked") sessions.value = [];
  }
}

// An empty one signs out.
export function signIn(text: string): Promise<void> {
  token.value = text;
  link.value = "locked";
  serverInfo.value = undefined;
  return refreshDirectory();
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

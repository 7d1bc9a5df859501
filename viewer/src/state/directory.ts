// Polls the server's list of sessions and tracks the connection's state. The polling also
// reconnects after an outage.
import { signal } from "@preact/signals";

import type { ServerInfo, Session } from "../../generated/spindrift/v1/service_pb";
import { storeToken, needsToken, server, sleep, token } from "../server/rpc";

export const connection = signal<"connecting" | "online" | "offline" | "locked">("connecting");
export const serverInfo = signal<ServerInfo | undefined>(undefined);
export const sessions = signal<Session[]>([]);

// The timeout allows for a call that queues behind frames on a slow connection.
export const POLL_OPTIONS = { timeoutMs: 8000 };

export function noteConnectionError(error: unknown): void {
  connection.value = needsToken(error) ? "locked" : "offline";
  if (connection.value !== "locked") return;
  sessions.value = [];
  serverInfo.value = undefined;
}

export async function refreshDirectory(): Promise<void> {
  // A response is ignored if the token has changed since its request was sent.
  const requestToken = token.value;
  try {
    const info =
      connection.value === "online" ? undefined : await server.getServerInfo({}, POLL_OPTIONS);
    const list = await server.listSessions({}, POLL_OPTIONS);
    if (requestToken !== token.value) return;
    if (info) serverInfo.value = info;
    sessions.value = list.sessions;
    connection.value = "online";
  } catch (error) {
    if (requestToken === token.value) noteConnectionError(error);
  }
}

// Signs in with a token. An empty token signs out.
export function signIn(text: string): Promise<void> {
  storeToken(text);
  connection.value = "locked";
  sessions.value = [];
  serverInfo.value = undefined;
  return refreshDirectory();
}

export function mayExport(): boolean {
  return serverInfo.value?.role !== "viewer";
}

// The server enforces permissions. This check only keeps the page from offering actions that would
// be refused.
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

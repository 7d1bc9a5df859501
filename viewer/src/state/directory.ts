// The server's sessions, and whether the server is there. Polling is also what reconnects.
import { signal } from "@preact/signals";

import type { ServerInfo, Session } from "../../generated/spindrift/v1/service_pb";
import { server, sleep } from "../server/rpc";

export const link = signal<"connecting" | "online" | "offline">("connecting");
export const serverInfo = signal<ServerInfo | undefined>(undefined);
export const sessions = signal<Session[]>([]);

// Long enough for a call that queues behind frames on a slow link.
export const PATIENCE = { timeoutMs: 8000 };

export async function refreshDirectory(): Promise<void> {
  try {
    if (link.value !== "online") serverInfo.value = await server.getServerInfo({}, PATIENCE);
    sessions.value = (await server.listSessions({}, PATIENCE)).sessions;
    link.value = "online";
  } catch {
    link.value = "offline";
  }
}

export async function watchDirectory(): Promise<never> {
  for (;;) {
    await refreshDirectory();
    await sleep(1000);
  }
}

// Short notifications that disappear after a few seconds.
import { signal } from "@preact/signals";

import { messageOf } from "../server/rpc";

export interface Notice {
  text: string;
  isError: boolean;
}

export const notices = signal<Notice[]>([]);

export function dismiss(notice: Notice): void {
  notices.value = notices.value.filter((other) => other !== notice);
}

export function announce(text: string, isError = false): void {
  const notice = { text, isError };
  notices.value = [...notices.value.filter((other) => other.text !== text).slice(-2), notice];
  setTimeout(() => dismiss(notice), isError ? 12000 : 6000);
}

// Shows a notice if `work` fails. It is for actions that a click starts and nothing awaits.
export function attempt(what: string, work: Promise<unknown>): void {
  work.catch((error: unknown) => announce(`Cannot ${what}: ${messageOf(error)}`, true));
}

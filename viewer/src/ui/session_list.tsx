import type { JSX } from "preact";

import type { Session } from "../../generated/spindrift/v1/service_pb";
import { connection, mayChange, serverInfo, sessions } from "../state/directory";
import { attempt } from "../state/notices";
import { deleteSession, goTo, page } from "../state/workspace";
import { IconButton } from "./controls";
import { formatCount, percent, progressOf, stateOf, titleOf } from "./format";

function confirmDeletion(session: Session): void {
  const loss = session.options?.interactive
    ? "Its frames go, and so do edits that you have not exported."
    : "It is a batch session, and a job that is running or fetching it will fail.";
  if (confirm(`Delete ${titleOf(session)}? ${loss}`)) attempt("delete", deleteSession(session.id));
}

function Entry({ session, isOpen }: { session: Session; isOpen: boolean }): JSX.Element {
  const progress = progressOf(session, session.position);
  return (
    <li class={stateOf(session)}>
      <a href={`#session=${session.id}`} aria-current={isOpen}>
        <strong>{titleOf(session)}</strong>
        <span class="facts">
          <span class="state">{stateOf(session)}</span>
          {session.draft && <span class="draft">draft</span>}
          <span class="gap" />
          {session.latestFrame ?? "–"} / {session.lastFrame}
        </span>
        <span
          class="meter"
          role="progressbar"
          aria-valuenow={Math.max(Math.round(100 * progress), 0)}
        >
          <span style={{ width: percent(progress) }} />
        </span>
        <span class="facts">
          {formatCount(session.particles)} particles{session.options?.interactive ? "" : ", batch"}
          <span class="gap" />
          {session.owner}
        </span>
      </a>
      {mayChange(session) && (
        <IconButton
          icon="close"
          label={`Delete ${titleOf(session)}`}
          onClick={() => confirmDeletion(session)}
        />
      )}
    </li>
  );
}

export function SessionList(): JSX.Element {
  const now = page.value;
  const open = now.kind === "session" ? now.open : undefined;
  const info = serverInfo.value;
  return (
    <nav class="sessions" aria-label="Sessions">
      <header>
        Sessions <IconButton icon="plus" label="New session" keys="N" onClick={() => goTo()} />
      </header>
      <ul>
        {sessions.value.map((session) => (
          <Entry
            key={session.id}
            // The open session's own state is fresher than the list's, because it is polled more
            // often.
            session={open?.id === session.id ? open.session.value : session}
            isOpen={open?.id === session.id}
          />
        ))}
      </ul>
      {sessions.value.length === 0 && connection.value !== "locked" && (
        <p class="hint">{connection.value === "connecting" ? "Connecting…" : "No sessions yet."}</p>
      )}
      <footer>
        <span class={`dot ${connection.value}`} title={connection.value} />
        {info && `${info.release} on ${info.devices.join(", ")}`}
        <span class="gap" />
        <a href="licences.txt" target="_blank">
          Licences
        </a>
      </footer>
    </nav>
  );
}

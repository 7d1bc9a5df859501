import type { JSX } from "preact";

import type { OpenSession } from "../state/open_session";
import { IconButton, NumberField } from "./controls";
import { percent, progressOf } from "./format";

function Track({ open }: { open: OpenSession }): JSX.Element {
  const session = open.session.value;
  const frame = open.player.frame.value;
  const marks = new Set(
    open.scene.value.edits.map((edit) => progressOf(session, edit.frame).toFixed(3)),
  );
  const scrub = (event: JSX.TargetedPointerEvent<HTMLElement>): void => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    const frames = ((event.clientX - left) / width) * (session.lastFrame - session.firstFrame);
    open.scrub(session.firstFrame + Math.round(frames));
  };
  return (
    <div
      class="track"
      role="slider"
      tabIndex={0}
      aria-label="Timeline"
      aria-valuemin={session.firstFrame}
      aria-valuemax={session.lastFrame}
      aria-valuenow={frame}
      aria-disabled={open.player.isLiveOnly}
      title={
        open.player.isLiveOnly
          ? "This batch job keeps only its newest frame on the server"
          : undefined
      }
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        scrub(event);
      }}
      onPointerMove={(event) =>
        event.currentTarget.hasPointerCapture(event.pointerId) && scrub(event)
      }
    >
      <span class="meter">
        <span style={{ width: percent(progressOf(session, session.position)) }} />
      </span>
      {[...marks].map((progress) => (
        <span key={progress} class="mark" style={{ left: percent(Number(progress)) }} />
      ))}
      <span class="playhead" style={{ left: percent(progressOf(session, frame)) }} />
    </div>
  );
}

export function Timeline({ open }: { open: OpenSession }): JSX.Element {
  const { playing, loops, frame, isLiveOnly } = open.player;
  const disabled = isLiveOnly || open.isGone.value;
  return (
    <div class="timeline">
      <IconButton
        icon="first"
        label="First frame"
        keys="Shift+←"
        disabled={disabled}
        onClick={() => open.scrub(-Infinity)}
      />
      <IconButton
        icon="back"
        label="Step back"
        keys="←"
        disabled={disabled}
        onClick={() => open.step(-1)}
      />
      <IconButton
        icon={playing.value ? "pause" : "play"}
        label={playing.value ? "Pause" : "Play"}
        keys="Space"
        disabled={open.isGone.value}
        onClick={() => open.toggle()}
      />
      <IconButton
        icon="forward"
        label="Step forward"
        keys="→"
        disabled={disabled}
        onClick={() => open.step(1)}
      />
      <IconButton
        icon="last"
        label="Newest frame"
        keys="Shift+→"
        disabled={disabled}
        onClick={() => open.scrub(Infinity)}
      />
      <Track open={open} />
      <NumberField
        label="Frame"
        value={frame.value}
        disabled={disabled}
        onCommit={(value) => open.scrub(Math.round(value))}
      />
      <span class="hint">/ {open.session.value.lastFrame}</span>
      <IconButton
        icon="loop"
        label="Loop"
        keys="L"
        pressed={loops.value}
        onClick={() => (loops.value = !loops.value)}
      />
    </div>
  );
}

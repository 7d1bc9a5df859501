// The edits that the take has recorded.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { Edit } from "../../generated/spindrift/v1/scene_pb";
import { attempt } from "../state/notices";
import type { OpenSession } from "../state/open_session";
import { saveEdits } from "../state/workspace";
import { IconButton, Panel } from "./controls";
import { formatNumber } from "./format";

// Groups edits into gestures. A drag leaves an edit on nearly every frame, but is listed as one
// entry.
function toGestures(edits: Edit[]): Edit[][] {
  const gestures: Edit[][] = [];
  const latest = new Map<string, Edit[]>();
  for (const edit of [...edits].sort((a, b) => a.frame - b.frame)) {
    const key = `${edit.target.case} ${edit.target.value}`;
    const gesture = latest.get(key);
    if (gesture && edit.frame - gesture[gesture.length - 1].frame <= 2) {
      gesture.push(edit);
    } else {
      gestures.push([edit]);
      latest.set(key, gestures[gestures.length - 1]);
    }
  }
  return gestures;
}

function Gesture({ open, edits }: { open: OpenSession; edits: Edit[] }): JSX.Element {
  const [first, { frame, target, to }] = [edits[0].frame, edits[edits.length - 1]];
  const what =
    target.case === "set"
      ? target.value.replace(/^(objects|colliders)\./, "")
      : `${target.case === "add" ? "add to" : target.case} ${target.value}`;
  return (
    <li>
      <button class="frames" title="Go to this frame" onClick={() => open.scrub(first)}>
        {first === frame ? frame : `${first}–${frame}`}
      </button>
      <span>
        {what} <small>{to.map((value) => formatNumber(value)).join(", ")}</small>
      </span>
      <IconButton
        icon="close"
        label="Remove the edit"
        disabled={!open.editor.isAllowed}
        onClick={() => attempt("remove the edit", open.editor.remove(edits))}
      />
    </li>
  );
}

export function TakePanel({ open }: { open: OpenSession }): JSX.Element {
  const { edits } = open.scene.value;
  const gestures = useMemo(() => toGestures(edits), [edits]);
  return (
    <Panel title="Take">
      {gestures.length === 0 && <p class="hint">No edits yet.</p>}
      <ul class="edits">
        {gestures.map((gesture, i) => (
          <Gesture key={i} open={open} edits={gesture} />
        ))}
      </ul>
      {edits.length > 0 && (
        <button
          title="Download them as YAML for the scene file. It works without the server."
          onClick={() => saveEdits(open)}
        >
          Save the edits
        </button>
      )}
    </Panel>
  );
}

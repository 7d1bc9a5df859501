// The keyboard shortcuts, and the dialog that lists them.
import { type Signal, signal, useSignalEffect } from "@preact/signals";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";

import * as display from "../state/display";
import { attempt } from "../state/notices";
import type { OpenSession } from "../state/open_session";
import { exportTake, goTo, page } from "../state/workspace";
import { IconButton } from "./controls";
import { attributesOf } from "./display_panel";
import { viewport } from "./viewport_pane";

export const isSheetOpen = signal(false);

function toggle(value: Signal<boolean>): void {
  value.value = !value.value;
}

function nextColouring(open: OpenSession): void {
  const names = attributesOf(open);
  display.colourBy.value = names[(names.indexOf(display.colourBy.value) + 1) % names.length];
}

type Shortcut = [keys: string[], description: string, act: (open: OpenSession) => unknown];

const ANYWHERE: [keys: string[], description: string, act: () => void][] = [
  [["N"], "New session", () => goTo()],
  [["?"], "This sheet", () => toggle(isSheetOpen)],
];

const IN_SESSION: Shortcut[] = [
  [["Space"], "Play or pause", (open) => open.toggle()],
  [["←"], "Step back", (open) => open.step(-1)],
  [["→"], "Step forward", (open) => open.step(1)],
  [["Shift+←"], "First frame", (open) => open.scrub(-Infinity)],
  [["Shift+→"], "Newest frame", (open) => open.scrub(Infinity)],
  [["L"], "Loop", (open) => toggle(open.player.loops)],
  [["F", "A", "Home"], "Frame all", () => viewport.value?.frameAll()],
  [["0"], "The scene's camera", () => viewport.value?.resetView()],
  ...display.STYLES.map((style, i): Shortcut => [
    [String(i + 1)],
    `Draw ${style}`,
    () => (display.style.value = style),
  ]),
  [["C"], "Colour by the next attribute", nextColouring],
  [["G"], "Grid", () => toggle(display.showGrid)],
  [["H"], "Colliders", () => toggle(display.showColliders)],
  [["Escape"], "Deselect", (open) => (open.editor.selectedCollider.value = undefined)],
  [["E"], "Export the take", (open) => attempt("export", exportTake(open))],
];

const MOUSE: [string[], string][] = [
  [["Left", "Alt+Left", "Middle"], "Orbit"],
  [["Right", "Alt+Middle", "Shift+Middle"], "Pan"],
  [["Wheel", "Alt+Right", "Ctrl+Middle"], "Zoom"],
  [["Click"], "Select a collider, then drag its arrows"],
];

function nameOf({ key, shiftKey }: KeyboardEvent): string {
  const arrow = key === "ArrowLeft" ? "←" : key === "ArrowRight" ? "→" : "";
  if (arrow) return shiftKey ? `Shift+${arrow}` : arrow;
  return key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
}

// Returns whether the focused control needs this key itself. A number field takes every key, a
// slider takes the arrows and Home, and a control that was reached with Tab takes Space.
function isHandledBy(target: Element, name: string): boolean {
  if (target.matches("input.number")) return true;
  if (target.matches("input[type=range]")) return /[←→]|Home/.test(name);
  return name === "Space" && target === tabbedTo;
}

let tabbedTo: EventTarget | null = null;
addEventListener("keyup", ({ key, target }) => {
  if (key === "Tab") tabbedTo = target;
});
addEventListener("pointerdown", () => (tabbedTo = null));

export function onKey(event: KeyboardEvent): void {
  const name = nameOf(event);
  if (event.ctrlKey || event.metaKey || event.altKey || (isSheetOpen.value && name !== "?")) return;
  if (event.target instanceof Element && isHandledBy(event.target, name)) return;
  const now = page.value;
  const general = ANYWHERE.find(([keys]) => keys.includes(name));
  const particular = IN_SESSION.find(([keys]) => keys.includes(name));
  if (general) general[2]();
  else if (particular && now.kind === "session") particular[2](now.open);
  else return;
  event.preventDefault();
  // Without the blur, Space would also press the button that was clicked last.
  if (name === "Space" && event.target instanceof HTMLElement) event.target.blur();
}

function KeyTable(props: { title: string; rows: [string[], string, ...unknown[]][] }): JSX.Element {
  return (
    <dl aria-label={props.title}>
      <h4>{props.title}</h4>
      {props.rows.map(([keys, description]) => (
        <div key={description}>
          <dt>{description}</dt>
          <dd>
            {keys.map((key) => (
              <kbd key={key}>{key}</kbd>
            ))}
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function ShortcutSheet(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useSignalEffect(() =>
    isSheetOpen.value ? dialog.current?.showModal() : dialog.current?.close(),
  );
  const close = (): void => void (isSheetOpen.value = false);
  return (
    <dialog ref={dialog} aria-label="Shortcuts" onClose={close}>
      <header>
        <h2>Shortcuts</h2>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div class="columns">
        <KeyTable title="Keys" rows={[...IN_SESSION, ...ANYWHERE]} />
        <KeyTable title="Mouse, as in Maya or Blender" rows={MOUSE} />
      </div>
    </dialog>
  );
}

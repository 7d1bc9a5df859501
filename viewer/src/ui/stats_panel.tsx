import type { JSX } from "preact";

import type { KernelTime } from "../../generated/spindrift/v1/service_pb";
import type { OpenSession } from "../state/open_session";
import { Panel } from "./controls";
import { formatBytes, formatCount, formatSeconds, percent } from "./format";

function Kernels({ kernels }: { kernels: KernelTime[] }): JSX.Element {
  const sorted = [...kernels].sort((a, b) => b.seconds - a.seconds);
  const hasDevices = kernels.some(({ device }) => device !== kernels[0].device);
  return (
    <ul class="kernels" aria-label="Kernels">
      {sorted.map(({ name, device, calls, seconds }) => (
        <li key={`${name} ${device}`} title={`${formatCount(calls)} calls on ${device}`}>
          <span class="bar" style={{ width: percent(seconds / sorted[0].seconds) }} />
          <span>{hasDevices ? `${name}, ${device}` : name}</span>
          <span>{formatSeconds(seconds)}</span>
        </li>
      ))}
    </ul>
  );
}

export function StatsPanel({ open }: { open: OpenSession }): JSX.Element {
  const session = open.session.value;
  const shown = open.player.shown.value;
  const frame = shown?.header.frame;
  const rates = open.rates.value;
  const drawn = Number(shown?.header.particles ?? 0);
  const bits = shown && drawn > 0 ? `, ${((8 * shown.bytes) / drawn).toFixed(1)} bits each` : "";
  const facts = {
    Particles: formatCount(frame?.particles ?? session.particles),
    ...(open.scene.value.colliders.some(({ events }) => events) && {
      Contacts: formatCount(frame?.contacts ?? 0),
    }),
    Drawn: formatCount(drawn) + bits,
    Bandwidth: `${formatBytes(rates.bytes)}/s, ${rates.frames.toFixed(1)} frames/s`,
    "This frame": frame && `${formatSeconds(frame.seconds)}, ${frame.steps} steps`,
    Hash: frame?.hash.toString(16).padStart(16, "0"),
    "Device memory": formatBytes(Number(session.deviceMemoryBytes)),
    Session: session.id,
  };
  return (
    <Panel title="Performance">
      <dl>
        {Object.entries(facts).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd aria-label={name}>{value ?? "–"}</dd>
          </div>
        ))}
      </dl>
      <h4>Time in each kernel</h4>
      <Kernels kernels={session.kernels} />
    </Panel>
  );
}

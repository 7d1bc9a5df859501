// Settings for how frames are fetched and drawn. None of them changes the take.
import { computed, signal } from "@preact/signals";

export const STYLES = ["liquid", "spheres", "sprites", "mesh"] as const;
export type Style = (typeof STYLES)[number];

export const style = signal<Style>("liquid");
export const colourBy = signal("object");
export const VECTOR_LENGTH = -1;
// Which component of a vector attribute to colour by, or VECTOR_LENGTH.
export const component = signal(VECTOR_LENGTH);
export const particleSize = signal(1);
export const showColliders = signal(true);
export const showGrid = signal(true);
// The maximum number of particles to fetch for a frame. Zero means no limit.
export const budget = signal(1_000_000);

export interface RequestedOptions {
  attributes: string[];
  mostParticles: bigint;
}

export const previewOptions = computed<RequestedOptions>(() => ({
  // `object` distinguishes liquid particles from the others. `orientation` and `scale` place
  // instances, if the scene has any.
  attributes: [colourBy.value, "object", "orientation", "scale"],
  mostParticles: BigInt(budget.value),
}));

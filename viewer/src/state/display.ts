// How frames are fetched and drawn. None of it changes the take.
import { computed, signal } from "@preact/signals";

export const STYLES = ["liquid", "spheres", "sprites", "mesh"] as const;
export type Style = (typeof STYLES)[number];

export const style = signal<Style>("liquid");
export const colourBy = signal("object");
// Of an attribute that has several; -1 is their length.
export const component = signal(-1);
export const particleSize = signal(1);
export const showColliders = signal(true);
export const showGrid = signal(true);
// Zero is all.
export const budget = signal(1_000_000);

export interface Form {
  attributes: string[];
  mostParticles: bigint;
}

export const form = computed<Form>(() => ({
  // The objects tell liquid from the rest. The last two are for instances, where there are any.
  attributes: [colourBy.value, "object", "orientation", "scale"],
  mostParticles: BigInt(budget.value),
}));

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { test } from "node:test";

import { clone, fromBinary } from "@bufbuild/protobuf";
import fc from "fast-check";

import {
  type PreviewPart,
  PreviewPartSchema,
} from "../../viewer/generated/spindrift/v1/preview_pb";
import { type Preview, readPreviews } from "../../viewer/src/codec/decoder";
import { crc32, DamagedPreview } from "../../viewer/src/codec/sealed";
import { BIN } from "./harness";

const samples = execFileSync(`${BIN}/preview_samples`, { encoding: "utf8", maxBuffer: 2 ** 28 })
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line) as { parts: string[]; digests: Record<string, string> })
  .map(({ parts, digests }) => ({
    parts: parts.map((part) => fromBinary(PreviewPartSchema, Buffer.from(part, "base64"))),
    digests,
  }));
const small = samples.filter(
  ({ parts }) => parts.length > 1 && parts.length < 20 && parts[1].part.value!.length < 20_000,
);

async function decode(parts: PreviewPart[]): Promise<Preview[]> {
  const previews = [];
  for await (const packed of readPreviews(parts)) previews.push(packed.unpack());
  return previews;
}

// A copy of a sample with one part's bytes replaced.
function corrupted(
  sample: number,
  part: number,
  corrupt: (bytes: Buffer) => Buffer,
): PreviewPart[] {
  const parts = [...small[sample % small.length].parts];
  const changed = clone(PreviewPartSchema, parts[part % parts.length]);
  changed.part.value = corrupt(Buffer.from(changed.part.value!));
  parts[part % parts.length] = changed;
  return parts;
}

const SEEDED = { seed: 1, numRuns: 2000 };

test("it gives the C++ decoder's bits on seeded random frames", async () => {
  const previews = await decode(samples.flatMap(({ parts }) => parts));
  assert.equal(previews.length, 150);
  assert.ok(previews.some(({ positions }) => positions.length === 0));
  assert.ok(previews.some(({ positions }) => positions.length > 3 * 2 ** 16));
  previews.forEach(({ positions, attributes }, seed) => {
    const digests = [...attributes, ["position", positions] as const].map(([name, values]) => [
      name,
      createHash("sha256").update(values).digest("hex"),
    ]);
    assert.deepEqual(Object.fromEntries(digests), samples[seed].digests, `seed ${seed}`);
  });
});

test("a frame that is changed or cut is an error", async () => {
  const property = fc.asyncProperty(
    fc.nat(),
    fc.nat(),
    fc.nat(),
    fc.nat(255),
    (sample, part, at, bits) => {
      const parts = corrupted(sample, part, (bytes) => {
        bytes[at % bytes.length] ^= bits;
        return bits === 0 ? bytes.subarray(0, at % bytes.length) : bytes;
      });
      return assert.rejects(decode(parts), DamagedPreview);
    },
  );
  await fc.assert(property, SEEDED);
  for (const { parts } of small) {
    await assert.rejects(decode(parts.slice(1)), DamagedPreview);
    await assert.rejects(decode(parts.slice(0, -1)), DamagedPreview);
  }
});

test("a frame that is wrong under a good checksum is read or refused", async () => {
  const property = fc.asyncProperty(
    fc.nat(),
    fc.nat(),
    fc.nat(),
    fc.nat(255),
    async (sample, part, at, byte) => {
      const parts = corrupted(sample, part, (bytes) => {
        bytes[at % (bytes.length - 4)] = byte;
        bytes.writeUInt32LE(crc32(bytes.subarray(0, -4)), bytes.length - 4);
        return bytes;
      });
      try {
        const [{ header, positions }] = await decode(parts);
        assert.equal(positions.length, 3 * Number(header.particles));
      } catch (error) {
        if (!(error instanceof DamagedPreview)) throw error;
      }
    },
  );
  await fc.assert(property, SEEDED);
});

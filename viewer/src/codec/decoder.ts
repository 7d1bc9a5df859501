// Decodes previews, as preview.proto defines them. It must give the same bits as the C++ decoder in
// proto/codec/preview_decoder.cc.
import {
  type PreviewAttribute,
  type PreviewBlock,
  PreviewBlockSchema,
  type PreviewHeader,
  PreviewHeaderSchema,
  type PreviewPart,
} from "../../generated/spindrift/v1/preview_pb";
import { DamagedPreview, decompressExact, unseal } from "./sealed";

export interface Preview {
  header: PreviewHeader;
  // x, y and z of each particle, in metres.
  positions: Float64Array;
  // Each attribute's values, in the order of `positions`, with a particle's components adjacent.
  attributes: Map<string, Float64Array>;
}

const BLOCK_PARTICLES = 2 ** 16;
const KEY_BITS = 48;
// JavaScript's bit operations are 32 bits wide, so a Morton key is processed in two halves.
const HALF_BITS = KEY_BITS / 2;
const HALF = 2 ** HALF_BITS;
const POWERS = Float64Array.from({ length: 64 }, (_, n) => 2 ** n);

// Extracts one axis from 24 bits of a Morton key, by moving bit 3i to bit i.
function compactMortonBits(half: number): number {
  let bits = half & 0x249249;
  bits = (bits | (bits >> 2)) & 0x0c30c3;
  bits = (bits | (bits >> 4)) & 0x00f00f;
  return (bits | (bits >> 8)) & 0xff;
}

function readPositions(block: PreviewBlock, cell: number, positions: Float64Array): void {
  const codes = decompressExact(block.gapCodes, block.particles);
  const padded = new Uint8Array(block.gapBits.length + 4);
  padded.set(block.gapBits);
  const bits = new DataView(padded.buffer);
  const read = (at: number, count: number): number =>
    (bits.getUint32(at >> 3, true) >>> (at & 7)) & ((1 << count) - 1);
  let at = 0;
  let key = 0;
  for (let i = 0; i < codes.length; ++i) {
    const extraBits = Math.max((codes[i] >> 2) - 1, 0);
    if (extraBits > KEY_BITS - 3 || at + extraBits > block.gapBits.length * 8) {
      throw new DamagedPreview("a block's gaps overrun it");
    }
    key +=
      (codes[i] - extraBits * 4) * POWERS[extraBits] + read(at, Math.min(extraBits, HALF_BITS));
    if (extraBits > HALF_BITS) key += read(at + HALF_BITS, extraBits - HALF_BITS) * HALF;
    at += extraBits;
    if (key >= HALF * HALF) throw new DamagedPreview("a particle is outside its block");
    const high = Math.floor(key / HALF);
    const low = key - high * HALF;
    for (let axis = 0; axis < 3; ++axis) {
      const offset = compactMortonBits(low >> axis) | (compactMortonBits(high >> axis) << 8);
      positions[3 * i + axis] = (block.corner[axis] + offset) * cell;
    }
  }
}

function readAttribute(attribute: PreviewAttribute, frame: Uint8Array, values: Float64Array): void {
  const { components, bytes, min, step } = attribute;
  const differences = decompressExact(frame, values.length * bytes);
  let next = 0;
  for (let component = 0; component < components; ++component) {
    for (let byte = 0; byte < bytes; ++byte) {
      let code = 0;
      for (let i = component; i < values.length; i += components) {
        code = (code + differences[next++]) & 255;
        values[i] += code * POWERS[8 * byte];
      }
    }
  }
  for (let i = 0; i < values.length; ++i) values[i] = min + step * values[i];
}

function readHeader(part: PreviewPart): PreviewHeader {
  if (part.part.case !== "header") throw new DamagedPreview("it lacks its header");
  const header = unseal(PreviewHeaderSchema, part.part.value);
  if (header.particles < 0 || header.blocks < 0 || !(header.cell > 0 && header.cell < Infinity)) {
    throw new DamagedPreview("its header is impossible");
  }
  for (const { components, bytes, min, step } of header.attributes) {
    if (components < 1 || components > 16 || bytes < 1 || bytes > 8 || !isFinite(min + step)) {
      throw new DamagedPreview("an attribute is impossible");
    }
  }
  if (new Set(header.attributes.map(({ name }) => name)).size < header.attributes.length) {
    throw new DamagedPreview("an attribute comes twice");
  }
  return header;
}

function readBlock(part: PreviewPart, header: PreviewHeader): PreviewBlock {
  if (part.part.case !== "block") throw new DamagedPreview("it is cut short");
  const block = unseal(PreviewBlockSchema, part.part.value);
  if (
    block.particles < 1 ||
    block.particles > BLOCK_PARTICLES ||
    block.corner.length !== 3 ||
    block.attributes.length !== header.attributes.length
  ) {
    throw new DamagedPreview("a block does not fit its header");
  }
  return block;
}

// Allocates only for the particles that were received, whatever count the header claims.
function assemble(header: PreviewHeader, blocks: PreviewBlock[]): Preview {
  const count = blocks.reduce((sum, block) => sum + block.particles, 0);
  if (BigInt(count) !== header.particles) throw new DamagedPreview("it lacks particles");
  const positions = new Float64Array(3 * count);
  const columns = header.attributes.map(({ components }) => new Float64Array(count * components));
  let first = 0;
  for (const block of blocks) {
    const end = first + block.particles;
    readPositions(block, header.cell, positions.subarray(3 * first));
    header.attributes.forEach((attribute, i) => {
      const values = columns[i].subarray(first * attribute.components, end * attribute.components);
      readAttribute(attribute, block.attributes[i], values);
    });
    first = end;
  }
  const attributes = new Map(header.attributes.map(({ name }, i) => [name, columns[i]]));
  return { header, positions, attributes };
}

// A fully received frame that is still compressed, at about a tenth of its Preview's size.
export class PackedPreview {
  constructor(
    readonly header: PreviewHeader,
    private readonly blocks: PreviewBlock[],
    readonly bytes: number,
  ) {}

  unpack(): Preview {
    return assemble(this.header, this.blocks);
  }
}

export async function* readPreviews(
  parts: AsyncIterable<PreviewPart> | Iterable<PreviewPart>,
): AsyncGenerator<PackedPreview> {
  let header: PreviewHeader | undefined;
  let blocks: PreviewBlock[] = [];
  let bytes = 0;
  for await (const part of parts) {
    if (header) blocks.push(readBlock(part, header));
    header ??= readHeader(part);
    bytes += part.part.value?.length ?? 0;
    if (blocks.length < header.blocks) continue;
    yield new PackedPreview(header, blocks, bytes);
    [header, blocks, bytes] = [undefined, [], 0];
  }
  if (header) throw new DamagedPreview("it is cut short");
}

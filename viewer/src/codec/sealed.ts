// Unwraps a preview's data. Each part ends with a CRC-32, and each stream inside a part is
// compressed with Zstandard.
import { type DescMessage, fromBinary, type MessageShape } from "@bufbuild/protobuf";
import { decompress } from "fzstd";

export class DamagedPreview extends Error {
  constructor(how: string) {
    super(`a preview frame is damaged: ${how}`);
  }
}

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let sum = byte;
  for (let bit = 0; bit < 8; ++bit) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  return sum;
});

export function crc32(bytes: Uint8Array): number {
  let sum = -1;
  for (let i = 0; i < bytes.length; ++i) sum = (sum >>> 8) ^ CRC_TABLE[(sum ^ bytes[i]) & 255];
  return ~sum >>> 0;
}

function littleEndian(bytes: Uint8Array): number {
  return bytes.reduceRight((sum, byte) => sum * 256 + byte, 0);
}

export function unseal<Schema extends DescMessage>(
  schema: Schema,
  bytes: Uint8Array,
): MessageShape<Schema> {
  if (bytes.length < 4) throw new DamagedPreview("a part is cut short");
  const content = bytes.subarray(0, -4);
  if (littleEndian(bytes.subarray(-4)) !== crc32(content)) {
    throw new DamagedPreview("a part fails its checksum");
  }
  try {
    return fromBinary(schema, content);
  } catch {
    throw new DamagedPreview("a part cannot be parsed");
  }
}

// Returns the Frame_Content_Size field of a Zstandard frame header.
function statedSize(frame: Uint8Array): number {
  const descriptor = frame[4];
  const isOneSegment = (descriptor >> 5) & 1;
  const start = 6 - isOneSegment + [0, 1, 2, 4][descriptor & 3];
  const length = [isOneSegment, 2, 4, 8][descriptor >> 6];
  return littleEndian(frame.subarray(start, start + length)) + (length === 2 ? 256 : 0);
}

export function decompressExact(frame: Uint8Array, size: number): Uint8Array {
  const wrongSize = (): Error => new DamagedPreview("a block does not expand to its size");
  if (statedSize(frame) !== size) throw wrongSize();
  let bytes;
  try {
    bytes = decompress(frame);
  } catch {
    throw wrongSize();
  }
  if (bytes.length !== size) throw wrongSize();
  return bytes;
}

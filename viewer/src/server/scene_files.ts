// From a user's files to a scene. The server reads them, so that they mean exactly what they mean
// to the command.
import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { unzipSync } from "fflate";

import type { Scene } from "../../generated/spindrift/v1/scene_pb";
import { server } from "./rpc";

// By relative path.
export type Files = Map<string, Blob>;

const PIECE_BYTES = 2 ** 20;
const MAX_BYTES = 2 ** 30;
const SCENE = /\.(ya?ml|json)$/i;

function isHidden(path: string): boolean {
  return /(^|\/)(\.|__MACOSX\/)/.test(path);
}

function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

async function addEntry(entry: FileSystemEntry, files: Files): Promise<void> {
  if (isHidden(entry.name)) return;
  if (entry.isFile) {
    const file = new Promise<File>((...settle) => (entry as FileSystemFileEntry).file(...settle));
    files.set(entry.fullPath.slice(1), await file);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((...settle) =>
      reader.readEntries(...settle),
    );
    if (batch.length === 0) return;
    for (const child of batch) await addEntry(child, files);
  }
}

// Must be called during the drop event, after which the browser empties `transfer`.
export async function droppedFiles(transfer: DataTransfer): Promise<Files> {
  const items = [...transfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  const files: Files = new Map();
  for (const item of items) {
    if (item instanceof File) files.set(item.name, item);
    else if (item) await addEntry(item, files);
  }
  return files;
}

export async function withZipsOpened(files: Files): Promise<Files> {
  const opened: Files = new Map();
  for (const [path, blob] of files) {
    if (!/\.zip$/i.test(path)) {
      opened.set(path, blob);
      continue;
    }
    try {
      const entries = unzipSync(new Uint8Array(await blob.arrayBuffer()), {
        filter: ({ name, originalSize }) => !isHidden(name) && originalSize <= MAX_BYTES,
      });
      for (const [name, bytes] of Object.entries(entries)) {
        if (!name.endsWith("/")) opened.set(name, new Blob([bytes]));
      }
    } catch {
      throw new Error(`${path} is damaged, or is not a zip file`);
    }
  }
  return opened;
}

export function scenesAmong(files: Files): string[] {
  return [...files.keys()]
    .filter((path) => SCENE.test(path) && baseName(path) !== "take.json")
    .sort();
}

async function upload(path: string, blob: Blob, report: (share: number) => void): Promise<string> {
  if (blob.size === 0) throw new Error(`${path}: the file is empty`);
  if (blob.size > MAX_BYTES) throw new Error(`${path} is over the limit of 1 GiB`);
  const piece = async (at: number): Promise<Uint8Array> =>
    new Uint8Array(await blob.slice(at, at + PIECE_BYTES).arrayBuffer());
  const hash = sha256.create();
  for (let at = 0; at < blob.size; at += PIECE_BYTES) hash.update(await piece(at));
  const asset = { sha256: bytesToHex(hash.digest()), size: BigInt(blob.size) };
  // The first request has no data, and only asks how much is there.
  let { received } = await server.uploadAsset(asset);
  while (received < asset.size) {
    report(Number(received) / blob.size);
    const data = await piece(Number(received));
    ({ received } = await server.uploadAsset({ ...asset, offset: received, data }));
  }
  return asset.sha256;
}

function normalised(path: string): string {
  const parts: string[] = [];
  for (const part of path.split(/[\\/]/)) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "." && part !== "") parts.push(part);
  }
  return parts.join("/");
}

// The server says which files it needs, and only those are uploaded, because a dropped folder may
// also hold gigabytes of frames.
export async function readScene(
  scene: string,
  files: Files,
  report: (doing: string) => void,
): Promise<Scene> {
  const byName = new Map<string, string[]>();
  for (const path of files.keys()) {
    byName.set(baseName(path), [...(byName.get(baseName(path)) ?? []), path]);
  }
  const assets: Record<string, string> = {};
  const absentFiles: string[] = [];
  const send = async (path: string): Promise<void> => {
    assets[path] ??= await upload(path, files.get(path) ?? new Blob(), (fraction) =>
      report(`Uploading ${baseName(path)}, ${Math.round(100 * fraction)}%`),
    );
  };
  await send(scene);
  for (;;) {
    report(`Reading ${baseName(scene)}`);
    const request = { scene, files: assets, absentFiles, reportNeededFiles: true };
    const read = await server.readScene(request);
    if (read.neededFiles.length === 0) {
      if (!read.name) read.name = baseName(scene).replace(SCENE, "");
      return read;
    }
    for (const needed of read.neededFiles) {
      const path = normalised(needed);
      // Files that are dropped one by one have no folders, so the server also searches by name.
      const matches = files.has(path) ? [path] : (byName.get(baseName(path)) ?? []);
      for (const match of matches) await send(match);
      if (!matches.includes(needed)) absentFiles.push(needed);
    }
  }
}

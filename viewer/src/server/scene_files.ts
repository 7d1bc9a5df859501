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
const ASSET = /\.(obj|stl|ply|gltf|glb|fbx|png|jpe?g|exr|npy|sdf)$/i;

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

// A dropped folder may hold gigabytes of frames, which are PLY files too.
async function filesBehind(scene: string, files: Files): Promise<string[]> {
  const text =
    (
      await files
        .get(scene)
        ?.slice(0, 2 ** 24)
        .text()
    )?.replaceAll("\0", "") ?? "";
  // A name outside ASCII may be spelled in several ways.
  const isNamed = (path: string): boolean =>
    text.includes(baseName(path)) || /[^ -~]|['"]/.test(baseName(path));
  const isNumbered = (path: string): boolean => {
    const start = /^(.*?)-?\d+\D*$/.exec(baseName(path))?.[1];
    return start !== undefined && ["#", "%", "$", "-#"].some((mark) => text.includes(start + mark));
  };
  const meshes = [...files.keys()].filter(
    (path) => ASSET.test(path) && (isNamed(path) || (text.includes("files") && isNumbered(path))),
  );
  const hasBuffers = meshes.some((path) => /\.(gltf|glb)$/i.test(path));
  return [
    scene,
    ...meshes,
    ...[...files.keys()].filter((path) => hasBuffers && /\.bin$/i.test(path)),
  ];
}

export async function readScene(
  scene: string,
  files: Files,
  report: (doing: string) => void,
): Promise<Scene> {
  const assets: Record<string, string> = {};
  for (const path of await filesBehind(scene, files)) {
    assets[path] = await upload(path, files.get(path) ?? new Blob(), (share) =>
      report(`Uploading ${baseName(path)}, ${Math.round(100 * share)}%`),
    );
  }
  report(`Reading ${baseName(scene)}`);
  const read = await server.readScene({ scene, files: assets });
  if (!read.name) read.name = baseName(scene).replace(SCENE, "");
  return read;
}

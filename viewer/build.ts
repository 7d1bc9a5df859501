// Bundles the viewer and the examples as C++, for server/http/viewer_files.h.
// It runs in the repository's root, and takes the path of the file to write.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { extname } from "node:path";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

import type { Example } from "./src/server/examples";

const TYPES: Record<string, string> = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".txt": "text/plain; charset=utf-8",
};

function listExamples(names: string[]): Example[] {
  return names
    .filter((name) => name.endsWith(".yaml"))
    .map((scene) => {
      const text = readFileSync(`examples/${scene}`, "utf8");
      return {
        scene,
        about: /^# (.*?\.)(\s|$)/.exec(text)?.[1] ?? "",
        meshes: names.filter((name) => !name.endsWith(".yaml") && text.includes(name)),
      };
    });
}

// Returns the licence text of every package that has code in the bundle.
function licences(inputs: string[]): string {
  const folders = inputs.flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  return [...new Set(folders)]
    .sort()
    .map((folder) => {
      const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8")) as {
        name: string;
        license: string;
      };
      const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
      return `== ${name}: ${license}\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
    })
    .join("\n");
}

function literal(bytes: Uint8Array): string {
  const isPlain = (byte: number): boolean =>
    byte >= 32 && byte < 127 && !'"\\?'.includes(String.fromCharCode(byte));
  const text = Array.from(bytes, (byte, i) => {
    const letter = isPlain(byte)
      ? String.fromCharCode(byte)
      : `\\${byte.toString(8).padStart(3, "0")}`;
    return i % 512 === 511 ? `${letter}"\n"` : letter;
  });
  return `{"${text.join("")}", ${bytes.length}}`;
}

const bundle = await build({
  entryPoints: { viewer: "viewer/src/main.tsx", style: "viewer/style/index.css" },
  outdir: "/",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
  write: false,
});
const examples = readdirSync("examples").sort();
const files = new Map<string, Uint8Array>([
  ["/index.html", readFileSync("viewer/index.html")],
  ["/icon.svg", readFileSync("viewer/icon.svg")],
  ["/licences.txt", Buffer.from(licences(Object.keys(bundle.metafile.inputs)))],
  ["/examples.json", Buffer.from(JSON.stringify(listExamples(examples)))],
]);
for (const file of bundle.outputFiles) files.set(file.path, file.contents);
for (const name of examples) files.set(`/examples/${name}`, readFileSync(`examples/${name}`));

const entries = [...files].map(([path, bytes]) => {
  const type = TYPES[extname(path)] ?? "application/octet-stream";
  return `{"${path}", "${type}", ${literal(bytes)}, ${literal(gzipSync(bytes, { level: 9 }))}}`;
});
writeFileSync(
  process.argv[2],
  `#include "server/http/viewer_files.h"
std::span<const spindrift::server::ViewerFile> spindrift::server::ViewerFiles() {
  static constexpr ViewerFile kFiles[] = {${entries.join(",\n")}};
  return kFiles;
}
`,
);

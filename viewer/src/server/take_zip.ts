import { Zip, ZipPassThrough } from "fflate";

import { server } from "./rpc";

// Downloads the session's take as a zip file that holds one folder.
export async function takeZip(session: string, folder: string): Promise<Blob> {
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  const zip = new Zip((error, bytes) => {
    if (error) throw error;
    pieces.push(bytes);
  });
  let file: ZipPassThrough | undefined;
  for await (const { path, data } of server.exportTake({ session })) {
    if (file?.filename !== `${folder}/${path}`) {
      file?.push(new Uint8Array(), true);
      file = new ZipPassThrough(`${folder}/${path}`);
      zip.add(file);
    }
    file.push(data);
  }
  file?.push(new Uint8Array(), true);
  zip.end();
  return new Blob(pieces, { type: "application/zip" });
}

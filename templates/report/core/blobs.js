// The data in the page. Each blob is inflated when it is first asked for.

import { memoised } from "./collections.js";
import { TextPack, unpackColumns, utf8 } from "./unpack.js";

/** @import { DumpEntry, JsonBlob } from "./payload.js" */

/**
 * A large page is in use while it still loads. A blob is whole once something follows it.
 * @param {string} name
 */
async function base64Of(name) {
  for (;;) {
    const element = document.getElementById(`blob-${name}`);
    if (element instanceof HTMLTemplateElement && element.nextSibling) return element.content.textContent;
    if (document.readyState !== "loading") throw new Error("the file is cut short; copy or render it again");
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

/** @param {string} base64 */
function bytesOf(base64) {
  const native = /** @type {{ fromBase64?: (text: string) => Uint8Array<ArrayBuffer> }} */ (Uint8Array);
  if (native.fromBase64) return native.fromBase64(base64);
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/** @param {string} name */
async function inflate(name) {
  const deflated = /** @type {ReadableStream<BufferSource>} */ (new Response(bytesOf(await base64Of(name))).body);
  return new Uint8Array(await new Response(deflated.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

/** @param {string} name */
export const readString = async (name) => utf8.decode(await inflate(name));

/** @type {<T>(name: JsonBlob<T>) => Promise<T>} */
export const readJson = memoised(async (name) => JSON.parse(await readString(name)));

/** @param {string} name */
export const readColumns = async (name) => unpackColumns(await inflate(name));

/** @type {(number: number) => Promise<TextPack>} */
const readPack = memoised(async (number) => new TextPack(await inflate(`pack-${number}`)));

/** @param {Pick<DumpEntry, "pack" | "text">} dump */
export const readDump = async ({ pack, text }) => (await readPack(pack)).text(text);

/** @param {DumpEntry} dump */
export const fileNamesOf = async ({ fileNames }) => (fileNames ? readJson(fileNames) : {});

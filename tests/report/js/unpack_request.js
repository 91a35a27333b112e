// Unpacks blobs for tests/report/node.py.

import { json } from "node:stream/consumers";
import { memoised } from "../../../templates/report/core/collections.js";
import { TextPack, unpackColumns } from "../../../templates/report/core/unpack.js";

const request = await json(process.stdin);
const bytesOf = (name) => new Uint8Array(Buffer.from(request.blobs[name], "base64"));
const packOf = memoised((number) => new TextPack(bytesOf(`pack-${number}`)));
const columns = request.columns.map((name) => unpackColumns(bytesOf(name)).map((column) => [...column]));
const texts = request.dumps.map(({ pack, text }) => packOf(pack).text(text));
console.log(JSON.stringify({ columns, texts }));

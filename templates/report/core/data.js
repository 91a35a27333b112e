// The data in the page. Each blob is inflated when it is first asked for; blobs.py and texts.py write them.

/** The facts that every view needs. main.js sets it before any view renders. */
let run;

function memoised(compute) {
  const results = new Map();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** A large page is in use while it still loads. A blob is whole once something follows it. */
async function blobText(name) {
  const find = () => document.getElementById(`blob-${name}`);
  while (!find()?.nextSibling) {
    if (document.readyState !== "loading") throw new Error("the file is cut short; copy or render it again");
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  return find().content.textContent;
}

async function inflate(name) {
  const base64 = await blobText(name);
  const bytes = Uint8Array.fromBase64?.(base64) ?? bytesOf(atob(base64));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function bytesOf(binary) {
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

const readJson = memoised(async (name) => JSON.parse(utf8.decode(await inflate(name))));

/** A Float64Array for each column. */
async function readColumns(name) {
  const bytes = await inflate(name);
  const [length, count] = new Uint32Array(bytes.buffer, 0, 2);
  let at = 8;
  return Array.from({ length: count }, () => {
    const column = new Float64Array(length);
    for (let planes = bytes[at++], weight = 1; planes > 0; planes--, weight *= 256) {
      for (let row = 0; row < length; row++) column[row] += bytes[at++] * weight;
    }
    for (let row = 0; row < length; row++) column[row] = column[row] % 2 ? -(column[row] + 1) / 2 : column[row] / 2;
    return column;
  });
}

function runningSum(column, scale = 1) {
  for (let row = 0, sum = 0; row < column.length; row++) column[row] = (sum += column[row]) * scale;
  return column;
}

const readPack = memoised(async (number) => {
  const bytes = await inflate(`pack-${number}`);
  const numbers = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
  let at = 1;
  const take = (count) => numbers.subarray(at, (at += count));
  const firstSlices = take(numbers[0] + 1);
  const [starts, lengths] = [take(firstSlices.at(-1)), take(firstSlices.at(-1))];
  for (let slice = 1; slice < starts.length; slice++) starts[slice] += starts[slice - 1] + lengths[slice - 1];
  return { firstSlices, starts, lengths, pieces: bytes.subarray(4 * at) };
});

async function readText([pack, text]) {
  const { firstSlices, starts, lengths, pieces } = await readPack(pack);
  const [first, end] = [firstSlices[text], firstSlices[text + 1]];
  const bytes = new Uint8Array(lengths.subarray(first, end).reduce((sum, length) => sum + length, 0));
  for (let slice = first, at = 0; slice < end; at += lengths[slice++]) {
    bytes.set(pieces.subarray(starts[slice], starts[slice] + lengths[slice]), at);
  }
  return utf8.decode(bytes);
}

const dumpText = async (dump) => (dump ? readText(dump.text) : null);

/** A rank's graphs and compiles, and `outside`: what it logged outside any compile. Each has `dumps` by key. */
const loadRank = memoised(async (number) => {
  const rank = await readJson(run.rankEntry.get(number).blob);
  const dumps = rank.dumps.map(([name, kind, language, size, attempt, filename, text]) => {
    const title = run.dumpTitles[kind] ?? name;
    return { name, kind, language, size, attempt, filename, text, title };
  });
  for (const owner of [...rank.graphs, ...rank.compiles, rank.outside]) {
    // No prototype, since a log chooses the keys.
    owner.dumps = Object.assign(
      Object.create(null),
      Object.fromEntries(owner.dumps.map(([key, at]) => [key, dumps[at]])),
    );
  }
  rank.compiles.forEach((compile, index) => (compile.index = index));
  return rank;
});

const ranksCommand = (number) => `graphtrace render PATH --ranks ${number} -o rank${number}.html`;

/** Why a rank has no dumps in this report, if that is so. */
function whyNoDumps(rank) {
  if (!run.hasDumps) return notice("This report was made with --no-dumps, so it holds no model code.");
  if (!rank.complete) return notice(`Rank ${rank.number}'s dumps were left out for size.`, ranksCommand(rank.number));
  return null;
}

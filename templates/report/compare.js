// The Compare view: any two dumps side by side. A side is "rank:owner:key", where the owner is a graph's name, a
// compile's position, or "outside".

const CONTEXT_LINES = 3;
const NOISE = /\s*(?:^|\s)# .*|\b0x[\da-f]{6,}\b|\b\d{12,}\b/g;

views.compare = {
  title: "Compare",
  applies: () => run.hasDumps,
  key: () => JSON.stringify([route.left, route.right, route.ignore]),
  async render(box) {
    const left = await resolveSide(...splitSide(route.left ?? `${routeRank()}`));
    const right = await resolveSide(...(route.right ? splitSide(route.right) : await counterpart(left)));
    const choose = (name) => (side) => go({ left: sideName(left), right: sideName(right), [name]: side.join(":") });
    const pickers = h(
      "div.sides",
      sidePicker("Left", left, choose("left")),
      sidePicker("Right", right, choose("right")),
    );
    const lacking = [left, right].find((side) => !side.dump);
    if (lacking)
      return void box.append(card(null, pickers, whyNoDumps(lacking.rank) ?? h("p.empty", "This rank has no dumps.")));
    const texts = await Promise.all([left, right].map(({ dump }) => readableText(dump)));
    box.append(card(null, pickers, diffView(...texts.map((text) => text.split("\n")))));
  },
};

const splitSide = (text) => text.match(/^([^:]*):?([^:]*):?(.*)$/s).slice(1);
const sideName = ({ rank, id, key }) => `${rank.number}:${id}:${key}`;

/** All that has dumps on a rank, as [id, title, owner]. */
function dumpOwners(rank) {
  const owners = [
    ...rank.compiles.map((compile) => [`${compile.index}`, `Compile ${compile.id} · ${compile.label}`, compile]),
    ...rank.graphs.map((graph) => [graph.name, `${graph.name} · ${graph.label} · ${graph.kind}`, graph]),
    ["outside", "Outside any compile", rank.outside],
  ];
  return owners.filter(([, , owner]) => Object.keys(owner.dumps).length);
}

/** What is not there gives way to the nearest thing that is. */
async function resolveSide(number, wantedId, wantedKey) {
  const rank = await loadRank(run.rankEntry.has(Number(number)) ? Number(number) : run.firstRank);
  const owners = dumpOwners(rank);
  const [id, , owner] = owners.find(([each]) => each === wantedId) ?? owners[0] ?? ["", "", rank.outside];
  const key = [wantedKey, "dynamo_graph", ...Object.keys(owner.dumps)].find((each) => each in owner.dumps) ?? "";
  return { rank, owners, id, owner, key, dump: owner.dumps[key] };
}

/** The likeliest other side: another compile of the function, the same on another rank, or the dump before a pass. */
async function counterpart({ rank, owners, id, owner, key }) {
  const alike = ([, , other]) => other.label === owner.label && other.kind === owner.kind && key in other.dumps;
  const [twin] =
    owners.find((each) => each[0] > id && alike(each)) ?? owners.find((each) => each[0] !== id && alike(each)) ?? [];
  if (twin) return [rank.number, twin, key];
  const number = [...run.namedRanks, ...run.ranks.map((each) => each.number)].find((each) => each !== rank.number);
  const [elsewhere] = number === undefined ? [] : (dumpOwners(await loadRank(number)).find(alike) ?? []);
  if (elsewhere) return [number, elsewhere, key];
  const stages = ["dynamo_graph", "aot_graph", "post_grad_graph"].filter((each) => each !== key && each in owner.dumps);
  return [rank.number, id, stages.at(key === "dynamo_graph" ? 0 : -1) ?? key];
}

function sidePicker(name, { rank, owners, id, owner, key }, choose) {
  const ranks = run.ranks.map(({ number }) => [number, `Rank ${number}`]);
  const dumps = Object.keys(owner.dumps).map((each) => [each, shortened(dumpTitle(owner.dumps, each), 70)]);
  return h(
    "div.toolbar",
    ranks.length > 1 && chooser(`${name} rank`, ranks, rank.number, (number) => choose([number, id, key])),
    chooser(
      `${name} compile or graph`,
      owners.map(([each, title]) => [each, shortened(title, 70)]),
      id,
      (each) => choose([rank.number, each, key]),
    ),
    chooser(`${name} dump`, dumps, key, (each) => choose([rank.number, id, each])),
  );
}

function diffView(left, right) {
  const essence = (lines) =>
    route.ignore ? lines.map((line) => line.slice(0, 50_000).replace(NOISE, "") + line.slice(50_000)) : lines;
  const rows = diffRows(essence(left), essence(right));
  const [removed, added] = [0, 1].map((side) => rows.filter((row) => !row[2] && row[side] !== null).length);
  const body = h("div.diff");
  const buildRow = (row) => (Array.isArray(row) ? diffRow(row, left, right) : foldedRows(row.folded, buildRow));
  const more = paged(body, withFolds(rows), buildRow, 500);
  const verdict =
    removed + added
      ? [h("span.error", `− ${formatCount(removed, "line")}`), h("span.ok", `+ ${formatCount(added, "line")}`)]
      : h("b", "No difference");
  const ignore = checkbox("Ignore comments and addresses", Boolean(route.ignore), (on) =>
    go({ ignore: on ? 1 : null }),
  );
  return [h("div.toolbar", verdict, h("span.spacer"), ignore), h("div.diff-scroll", { tabindex: 0 }, body, more)];
}

/** Equal rows that are far from any change become { folded }. */
function withFolds(rows) {
  const result = [];
  for (let at = 0; at < rows.length;) {
    let end = at;
    while (end < rows.length && rows[end][2]) end++;
    const [from, to] = [at ? at + CONTEXT_LINES : 0, end < rows.length ? end - CONTEXT_LINES : end];
    if (to - from > 2)
      result.push(...rows.slice(at, from), { folded: rows.slice(from, to) }, ...rows.slice(to, end + 1));
    else result.push(...rows.slice(at, end + 1));
    at = end + 1;
  }
  return result;
}

function foldedRows(rows, buildRow) {
  const onclick = () =>
    button.replaceWith(
      ...rows.slice(0, 300).map(buildRow),
      rows.length > 300 ? foldedRows(rows.slice(300), buildRow) : "",
    );
  const button = h("button.fold", { onclick }, formatCount(rows.length, "equal line"));
  return button;
}

function diffRow([i, j, equal], left, right) {
  const cell = (index, text, other, tone) => {
    if (index === null) return h("div.absent");
    return h(
      equal ? "div" : `div.${tone}`,
      { "data-line": index + 1 },
      equal || other === undefined ? shortened(text, LONGEST_LINE) : changedPart(text, other),
    );
  };
  return h("div.diff-row", cell(i, left[i], right[j], "removed"), cell(j, right[j], left[i], "added"));
}

/** `text` with the words that `other` lacks marked, unless they have little in common. */
function changedPart(text, other) {
  let same = 0;
  while (same < text.length && text[same] === other[same]) same++;
  const start = same > LONGEST_LINE - 200 ? same - 100 : 0;
  const [ours, theirs] = [text, other].map(
    (line) => line.slice(start, start + LONGEST_LINE).match(/\w+|\s+|./gs) ?? [],
  );
  const partner = matchLines(ours, theirs);
  const alike = partner.filter((each) => each >= 0).length > Math.max(ours.length, theirs.length) / 2;
  const words = ours.map((word, at) => (alike && partner[at] < 0 ? h("mark", word) : word));
  return [start > 0 && "…", words, text.length > start + LONGEST_LINE && "…"];
}

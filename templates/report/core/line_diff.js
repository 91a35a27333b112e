// Which lines two texts share. Lines that occur once in each anchor the rest (patience diff), so that long dumps
// take about linear time; the short stretches between anchors get an exact longest common subsequence.

const MOST_EXACT_CELLS = 4e6;

/** For each line of `a`, the index of its partner in `b`, or -1. Partners are in rising order. */
function matchLines(a, b) {
  const partner = new Int32Array(a.length).fill(-1);
  const stretches = [[0, a.length, 0, b.length]];
  while (stretches.length) {
    let [a0, a1, b0, b1] = stretches.pop();
    while (a0 < a1 && b0 < b1 && a[a0] === b[b0]) partner[a0++] = b0++;
    while (a0 < a1 && b0 < b1 && a[a1 - 1] === b[b1 - 1]) partner[--a1] = --b1;
    if (a0 === a1 || b0 === b1) continue;
    const [left, right] = [a.slice(a0, a1), b.slice(b0, b1)];
    const exact = left.length * right.length <= MOST_EXACT_CELLS;
    const pairs = (exact ? commonSubsequence : anchorPairs)(left, right).map(([i, j]) => [a0 + i, b0 + j]);
    for (const [i, j] of pairs) {
      partner[i] = j;
      if (!exact) stretches.push([a0, i, b0, j]);
      [a0, b0] = [i + 1, j + 1];
    }
    if (!exact && pairs.length) stretches.push([a0, a1, b0, b1]);
  }
  return partner;
}

function commonSubsequence(a, b) {
  const width = b.length + 1;
  const longest = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      longest[at] = a[i] === b[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  const pairs = [];
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) pairs.push([i++, j++]);
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return pairs;
}

/** The longest rising run of pairs of lines that occur once on each side or, failing those, of any shared lines. */
function anchorPairs(a, b) {
  const places = new Map(a.map((line) => [line, [[], []]]));
  a.forEach((line, i) => places.get(line)[0].push(i));
  b.forEach((line, j) => places.get(line)?.[1].push(j));
  const shared = [...places.values()].filter(([, right]) => right.length);
  const unique = shared.filter(([left, right]) => left.length === 1 && right.length === 1);
  const pairs = (unique.length ? unique : shared)
    .flatMap(([left, right]) => left.slice(0, right.length).map((i, at) => [i, right[at]]))
    .sort((one, other) => one[0] - other[0]);
  const tails = [];
  for (const pair of pairs) {
    const length = firstIndex(tails.length, (at) => tails[at].pair[1] > pair[1]);
    tails[length] = { pair, before: tails[length - 1] };
  }
  const rising = [];
  for (let link = tails.at(-1); link; link = link.before) rising.push(link.pair);
  return rising.reverse();
}

/** Rows for two columns: [index in a or null, index in b or null, whether they are equal]. */
function diffRows(a, b) {
  const numbers = new Map();
  const numbered = (line) => numbers.get(line) ?? numbers.set(line, numbers.size).get(line);
  const partner = matchLines(a.map(numbered), b.map(numbered));
  const rows = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    let next = i;
    while (next < a.length && partner[next] < 0) next++;
    const nextRight = next < a.length ? partner[next] : b.length;
    while (i < next || j < nextRight) rows.push([i < next ? i++ : null, j < nextRight ? j++ : null, false]);
    if (next < a.length) rows.push([i++, j++, true]);
  }
  return rows;
}

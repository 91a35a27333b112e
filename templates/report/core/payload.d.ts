// Made by `make page` from graphtrace/report/html/payload/, which explains the fields. Do not edit.

/** The name of a blob that holds a `T`. */
export type JsonBlob<T> = string & { readonly holds: T };

export interface RunData {
  script: string | null;
  torch: string | null;
  started: string | null;
  firstRank: number;
  groups: Array<Array<number>>;
  namedRanks: Array<number>;
  missingRanks: Array<number>;
  spots: Array<SpotData>;
  hasOrder: boolean;
  hasSteps: boolean;
  someSteps: boolean;
  problems: Array<ProblemData>;
  hasEvents: boolean;
  hasSpans: boolean;
  profiled: ProfiledStretch | null;
  callTables: JsonBlob<Array<CallTableData>> | null;
  usualStep: UsualStep | null;
  ranks: Array<RankEntry>;
  graphs: Array<RunGraph>;
  checked: Array<string>;
  notChecked: Array<string>;
  hasDumps: boolean;
  mask: string | null;
  dumpTitles: Record<string, string>;
  eventCount: number;
  events: JsonBlob<Array<EventRow>>;
  source: JsonBlob<Array<SourceFileData>> | null;
  kernels: JsonBlob<RunKernels> | null;
  benchWarnings: Array<string>;
  heatMap: JsonBlob<HeatMapData> | null;
  timelineNotes: Array<string>;
  notes: Array<string>;
}

export interface GraphOutline {
  name: string;
  label: string;
  kind: string;
  id: string | null;
  file: string | null;
  line: number | null;
  cache: string | null;
  devices: Array<string>;
  launch: boolean;
  compileTime: number | null;
  colour: number;
  row: number;
  calls: number;
  total: number | null;
  median: number | null;
  p99: number | null;
  deviceMedian: number | null;
  deviceTotal: number | null;
}

/** The place in a lane that a finding points at. */
export interface SpotData {
  rank: number;
  target: Target;
  atRunTime: boolean;
  severity: "error" | "warning";
  kind: string;
  axis: "time" | "order";
}

export interface ProblemData {
  cause: string;
  message: string;
  file: string | null;
  line: number | null;
  count: number;
}

export interface ProfiledStretch {
  rank: number;
  start: number;
  end: number;
}

/** The calls that the members of one group make together. */
export interface CallTableData {
  group: string;
  members: Array<number>;
  blocks: Array<CallBlock>;
  mismatches: Array<CallVersion>;
}

export interface UsualStep {
  rank: number;
  duration: number;
  steps: number;
  launch: boolean;
  parts: Array<StepPart>;
}

export interface RankEntry {
  number: number;
  blob: JsonBlob<RankData>;
  complete: boolean;
  host: string | null;
  error: string | null;
  pids: Array<number | null>;
  files: Array<string>;
  ended: boolean | null;
  timed: boolean;
  executions: number;
  graphs: number;
  compiles: number;
}

/** A graph on all of `ranks` together. Its name is that on `rank`. */
export interface RunGraph {
  name: string;
  label: string;
  kind: string;
  id: string | null;
  file: string | null;
  line: number | null;
  cache: string | null;
  devices: Array<string>;
  launch: boolean;
  compileTime: number | null;
  colour: number;
  row: number;
  calls: number;
  total: number | null;
  median: number | null;
  p99: number | null;
  deviceMedian: number | null;
  deviceTotal: number | null;
  rank: number;
  ranks: Array<number>;
  times: Array<TimeData>;
  estimates: Array<EstimateData>;
}

/** An event, however many ranks and compiles share it. Its counts and compiles are those of `rank`. */
export interface EventRow {
  kind: string;
  reason: string | null;
  detail: string | null;
  place: Place | null;
  stack: Array<Place>;
  userPlace: Place | null;
  rank: number;
  ranks: Array<number>;
  times: number;
  function: string | null;
  compiles: Array<CompileRef>;
  calls: number | null;
}

export interface SourceFileData {
  name: string;
  origin: string;
  lines: Array<SourceLineData>;
}

export interface RunKernels {
  kernels: Array<RunKernel>;
  graphsLeftOut: number;
  notes: Array<string>;
}

export interface HeatMapData {
  ranks: Array<number>;
  ranksPerRow: number;
  firstStep: number;
  endStep: number;
  stepsPerColumn: number;
  marks: Array<HeatMark>;
  darkest: number;
  cells: Array<HeatCells>;
}

/** A place in a rank's lane, in the fields of the URL. */
export interface Target {
  at: number | null;
  event: number | null;
  stall: number | null;
  skip: number | null;
  compile: number | null;
  step: number | null;
}

export interface CallBlock {
  first: number;
  last: number;
  columns: string;
}

export interface CallVersion {
  number: number;
  ranks: Array<number>;
  phrase: string;
}

export interface StepPart {
  kind: string;
  name: string;
  duration: number;
  graph: GraphOutline | null;
}

export interface RankData {
  number: number;
  complete: boolean;
  graphs: Array<GraphData>;
  compiles: Array<CompileData>;
  outside: OutsideData;
  dumps: Array<DumpEntry>;
  stackTree: Array<StackTreeRow> | null;
  steps: StepSummary | null;
  lane: LaneData;
}

/** How long one call of a graph or kernel takes. The page gives each source a column. */
export interface TimeData {
  source: string;
  ns: number | null;
  summary: string;
  lines: Array<string>;
}

export interface EstimateData {
  ranks: Array<number>;
  ns: number;
}

export interface Place {
  file: string;
  line: number | null;
  function: string | null;
  origin: string;
  code: string | null;
}

export interface CompileRef {
  index: number;
  id: string;
}

export interface SourceLineData {
  number: number;
  code: string | null;
  function: string | null;
  marks: Array<SourceMarkData>;
}

/** Calls of one kernel in one graph, from the same source lines. */
export interface RunKernel {
  rank: number;
  graph: string;
  row: number;
  call: KernelCallData;
  repeats: number;
  calls: number | null;
  sources: Array<QuotedLine>;
  moreSources: number;
  totals: Record<string, number>;
}

/** A cell in which a rank ran something else than the others, or at which a finding blames it. */
export interface HeatMark {
  row: number;
  column: number;
  rank: number;
  step: number;
  kind: string;
  severity: string;
}

/** By row and column: the slowest rank of a cell, its slowest step, and how much longer it took a step. */
export interface HeatCells {
  measure: "work" | "waiting" | "anywhere" | "between" | "graphs";
  rank: Array<Array<number>>;
  step: Array<Array<number>>;
  excess: Array<Array<number>>;
}

/** A graph of one rank. */
export interface GraphData {
  name: string;
  label: string;
  kind: string;
  id: string | null;
  file: string | null;
  line: number | null;
  cache: string | null;
  devices: Array<string>;
  launch: boolean;
  compileTime: number | null;
  colour: number;
  row: number;
  calls: number;
  total: number | null;
  median: number | null;
  p99: number | null;
  deviceMedian: number | null;
  deviceTotal: number | null;
  compile: number | null;
  dumps: Array<DumpRef>;
  pictures: PicturesData | null;
}

export interface CompileData {
  id: string;
  label: string;
  file: string | null;
  line: number | null;
  status: string;
  attempt: number;
  cache: string | null;
  duration: number | null;
  later: number;
  phases: Array<Phase>;
  details: CompileDetails | null;
  guards: JsonBlob<Array<GuardData>> | null;
  failedCompile: number | null;
  graphs: Array<number>;
  dumps: Array<DumpRef>;
}

/** What a rank logged outside any compile. */
export interface OutsideData {
  dumps: Array<DumpRef>;
  events: Array<EventData>;
  links: Array<LinkData>;
}

export interface DumpEntry {
  name: string;
  kind: string;
  language: string;
  size: number;
  attempt: number;
  filename: string | null;
  fileNames: JsonBlob<Record<string, string>> | null;
  pack: number;
  text: number;
}

export interface StackTreeRow {
  indent: number;
  branch: boolean;
  frame: Place;
  compiles: Array<number>;
}

export interface StepSummary {
  count: number;
  source: "step()" | "optimizer" | "loader" | "order";
  warmUp: number;
  usual: StepPattern | null;
  others: Array<StepPattern>;
  morePatterns: number;
  time: UsualStep | null;
}

export interface LaneData {
  offset: number;
  order: string;
  shifts: string | null;
  graphOf: Array<number>;
  tick: number;
  kept: Array<Stretch>;
  times: CallTimesData | null;
  device: DeviceTimesData | null;
  steps: LaneStepsData | null;
  events: EventsData | null;
  stalls: Array<StallData>;
  spans: Array<SpanData>;
  marks: Array<MarkData>;
  gaps: Array<number>;
  lastSeen: number | null;
  silentUntil: number | null;
  ended: boolean | null;
}

export interface SourceMarkData {
  kind: string;
  text: string;
  rank: number;
  compile: number | null;
}

export interface KernelCallData {
  index: number;
  name: string;
  kind: string;
  line: number;
  definition: LineRange | null;
  nodes: Array<number>;
  ops: Array<string>;
  prepares: Array<string>;
  read: number | null;
  written: number | null;
  branch: boolean;
  times: Array<TimeData>;
}

export interface QuotedLine {
  file: string;
  line: number;
  function: string;
  code: string;
}

export interface DumpRef {
  id: string;
  position: number;
}

export interface PicturesData {
  message?: string;
  table?: JsonBlob<KernelTableData>;
  views?: Record<string, PictureData>;
  leftOut?: string;
}

export interface Phase {
  name: string;
  duration: number;
}

export interface CompileDetails {
  stack: Array<Place>;
  events: Array<EventData>;
  specializations: Array<SpecializationData>;
  links: Array<LinkData>;
  metrics: Array<Metric>;
  backwardMetrics: Array<Metric>;
}

export interface GuardData {
  kind: string;
  expression: string;
  place: Place | null;
}

export interface EventData {
  kind: string;
  reason: string | null;
  detail: string | null;
  place: Place | null;
  stack: Array<Place>;
}

export interface LinkData {
  name: string;
  url: string;
}

/** Steps that ran the same functions in the same order. Graphs are given by position among the rank's. */
export interface StepPattern {
  example: number;
  count: number;
  steps: string;
  calls: number;
  sequence: Array<number | Repeat>;
  cut: boolean;
  adds: Array<Surplus>;
  lacks: Array<Surplus>;
}

export interface Stretch {
  first: number;
  end: number;
}

export interface CallTimesData {
  columns: string;
  start: number;
}

export interface DeviceTimesData {
  columns: string;
  start: number;
}

/** Both blobs hold the differences from row to row. */
export interface LaneStepsData {
  first: number;
  bounds: string;
  numbers: string;
  times: StepTimesData | null;
  unfinished: "at" | "after" | null;
}

export interface EventsData {
  sites: JsonBlob<Array<SiteData>>;
  columns: string;
  start: number;
  tick: number;
  unmet: Array<UnmetCall>;
  leftOut: Array<Period>;
}

/** A time in which no event began or ended. */
export interface StallData {
  start: number;
  end: number;
  isFinal: boolean;
  step: string | null;
  place: Place | null;
  called: string | null;
  event: number | null;
  execution: number | null;
  inCompile: boolean;
  threads: JsonBlob<Array<ThreadStack>> | null;
}

export interface SpanData {
  name: string;
  start: number;
  duration: number | null;
  compile: number;
}

export interface MarkData {
  label: string;
  time: number;
  index: number;
}

export interface LineRange {
  first: number;
  last: number;
}

/** A graph's calls, nodes and source lines, which refer to each other by position. */
export interface KernelTableData {
  remarks: string;
  sizes: Record<string, number>;
  graphDump: string | null;
  earlyDump: string | null;
  earlyLines: Array<Array<number>>;
  calls: Array<KernelCallData>;
  nodes: Array<KernelNode>;
  sources: Array<QuotedLine>;
}

export interface PictureData {
  svg?: string;
  folded?: boolean;
  message?: string;
}

export interface SpecializationData {
  symbol: string | null;
  value: string;
  sources: Array<string>;
  reason: string | null;
  place: Place | null;
  stack: Array<Place>;
}

export interface Metric {
  name: string;
  value: unknown;
}

export interface Repeat {
  times: number;
  sequence: Array<number | Repeat>;
}

export interface Surplus {
  graph: number;
  times: number;
}

export interface StepTimesData {
  columns: string;
  start: number;
  stride: number;
}

export interface SiteData {
  kind: string;
  name: string;
  fullName: string;
  place: Place | null;
  called: string | null;
  collective: CollectiveData | null;
}

/** A collective that not all members entered alike. */
export interface UnmetCall {
  row: number;
  note: string;
  absent: number | null;
}

export interface Period {
  start: number;
  end: number;
}

export interface ThreadStack {
  name: string | null;
  frames: Array<Place>;
}

export interface KernelNode {
  name: string;
  line: number;
  source: number | null;
  earlyLines: number;
}

export interface CollectiveData {
  phrase: string;
  group: string | null;
  table: number | null;
  launch: boolean;
}

/** What the page is given. All text in it is printable already. */

export type Verdict = 'denied' | 'would-deny' | 'allowed';
export type Kind = 'host' | 'file' | 'program' | 'guard';

export interface PageNeighbourhood {
  id: number;
  lineage: number[];
  tags: string[];
  user: string;
  source: string;
  workspace: string;
}

/** All processes that ran one program from the same parent. A neighbourhood is the root of its own. */
export interface PageProcess {
  /** Indexes into `processes` and `neighbourhoods`. A parent comes before its children, and -1 is none. */
  parent: number;
  neighbourhood: number;
  program: string;
  root: boolean;
  runs: number;
}

export interface Heading {
  verdict: Verdict;
  action: string;
  kind: Kind;
  rule: string;
  because: string;
  /** For an allowed act on something sensitive, such as `credential files`. Otherwise empty. */
  concern: string;
}

/** The first three are indexes. A folded row has lost its process, and has its neighbourhood's first. */
export type Row = [
  heading: number,
  process: number,
  target: number,
  bucket: number,
  count: number,
  folded: 0 | 1,
];

export interface ReportData {
  hostname: string;
  /** In milliseconds. */
  written: number;
  start: number;
  bucketMs: number;
  buckets: number;
  neighbourhoods: PageNeighbourhood[];
  processes: PageProcess[];
  headings: Heading[];
  targets: string[];
  rows: Row[];
  notes: string[];
}

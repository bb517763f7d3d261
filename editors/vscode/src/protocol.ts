// The server's commands, as in docs/protocol.md.

export interface Place {
  uri: string;
  line: number;
  character?: number;
}

/** For each line of a text, the line of the file that it came from. */
export type Origins = (number | null)[];

export interface Preview {
  title: string;
  before: string;
  after: string;
  warning: string | null;
  origins: Origins;
}

export interface Focus {
  function: string;
  line: number;
}

export interface Target extends Focus {
  triple: string | null;
  cpu: string | null;
  ownCpu: string | null;
  error: string | null;
  passes: string[];
  cpus: string[];
  suggestedCpus: string[];
}

export interface Graph {
  function: string;
  dot: string;
  blocks: Record<string, number>;
  /** Only MIR has verdicts. */
  kept?: number[];
}

export interface Verification {
  function: string;
  status: "confirmed" | "differs" | "not-checked";
  message: string;
  diff: string | null;
}

export interface TimelineStep {
  pass: string;
  form: string;
  decides: boolean;
  hasDiff: boolean;
  hasMir: boolean;
  message: string;
}

export interface Timeline {
  title: string;
  steps: TimelineStep[];
}

export interface Traced {
  uri: string;
  state: "tracing" | "traced" | "stopped" | "failed";
  /** Whether the server can say what each condition became, without waiting. */
  forms: boolean;
  /** The file whose change has just outdated all earlier results. */
  changed: string | null;
  message: string;
}

export interface Tidy {
  tidy: true;
  details: boolean;
}

export interface Step {
  timeline: number;
  step: number;
}

/** Each command's argument and result. */
export interface Commands {
  preview: [Place & Tidy & { passes?: string[]; final?: boolean }, Preview];
  steps: [Place & Tidy, { function: string; steps: (Preview & { line: number | null })[] }];
  cfg: [Place, Graph];
  target: [Place, Target];
  setOptions: [{ uri: string; options: string[] }, null];
  dumpDiff: [Place & Tidy, Preview];
  llcPreview: [Place & Tidy & { pass: string }, Preview];
  assembly: [Place, { function: string; title: string; text: string; origins: Origins }];
  verify: [Place, Verification];
  compile: [{ path: string; flags?: string[] }, { text: string }];
  makeTest: [Place, { text: string; warning: string }];
  locate: [Place & { path: string; sourceLine: number }, { line: number | null }];
  focus: [Place, Focus];
  costliest: [{ uri: string }, { line: number; character: number; message: string }];
  trace: [{ uri: string; cargo?: boolean; stop?: boolean }, null];
  timeline: [Place, { timelines: Timeline[] }];
  passDiff: [Place & Tidy & Step, Preview & { languages: string[] }];
  /** In a file of dumps there is only a line of that file. */
  passMir: [Place & Step, { name: string | null; text: string | null; line: number }];
}

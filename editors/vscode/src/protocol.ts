// The server's commands, as in docs/protocol.md.

export interface Place {
  uri: string;
  line: number;
}

export interface Preview {
  title: string;
  before: string;
  after: string;
}

export interface Target {
  function: string;
  line: number;
  triple: string | null;
  cpu: string | null;
  error: string | null;
  passes: string[];
  cpus: string[];
  suggestedCpus: string[];
}

export interface Graph {
  function: string;
  dot: string;
  blocks: Record<string, number>;
}

export interface Verification {
  function: string;
  status: "confirmed" | "differs" | "not-checked";
  message: string;
  diff: string | null;
}

/** Each command's argument and result. */
export interface Commands {
  preview: [Place & { passes?: string[]; final?: boolean }, Preview];
  steps: [Place, { function: string; steps: (Preview & { line: number | null })[] }];
  cfg: [Place, Graph];
  target: [Place, Target];
  setOptions: [{ uri: string; options: string[] }, null];
  dumpDiff: [Place, Preview];
  llcPreview: [Place & { pass: string }, Preview];
  assembly: [Place, { function: string; text: string }];
  verify: [Place, Verification];
  compile: [{ path: string; flags: string[] }, { text: string }];
}

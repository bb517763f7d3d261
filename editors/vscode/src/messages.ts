// What the extension and the graph's webview say to each other.

export type ToGraph =
  | { kind: "graph"; function: string; dot: string; hasVerdicts: boolean }
  | { kind: "error"; message: string }
  | { kind: "cursor"; block: string | undefined };

export type FromGraph = { kind: "ready" } | { kind: "nextKept" } | { kind: "jump"; block: string };

// Finding a Python, running it, and saying what it lacked.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import which from "which";
import { messageOf } from "./errors";

const OLDEST_MINOR = 11;
const NAMES = ["python3", "python", "py", ...[15, 14, 13, 12, 11].map((minor) => `python3.${minor}`)];
// Debian's Python has a venv module that cannot work until ensurepip is installed.
const PROBE =
  "import sys, importlib.util as u; print('probed', *sys.version_info[:2], u.find_spec('ensurepip') is not None)";

/** The first that pip's output matches is the cause. */
const CAUSES: [RegExp, string][] = [
  [
    /Python\.h: No such file|'Python\.h' file not found/,
    "building its parser needs Python's C headers. On Debian and Ubuntu, install python3-dev.",
  ],
  [
    /error: (command '.*' failed: No such file|.*No such file or directory: '[^']*(cc|clang)[^']*')|Microsoft Visual C\+\+|xcrun: error/,
    "building its parser needs a C compiler: gcc or clang, Xcode's command line tools, or Microsoft's C++ Build Tools.",
  ],
  [
    /No matching distribution found|ConnectionError|ProxyError|SSLError|ReadTimeoutError/,
    "pip could not get the libraries that it needs. Check the network, and pip's index and proxy settings.",
  ],
];

export interface Task {
  /** Not the workspace, from which `python -m` would import. */
  cwd: string;
  log: vscode.LogOutputChannel;
  token: vscode.CancellationToken;
}

interface Outcome {
  succeeded: boolean;
  lines: string[];
}

export async function attempt(task: Task, command: string, ...args: string[]): Promise<Outcome> {
  task.log.info(`> ${[command, ...args].join(" ")}`);
  const lines: string[] = [];
  const note = (line: string) => {
    lines.push(line);
    task.log.info(line);
  };
  const succeeded = await new Promise<boolean>((resolve, reject) => {
    const child = spawn(command, args, {
      cwd: task.cwd,
      windowsHide: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    // On an interrupt, pip removes its temporary files.
    const listener = task.token.onCancellationRequested(() => child.kill("SIGINT"));
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", note);
    child.on("error", reject);
    child.on("close", (status) => {
      listener.dispose();
      resolve(status === 0);
    });
  }).catch((error: unknown) => {
    note(messageOf(error));
    return false;
  });
  if (task.token.isCancellationRequested) throw new vscode.CancellationError();
  return { succeeded, lines };
}

export async function run(task: Task, command: string, ...args: string[]): Promise<void> {
  const { succeeded, lines } = await attempt(task, command, ...args);
  if (succeeded) return;
  const cause = CAUSES.find(([sign]) => lines.some((line) => sign.test(line)))?.[1];
  const last = lines.findLast((line) => /^\s*error\b/i.test(line)) ?? lines.findLast((line) => line.trim());
  throw new Error(cause ?? last ?? `"${command}" failed.`);
}

/** The first on PATH that is new enough and can make a virtual environment. */
export async function findPython(task: Task): Promise<string> {
  let lack = `no Python 3.${OLDEST_MINOR} or later is on PATH. Install one, and restart VS Code if PATH has changed.`;
  for (const name of NAMES) {
    for (const python of (await which(name, { all: true, nothrow: true })) ?? []) {
      const { lines } = await attempt(task, python, "-c", PROBE);
      const [, minor, hasPip] = /^probed 3 (\d+) (\w+)/m.exec(lines.join("\n")) ?? [];
      if (!minor || Number(minor) < OLDEST_MINOR) continue;
      if (hasPip === "True") return python;
      lack = `${python} cannot make a virtual environment. On Debian and Ubuntu, install python3.${minor}-venv.`;
    }
  }
  throw new Error(lack);
}

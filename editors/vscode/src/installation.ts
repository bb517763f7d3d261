// The server that this extension carries, in a virtual environment in its global storage.

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { attempt, findPython, run, type Task } from "./python";

const PREFIX = "server-";
const PIP = ["-m", "pip", "install", "--no-input", "--no-user", "--disable-pip-version-check"];

function programIn(environment: string, name: string): string {
  return process.platform === "win32"
    ? path.join(environment, "Scripts", `${name}.exe`)
    : path.join(environment, "bin", name);
}

function remove(folder: string): Promise<void> {
  // Windows keeps the files of a server that another window runs. The next installation tries again.
  return rm(folder, { recursive: true, force: true }).catch(() => undefined);
}

export class Installation {
  private readonly storage: string;
  /** Names the environment in use. One cannot be moved, so this is what changes at a stroke. */
  private readonly pointer: string;
  private readonly sdist: string | undefined;
  private readonly wheel: string | undefined;
  private underWay = false;

  constructor(context: vscode.ExtensionContext) {
    this.storage = context.globalStorageUri.fsPath;
    this.pointer = path.join(this.storage, "installed");
    const folder = context.asAbsolutePath(path.join("dist", "server"));
    const archives = existsSync(folder) ? readdirSync(folder).map((name) => path.join(folder, name)) : [];
    this.sdist = archives.find((file) => file.endsWith(".tar.gz"));
    this.wheel = archives.find((file) => file.endsWith(".whl"));
  }

  get isPossible(): boolean {
    return this.sdist !== undefined;
  }

  current(): { command: string; isOutdated: boolean } | undefined {
    if (!existsSync(this.pointer)) return undefined;
    const name = readFileSync(this.pointer, "utf8");
    const command = programIn(path.join(this.storage, name), "mirls");
    return existsSync(command) ? { command, isOutdated: !name.startsWith(this.stem()) } : undefined;
  }

  /** An earlier installation stays until the new one works, and `switchOver` has stopped using it. */
  async install(log: vscode.LogOutputChannel, switchOver: () => Promise<void>): Promise<void> {
    if (this.underWay) return;
    this.underWay = true;
    const options = {
      title: "Installing the mirls server",
      location: vscode.ProgressLocation.Notification,
      cancellable: true,
    };
    try {
      await mkdir(this.storage, { recursive: true });
      const name = await vscode.window.withProgress(options, (progress, token) => {
        log.show(true);
        return this.make({ cwd: this.storage, log, token }, (message) => progress.report({ message }));
      });
      await switchOver();
      for (const other of await readdir(this.storage)) {
        if (other.startsWith(PREFIX) && other !== name) await remove(path.join(this.storage, other));
      }
    } finally {
      this.underWay = false;
    }
  }

  /** By content, since two builds may have one version number. */
  private stem(): string {
    const content = this.sdist ? readFileSync(this.sdist) : "";
    return `${PREFIX}${createHash("sha256").update(content).digest("hex").slice(0, 8)}-`;
  }

  private async make(task: Task, say: (step: string) => void): Promise<string> {
    if (!this.sdist) throw new Error("this build of the extension does not carry it.");
    say("looking for Python");
    const base = await findPython(task);
    const environment = await mkdtemp(path.join(this.storage, this.stem()));
    const python = programIn(environment, "python");
    try {
      say("making a virtual environment");
      await run(task, base, "-m", "venv", environment);
      // Always by path: on an index, the name may be anyone's.
      const fits = async (wheel: string) =>
        (await attempt(task, python, ...PIP, "--dry-run", "--no-deps", "--no-index", wheel)).succeeded;
      const archive = this.wheel && (await fits(this.wheel)) ? this.wheel : this.sdist;
      say("running pip");
      await run(task, python, ...PIP, archive);
      await run(task, programIn(environment, "mirls"), "--version");
      const draft = path.join(environment, "installed");
      await writeFile(draft, path.basename(environment));
      await rename(draft, this.pointer);
      return path.basename(environment);
    } catch (error) {
      await remove(environment);
      throw error;
    }
  }
}

// In an untrusted workspace, VS Code itself withholds the values that package.json lists as restricted.

import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { hasOtherIRServer } from "./languages";
import type { Tidy } from "./protocol";

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("mirls");
}

/** Where the server runs and relative paths start: never in a folder that is not trusted. */
export function workingDirectory(): string {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0] : undefined;
  return folder?.uri.fsPath ?? homedir();
}

function expanded(key: string): string {
  return (settings().get<string | null>(key) ?? "")
    .replace(/^~(?=[/\\])/, homedir)
    .replace("${workspaceFolder}", workingDirectory);
}

/** A bare name stays as it is, to be found on PATH. */
export function program(key: "serverPath" | "llc" | "clang" | "rustc" | "tables"): string {
  const value = expanded(key);
  return /[/\\]/.test(value) ? path.resolve(workingDirectory(), value) : value;
}

export function serverSettings(): object {
  const plain = ["options", "runLine", "hints", "inlayHints", "llcTimeout", "verifyInHover"];
  const database = expanded("source.compileCommands");
  const profile = expanded("source.profile");
  return {
    ...Object.fromEntries(plain.map((key) => [key, settings().get(key)])),
    llc: program("llc"),
    clang: program("clang"),
    rustc: program("rustc"),
    tables: program("tables"),
    trusted: vscode.workspace.isTrusted,
    ir: { edit: settings().get("ir.edit") ?? !hasOtherIRServer(), passes: settings().get("ir.passes") },
    source: {
      compileCommands: database && path.resolve(workingDirectory(), database),
      profile: profile && path.resolve(workingDirectory(), profile),
      flags: settings().get("compileFlags"),
      projectCompiler: settings().get("source.projectCompiler"),
    },
  };
}

/** In a remote window, the paths of programs are not among the user's settings, but the remote's. */
export async function openSetting(query: string): Promise<void> {
  const command = vscode.env.remoteName ? "openRemoteSettings" : "openSettings";
  await vscode.commands.executeCommand(`workbench.action.${command}`, { query });
}

let details = false;

/** How diffs are asked for. */
export function tidy(): Tidy {
  return { tidy: true, details };
}

export function toggleDetails(): void {
  details = !details;
}

// In an untrusted workspace, VS Code itself withholds the values that package.json lists as restricted.

import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("mirls");
}

/** Where the server runs and relative paths start: never in a folder that is not trusted. */
export function workingDirectory(): string {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0] : undefined;
  return folder?.uri.fsPath ?? homedir();
}

/** A bare name stays as it is, to be found on PATH. */
export function program(key: "serverPath" | "llc" | "clang"): string {
  const value = settings()
    .get(key, "")
    .replace(/^~(?=[/\\])/, homedir)
    .replace("${workspaceFolder}", workingDirectory);
  return /[/\\]/.test(value) ? path.resolve(workingDirectory(), value) : value;
}

export function serverSettings(): object {
  const plain = ["options", "runLine", "hints", "inlayHints", "llcTimeout", "verifyInHover"];
  return {
    ...Object.fromEntries(plain.map((key) => [key, settings().get(key)])),
    llc: program("llc"),
    clang: program("clang"),
  };
}

// The target in the status bar, and the picker for trying another CPU.

import * as vscode from "vscode";
import type { Cursor } from "./cursor";
import type { Server } from "./server";

export class TargetStatus {
  private readonly item = vscode.window.createStatusBarItem(
    "mir.target",
    vscode.StatusBarAlignment.Right,
    101,
  );
  /** The URIs of files on a CPU other than their own. */
  private readonly forced = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly cursor: Cursor,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    this.item.name = "MIR Target";
    this.item.command = "mir.pickCpu";
    subscriptions.push(
      this.item,
      cursor.onDidChange(() => this.update()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.update()),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.forced.delete(uri.toString())),
      server.onDidStart(() => this.forced.clear()),
    );
  }

  async pickCpu(): Promise<void> {
    const { place } = this.cursor;
    const target = await this.server.run("target", place);
    const forced = this.forced.has(place.uri);
    if (!target.cpus.length && !forced) throw new Error(target.error ?? "the file names no target");
    const group = (label: string, cpus: string[]) => [
      { label, kind: vscode.QuickPickItemKind.Separator },
      ...cpus.map((cpu) => ({ label: cpu, description: cpu === target.cpu ? "current" : "" })),
    ];
    const own = { label: "$(discard) The file's own CPU" };
    const others = target.cpus.filter((cpu) => !target.suggestedCpus.includes(cpu));
    const choice = await vscode.window.showQuickPick<vscode.QuickPickItem>(
      [...(forced ? [own] : []), ...group("suggested", target.suggestedCpus), ...group("others", others)],
      { placeHolder: "Explain this file for another CPU. Its text stays as it is." },
    );
    if (!choice) return;
    await this.server.setOptions(place.uri, choice === own ? [] : [`-force-cpu=${choice.label}`]);
    if (choice === own) this.forced.delete(place.uri);
    else this.forced.add(place.uri);
  }

  private update(): void {
    const { editor, target } = this.cursor;
    if (!editor || !target || !vscode.window.visibleTextEditors.includes(editor)) {
      this.item.hide();
      return;
    }
    const forced = this.forced.has(this.cursor.place.uri);
    this.item.text = target.triple
      ? `$(chip) ${target.triple} · ${target.cpu || "generic"}${forced ? " (trying)" : ""}`
      : "$(warning) No target";
    this.item.tooltip =
      target.error ?? `${target.function}: ${target.passes.join(", ")}. Click to try another CPU.`;
    this.item.backgroundColor = forced ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
  }
}

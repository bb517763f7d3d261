// The target in the status bar, and the picker for trying another CPU.

import * as vscode from "vscode";
import { FileChoices } from "./choices";
import type { Cursor } from "./cursor";
import { isIR } from "./languages";
import type { Target } from "./protocol";
import { isServed, type Server } from "./server";
import { WARNING } from "./views";

const STORED = "cpus";

export class TargetStatus {
  /** The CPU that the user has chosen for each file. The server forgets it as the file closes. */
  private readonly chosen: FileChoices<string>;
  private readonly item = vscode.window.createStatusBarItem(
    "mir.target",
    vscode.StatusBarAlignment.Right,
    101,
  );

  constructor(
    private readonly server: Server,
    private readonly cursor: Cursor<Target>,
    state: vscode.Memento,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    this.chosen = new FileChoices(state, STORED, subscriptions);
    this.item.name = "mirls Target";
    this.item.command = "mir.pickCpu";
    subscriptions.push(
      this.item,
      cursor.onDidChange(() => this.update()),
      cursor.onDidMove(() => this.update()),
      this.chosen.onDidMove(() => vscode.workspace.textDocuments.forEach((open) => this.restore(open))),
      vscode.window.onDidChangeVisibleTextEditors(() => this.update()),
      server.onDidOpen((document) => this.restore(document)),
    );
  }

  private restore(document: vscode.TextDocument): void {
    const uri = document.uri.toString();
    const cpu = this.chosen.get(uri);
    // The file may no longer be MIR.
    if (cpu && isServed(document)) this.server.setOptions(uri, [`-force-cpu=${cpu}`]).catch(() => undefined);
  }

  async pickCpu(): Promise<void> {
    const { place } = this.cursor;
    const target = await this.server.run("target", place);
    const chosen = this.chosen.get(place.uri);
    if (!target.cpus.length && !chosen) throw new Error(target.error ?? "the file names no target");
    const group = (label: string, cpus: string[]) => [
      { label, kind: vscode.QuickPickItemKind.Separator },
      ...cpus.map((cpu) => ({ label: cpu, description: cpu === (chosen ?? target.cpu) ? "current" : "" })),
    ];
    const own = { label: "$(discard) The file's own CPU", description: target.ownCpu ?? "" };
    const others = target.cpus.filter((cpu) => !target.suggestedCpus.includes(cpu));
    const choice = await vscode.window.showQuickPick<vscode.QuickPickItem>(
      [...(chosen ? [own] : []), ...group("suggested", target.suggestedCpus), ...group("others", others)],
      { placeHolder: "Explain this file for another CPU. Its text stays as it is." },
    );
    if (!choice) return;
    await this.chosen.set(place.uri, choice === own ? undefined : choice.label);
    await this.server.setOptions(place.uri, choice === own ? [] : [`-force-cpu=${choice.label}`]);
  }

  private update(): void {
    const { editor, target } = this.cursor;
    if (!editor || !target || isIR(editor.document) || !vscode.window.visibleTextEditors.includes(editor)) {
      this.item.hide();
      return;
    }
    const isTrying = target.cpu !== target.ownCpu;
    const cpu = isTrying ? `${this.chosen.get(this.cursor.place.uri) ?? target.cpu} (trying)` : target.cpu;
    this.item.text = target.triple
      ? `$(chip) ${target.triple} · ${cpu || "generic"}`
      : "$(warning) No target";
    this.item.tooltip =
      target.error ?? `${target.function}: ${target.passes.join(", ")}. Click to try another CPU.`;
    this.item.backgroundColor = isTrying ? WARNING : undefined;
    this.item.show();
  }
}

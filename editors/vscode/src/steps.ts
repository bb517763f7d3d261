// The preview, one conversion at a time.

import * as vscode from "vscode";
import type { Cursor } from "./cursor";
import type { Server } from "./server";
import { tidy } from "./settings";
import type { LiveView, Source } from "./views";

export class Steps {
  private index = 0;
  /** The moves that the next answer will make. They lapse if there is none. */
  private pending = 0;
  private shown = "";
  private function = "";
  private readonly branch = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.stackFrameHighlightBackground"),
  });

  constructor(
    private readonly server: Server,
    private readonly cursor: Cursor,
    private readonly view: LiveView,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    subscriptions.push(
      this.branch,
      view.onDidSwitch(() => {
        const stepping = view.source === this.source;
        void vscode.commands.executeCommand("setContext", "mir.stepping", stepping);
        if (!stepping) this.mark(null);
      }),
    );
  }

  async open(token: vscode.CancellationToken): Promise<void> {
    [this.index, this.pending, this.shown, this.function] = [0, 0, "", ""];
    await this.view.open(this.source, token);
  }

  async move(by: number): Promise<void> {
    this.pending += by;
    await this.view.refresh();
  }

  private readonly source: Source = async (place, token) => {
    const { steps, function: name } = await this.server
      .run("steps", { ...place, ...tidy() }, token)
      .catch((error: unknown) => {
        if (!token.isCancellationRequested) this.pending = 0;
        throw error;
      });
    // The cursor has gone to another function, and must not be scrolled out of sight there.
    const hasStrayed = this.function !== "" && name !== this.function;
    this.index = hasStrayed ? 0 : Math.max(0, Math.min(this.index + this.pending, steps.length - 1));
    const [step, key] = [steps[this.index], `step ${this.index}`];
    this.mark(step?.line ?? null, !hasStrayed && key !== this.shown);
    [this.pending, this.shown, this.function] = [0, key, name];
    return step
      ? {
          title: `Step ${this.index + 1} of ${steps.length}: ${step.title}`,
          texts: [step.before, step.after],
          warning: step.warning,
        }
      : { title: `No step changes ${name}`, texts: [] };
  };

  private mark(line: number | null, scroll = false): void {
    const range = line === null ? undefined : new vscode.Range(line, 0, line, 0);
    for (const editor of vscode.window.visibleTextEditors)
      editor.setDecorations(this.branch, range && editor === this.cursor.editor ? [range] : []);
    if (range && scroll)
      this.cursor.editor?.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }
}

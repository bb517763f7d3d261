// The preview, one conversion at a time.

import * as vscode from "vscode";
import type { Cursor } from "./cursor";
import type { Server } from "./server";
import type { LiveView, Source } from "./views";

export class Steps {
  private index = 0;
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
    this.index = 0;
    await this.view.open(this.source, token);
  }

  async move(by: number): Promise<void> {
    this.index += by;
    await this.view.refresh();
  }

  private readonly source: Source = async (place, token) => {
    const { steps, function: name } = await this.server.run("steps", place, token);
    this.index = name === this.function ? Math.max(0, Math.min(this.index, steps.length - 1)) : 0;
    this.function = name;
    const step = steps[this.index];
    this.mark(step?.line ?? null);
    return step
      ? {
          title: `Step ${this.index + 1} of ${steps.length}: ${step.title}`,
          texts: [step.before, step.after],
        }
      : { title: `No step changes ${name}`, texts: [] };
  };

  private mark(line: number | null): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const here = line !== null && editor === this.cursor.editor;
      editor.setDecorations(this.branch, here ? [new vscode.Range(line, 0, line, 0)] : []);
    }
  }
}

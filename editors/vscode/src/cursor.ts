// The function under the cursor, which the status bar and every live view follow.

import * as vscode from "vscode";
import type { Place, Target } from "./protocol";
import { isServed, type Server } from "./server";

const TYPING_DELAY_MS = 150;

export class Cursor {
  /** The last MIR editor in use, which stays while the focus is in a preview. */
  editor: vscode.TextEditor | undefined;
  target: Target | undefined;
  private seen = "";
  private timer: NodeJS.Timeout | undefined;
  private readonly changed = new vscode.EventEmitter<void>();
  /** It is another function, or its text or options have changed. A move within it does not count. */
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    const forget = () => {
      this.seen = "";
      this.schedule();
    };
    subscriptions.push(
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.workspace.onDidOpenTextDocument(() => this.follow(vscode.window.activeTextEditor)),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (document === this.editor?.document) this.editor = undefined;
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
        if (textEditor === this.editor) this.schedule();
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document === this.editor?.document) this.schedule();
      }),
      server.onDidStart(forget),
      server.onDidReconfigure(forget),
      { dispose: () => clearTimeout(this.timer) },
    );
    this.follow(vscode.window.activeTextEditor);
  }

  get place(): Place {
    if (!this.editor) throw new Error("open a MIR file first");
    return { uri: this.editor.document.uri.toString(), line: this.editor.selection.active.line };
  }

  /** Which function, whatever its text is by now. */
  get subject(): string {
    return `${this.editor?.document.uri.toString() ?? ""} ${this.target?.function ?? ""}`;
  }

  async moveTo({ uri, line }: Place): Promise<void> {
    const shown = [this.editor, ...vscode.window.visibleTextEditors].find(
      (editor) => editor?.document.uri.toString() === uri,
    );
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    const { range, firstNonWhitespaceCharacterIndex } = document.lineAt(
      Math.min(line, document.lineCount - 1),
    );
    const start = range.start.with({ character: firstNonWhitespaceCharacterIndex });
    const selection = new vscode.Selection(start, start);
    const editor = await vscode.window.showTextDocument(document, {
      viewColumn: shown?.viewColumn,
      selection,
    });
    editor.selection = selection;
    this.follow(editor);
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (editor && isServed(editor.document)) {
      this.editor = editor;
      this.schedule();
    }
  }

  private schedule(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.update(), TYPING_DELAY_MS);
  }

  private async update(): Promise<void> {
    if (!this.editor) return;
    const { place, timer } = this;
    const { version } = this.editor.document;
    // A file without a function has no target, and each view says so in its own way.
    const target = await this.server.run("target", place).catch(() => undefined);
    const seen = `${place.uri} ${version} ${target?.line ?? ""}`;
    if (timer === this.timer && seen !== this.seen) {
      [this.target, this.seen] = [target, seen];
      this.changed.fire();
    }
  }
}

/** Runs one request at a time: a newer one cancels the last, whose result is dropped. */
export class Latest {
  private running: vscode.CancellationTokenSource | undefined;

  cancel(): void {
    this.running?.cancel();
  }

  async run<T>(request: (token: vscode.CancellationToken) => Promise<T>): Promise<T> {
    this.cancel();
    const { token } = (this.running = new vscode.CancellationTokenSource());
    const result = await request(token);
    if (token.isCancellationRequested) throw new vscode.CancellationError();
    return result;
  }
}

// The function under the cursor, which the status bar and every live view follow.

import * as vscode from "vscode";
import type { Focus, Place } from "./protocol";
import type { Server } from "./server";

const TYPING_DELAY_MS = 150;

export function placeOf({ document, selection }: vscode.TextEditor): Place {
  const { line, character } = selection.active;
  return { uri: document.uri.toString(), line, character };
}

export interface Followed<T> {
  accepts: (document: vscode.TextDocument) => boolean;
  locate: (place: Place) => Promise<T>;
  /** What to tell a user who has no such document open. */
  advice: string;
}

export class Cursor<T extends Focus = Focus> {
  /** The last such editor in use, which stays while the focus is in a preview. */
  editor: vscode.TextEditor | undefined;
  target: T | undefined;
  private seen = "";
  private timer: NodeJS.Timeout | undefined;
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly moved = new vscode.EventEmitter<void>();
  /** It is another function, or its text or options have changed. */
  readonly onDidChange = this.changed.event;
  /** It has only moved within the function. */
  readonly onDidMove = this.moved.event;

  constructor(
    server: Server,
    private readonly followed: Followed<T>,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    subscriptions.push(
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.workspace.onDidOpenTextDocument(() => this.follow(vscode.window.activeTextEditor)),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (document !== this.editor?.document) return;
        // Opened again, it may have other text under the same version number.
        [this.editor, this.target, this.seen] = [undefined, undefined, ""];
        this.schedule();
      }),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
        if (textEditor === this.editor) this.schedule();
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document === this.editor?.document) this.schedule();
      }),
      server.onDidStart(() => this.forget()),
      server.onDidReconfigure(() => this.forget()),
      { dispose: () => clearTimeout(this.timer) },
    );
    this.follow(vscode.window.activeTextEditor);
  }

  get place(): Place {
    if (!this.editor) throw new Error(this.followed.advice);
    return placeOf(this.editor);
  }

  /** Which function, whatever its text is by now. */
  get subject(): string {
    return `${this.editor?.document.uri.toString() ?? ""} ${this.target?.function ?? ""}`;
  }

  /** The same text may now give other results. */
  forget(): void {
    this.seen = "";
    this.follow(vscode.window.activeTextEditor);
    this.schedule();
  }

  async moveTo({ uri, line, character }: Place): Promise<void> {
    const shown = [this.editor, ...vscode.window.visibleTextEditors].find(
      (editor) => editor?.document.uri.toString() === uri,
    );
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    const { range, firstNonWhitespaceCharacterIndex } = document.lineAt(
      Math.min(line, document.lineCount - 1),
    );
    const start = range.start.with({ character: character ?? firstNonWhitespaceCharacterIndex });
    const selection = new vscode.Selection(start, start);
    const editor = await vscode.window.showTextDocument(document, {
      viewColumn: shown?.viewColumn,
      selection,
    });
    editor.selection = selection;
    this.follow(editor);
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (editor && this.followed.accepts(editor.document)) {
      this.editor = editor;
      this.schedule();
    }
  }

  private schedule(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.update(), TYPING_DELAY_MS);
  }

  /** Without the typing delay. */
  async update(): Promise<void> {
    if (!this.editor) this.changed.fire();
    if (!this.editor || !this.followed.accepts(this.editor.document)) return;
    const { place, timer } = this;
    const { version } = this.editor.document;
    // A file without a function has no target, and each view says so in its own way.
    const target = await this.followed.locate(place).catch(() => undefined);
    const seen = `${place.uri} ${version} ${target?.line ?? ""} ${target?.function ?? ""}`;
    if (timer !== this.timer) return;
    if (seen === this.seen) {
      this.moved.fire();
      return;
    }
    [this.target, this.seen] = [target, seen];
    this.changed.fire();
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

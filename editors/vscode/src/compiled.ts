// MIR that was compiled from a source file: a real file, which follows the source's cursor.

import { createHash } from "node:crypto";
import * as path from "node:path";
import * as vscode from "vscode";
import { Latest } from "./cursor";
import type { Server } from "./server";
import { beside, Lapse, WARNING } from "./views";

interface Result {
  source: vscode.Uri;
  /** As it was written. */
  text: string;
  /** Why it is out of date, if it is. */
  lapse?: string;
}

export class Compiled {
  private readonly results = new Map<string, Result>();
  private readonly latest = new Latest();
  private readonly caption = vscode.window.createStatusBarItem(
    "mir.compiled",
    vscode.StatusBarAlignment.Left,
  );
  private readonly faded = new Lapse();

  constructor(
    private readonly server: Server,
    private readonly storage: vscode.Uri,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    this.caption.name = "Compiled MIR";
    this.caption.backgroundColor = WARNING;
    subscriptions.push(
      this.caption,
      this.faded,
      vscode.window.onDidChangeVisibleTextEditors(() => this.mark()),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
        // The MIR may be closed, or broken, by the time of the answer.
        if (textEditor === vscode.window.activeTextEditor) this.follow(textEditor).catch(() => undefined);
      }),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length) this.lapse(document.uri, "has changed");
      }),
      vscode.workspace.onDidCloseTextDocument(({ uri }) =>
        this.lapse(uri, "is closed, and may have changed"),
      ),
      server.onDidTrace(({ uri, changed }) => {
        if (changed) this.lapse(vscode.Uri.parse(uri), "has changed", changed);
      }),
    );
  }

  /** Marks what came from this source as out of date. `why` follows the name of the `culprit`. */
  lapse(source: vscode.Uri, why: string, culprit = path.basename(source.fsPath)): void {
    const results = [...this.results.values()].filter(
      (result) => result.source.toString() === source.toString(),
    );
    for (const result of results) result.lapse = `${culprit} ${why}`;
    if (results.length) this.mark();
  }

  /** Without a line, it opens at the code of the source's cursor. */
  async show(from: vscode.TextEditor, name: string, text: string, line?: number): Promise<void> {
    const document = await this.write(from.document.uri, name, text);
    this.results.set(document.uri.toString(), { source: from.document.uri, text: document.getText() });
    const editor = await vscode.window.showTextDocument(document, {
      viewColumn: beside(from),
      preview: false,
    });
    this.mark();
    moveCursor(editor, line ?? (await this.locate(from, editor)));
  }

  /** Over the last result of that name, unless the user has edited it. */
  private async write(source: vscode.Uri, name: string, text: string): Promise<vscode.TextDocument> {
    const folder = path.join(
      this.storage.fsPath,
      createHash("sha256").update(source.fsPath).digest("hex").slice(0, 8),
    );
    for (let number = 1; ; number++) {
      const uri = vscode.Uri.file(path.join(folder, `${name}${number > 1 ? `.${number}` : ""}.mir`));
      const exists = await vscode.workspace.fs.stat(uri).then(Boolean, () => false);
      if (!exists) await vscode.workspace.fs.writeFile(uri, Buffer.from(text));
      const document = await vscode.workspace.openTextDocument(uri);
      const old = document.getText();
      if (!exists || old === text) return document;
      if (old !== this.results.get(uri.toString())?.text) continue;
      const edit = new vscode.WorkspaceEdit();
      edit.replace(uri, new vscode.Range(0, 0, document.lineCount, 0), text);
      await vscode.workspace.applyEdit(edit);
      await document.save();
      return document;
    }
  }

  private shown(): [vscode.TextEditor, Result][] {
    return vscode.window.visibleTextEditors.flatMap((editor) => {
      const result = this.results.get(editor.document.uri.toString());
      return result ? [[editor, result]] : [];
    });
  }

  private async locate(from: vscode.TextEditor, mir: vscode.TextEditor): Promise<number | null> {
    const place = { uri: mir.document.uri.toString(), line: mir.selection.active.line };
    const wanted = { path: from.document.uri.fsPath, sourceLine: from.selection.active.line };
    return (await this.server.run("locate", { ...place, ...wanted })).line;
  }

  private async follow(from: vscode.TextEditor): Promise<void> {
    const uri = from.document.uri.toString();
    const [mir] = this.shown().find(([, { source, lapse }]) => !lapse && source.toString() === uri) ?? [];
    if (mir) moveCursor(mir, await this.latest.run(() => this.locate(from, mir)));
  }

  private mark(): void {
    this.caption.hide();
    for (const [editor, { lapse }] of this.shown()) {
      this.faded.mark(editor, lapse && `Out of date: ${lapse}`);
      if (lapse) {
        this.caption.text = `$(history) ${path.basename(editor.document.fileName)} is out of date: ${lapse}`;
        this.caption.show();
      }
    }
  }
}

function moveCursor(editor: vscode.TextEditor, line: number | null): void {
  if (line === null || line === editor.selection.active.line) return;
  const start = new vscode.Position(line, editor.document.lineAt(line).firstNonWhitespaceCharacterIndex);
  editor.selection = new vscode.Selection(start, start);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}

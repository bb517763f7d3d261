// The passes that touched a condition, as a list in the panel.

import * as vscode from "vscode";
import type { Compiled } from "./compiled";
import { Latest, placeOf } from "./cursor";
import { cancellable } from "./input";
import type { Place, Timeline } from "./protocol";
import type { Server } from "./server";
import { tidy } from "./settings";
import { beside, Lapse, openQuietly, type Texts, viewTabs } from "./views";

const VIEW = "mir.timelineView";

/** A condition's heading has no step. */
export interface Row {
  timeline: number;
  step?: number;
}

export class TimelineView implements vscode.TreeDataProvider<Row> {
  private shown: { place: Place; editor: vscode.TextEditor; timelines: Timeline[] } | undefined;
  private diffs: vscode.Uri[] = [];
  /** Why the diff no longer holds. The list is loaded again by itself, but the diff is not. */
  private diffLapse: string | undefined;
  private readonly faded = new Lapse();
  private row: Row | undefined;
  private count = 0;
  private readonly latest = new Latest();
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Row>;

  constructor(
    private readonly server: Server,
    private readonly texts: Texts,
    private readonly compiled: Compiled,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    this.view = vscode.window.createTreeView(VIEW, { treeDataProvider: this });
    subscriptions.push(
      this.view,
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length && document === this.shown?.editor.document)
          this.lapse("the file has changed");
      }),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (document !== this.shown?.editor.document) return;
        this.lapse("the file was closed");
        this.shown = undefined;
        this.changed.fire(undefined);
      }),
      server.onDidTrace(({ uri, changed }) => {
        if (changed && uri === this.shown?.place.uri) this.lapse(`${changed} has changed`);
      }),
      this.faded,
      vscode.window.onDidChangeVisibleTextEditors(() => this.markDiff()),
    );
  }

  private lapse(why: string): void {
    this.view.message = this.diffLapse = `Out of date: ${why}.`;
    this.markDiff();
  }

  private markDiff(): void {
    for (const editor of vscode.window.visibleTextEditors)
      if (this.diffs.some((uri) => uri.toString() === editor.document.uri.toString()))
        this.faded.mark(editor, this.diffLapse);
  }

  async open(editor: vscode.TextEditor | undefined): Promise<void> {
    if (!editor) throw new Error("put the cursor on a condition first");
    await cancellable("Following the condition", (token) => this.load(editor, token));
    await vscode.commands.executeCommand("setContext", "mir.hasTimeline", true);
    await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
  }

  /** The list stays as it is while the cursor is on a line without a condition. */
  follow(editor: vscode.TextEditor | undefined): void {
    if (this.view.visible && editor && editor.document === this.shown?.editor.document)
      this.latest.run((token) => this.load(editor, token)).catch(() => undefined);
  }

  private async load(editor: vscode.TextEditor, token: vscode.CancellationToken): Promise<void> {
    const place = { ...placeOf(editor), version: editor.document.version };
    const { timelines } = await this.server.run("timeline", place, token);
    const isSame = JSON.stringify(timelines) === JSON.stringify(this.shown?.timelines);
    this.shown = { place, editor, timelines };
    this.view.message = undefined;
    if (!isSame) this.changed.fire(undefined);
  }

  getChildren(parent?: Row): Row[] {
    const timelines = this.shown?.timelines ?? [];
    if (!parent) return timelines.map((_, timeline) => ({ timeline }));
    return timelines[parent.timeline]?.steps.map((_, step) => ({ ...parent, step })) ?? [];
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const timeline = this.shown?.timelines[row.timeline];
    const step = row.step === undefined ? undefined : timeline?.steps[row.step];
    if (!step) return new vscode.TreeItem(timeline?.title ?? "", vscode.TreeItemCollapsibleState.Expanded);
    const item = new vscode.TreeItem(step.pass);
    const outcome = step.form + (step.decides ? ", decided here" : "");
    item.description = [outcome, step.message.replaceAll("`", "")].filter(Boolean).join(" · ");
    item.tooltip = step.message || undefined;
    item.iconPath = new vscode.ThemeIcon(step.decides ? "circle-large-filled" : "circle-large-outline");
    item.contextValue = step.hasMir ? "machine" : "";
    if (step.hasDiff || step.hasMir)
      item.command = {
        command: step.hasDiff ? "mir.passDiff" : "mir.passMir",
        title: "Open",
        arguments: [row],
      };
    return item;
  }

  private argument({ timeline, step = 0 }: Row) {
    if (!this.shown) throw new Error("open a timeline first");
    return { editor: this.shown.editor, place: { ...this.shown.place, timeline, step } };
  }

  /** As when the user wants more or less detail. */
  async redoDiff(): Promise<void> {
    if (this.row && viewTabs().some(({ uri }) => uri.path === this.diffs[1]?.path))
      await this.showDiff(this.row);
  }

  async showDiff(row: Row): Promise<void> {
    this.row = row;
    const { editor, place } = this.argument(row);
    const found = await cancellable("Following the condition", (token) =>
      this.server.run("passDiff", { ...place, ...tidy() }, token),
    );
    const [old, folder] = [this.diffs, `pass${++this.count}`];
    const suffix = (side: number) => (found.languages[side] === "mir" ? "mir" : "ll");
    this.diffs = (["before", "after"] as const).map((name, side) =>
      this.texts.set(`${folder}/${name}.${suffix(side)}`, found[name]),
    );
    this.diffLapse = undefined;
    await openQuietly(this.diffs, found.title, beside(editor));
    await vscode.window.tabGroups.close(
      viewTabs().flatMap(({ tab, uri }) => (uri.path === old[1]?.path ? tab : [])),
      true,
    );
    old.forEach((uri) => this.texts.delete(uri));
  }

  async showMir(row: Row): Promise<void> {
    const { editor, place } = this.argument(row);
    const { name, text, line } = await cancellable("Compiling up to the pass", (token) =>
      this.server.run("passMir", place, token),
    );
    if (name !== null && text !== null) await this.compiled.show(editor, name, text, line);
    else {
      const selection = new vscode.Range(line, 0, line, 0);
      await vscode.window.showTextDocument(editor.document, { viewColumn: editor.viewColumn, selection });
    }
  }
}

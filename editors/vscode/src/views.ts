// Read-only documents beside the source that follow the function under the cursor.

import * as vscode from "vscode";
import { type Cursor, Latest } from "./cursor";
import { messageOf } from "./errors";
import type { Place } from "./protocol";

export const SCHEME = "mirls-preview";
const LONGEST_CAPTION = 70;

export class Texts implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.path) ?? "";
  }

  set(name: string, text: string): vscode.Uri {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name}` });
    this.texts.set(uri.path, text);
    this.changed.fire(uri);
    return uri;
  }
}

export interface Page {
  title: string;
  /** One text, or the two sides of a diff. */
  texts: string[];
}

export type Source = (place: Place, token: vscode.CancellationToken) => Promise<Page>;

/** The group after the source's, which need not be the active one. */
export function beside(cursor: Cursor): vscode.ViewColumn {
  const { all } = vscode.window.tabGroups;
  const source = all.findIndex(({ viewColumn }) => viewColumn === cursor.editor?.viewColumn);
  return all[source + 1]?.viewColumn ?? vscode.ViewColumn.Beside;
}

export function viewTabs(): { tab: vscode.Tab; uri: vscode.Uri }[] {
  return vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .flatMap((tab) => {
      const { input } = tab;
      if (input instanceof vscode.TabInputTextDiff) return { tab, uri: input.modified };
      return input instanceof vscode.TabInputText ? { tab, uri: input.uri } : [];
    })
    .filter(({ uri }) => uri.scheme === SCHEME);
}

export class LiveView {
  source: Source | undefined;
  private shown: { subject: string; texts: string[] } | undefined;
  /** Of the last page that was not an error. */
  private title = "";
  /** The line to scroll to, once VS Code has fetched the new text. */
  private reveal: number | undefined;
  private readonly latest = new Latest();
  private readonly caption = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  private readonly switched = new vscode.EventEmitter<void>();
  /** It has a new source, or has been closed. */
  readonly onDidSwitch = this.switched.event;

  constructor(
    private readonly label: string,
    private readonly names: string[],
    private readonly texts: Texts,
    private readonly cursor: Cursor,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    this.caption.name = label;
    subscriptions.push(
      this.caption,
      cursor.onDidChange(() => void this.refresh()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.scroll(document)),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
        if (closed.length && !this.tab) this.switchTo(undefined);
      }),
    );
  }

  private get tab(): vscode.Tab | undefined {
    return viewTabs().find(({ uri }) => this.names.includes(uri.path.slice(1)))?.tab;
  }

  /** Rejects, and leaves the view as it was, if the source has nothing to show. */
  async open(source: Source, token: vscode.CancellationToken): Promise<void> {
    const page = await source(this.cursor.place, token);
    this.switchTo(source);
    const uris = this.turnTo(page);
    const viewColumn = this.tab?.group.viewColumn ?? beside(this.cursor);
    const options = { viewColumn, preserveFocus: true, preview: false };
    await (uris.length > 1
      ? vscode.commands.executeCommand("vscode.diff", ...uris, this.label, options)
      : vscode.commands.executeCommand("vscode.open", ...uris, options, this.label));
  }

  async refresh(): Promise<void> {
    const { source } = this;
    if (!source) return;
    try {
      this.turnTo(await this.latest.run((token) => source(this.cursor.place, token)));
    } catch (error) {
      if (error instanceof vscode.CancellationError) return;
      // A line is broken for most of the time that it is being typed, so the last result stays.
      const texts = this.shown?.subject === this.cursor.subject ? this.shown.texts : [];
      this.show({ title: `${texts.length ? "Out of date" : "Nothing to show"}: ${messageOf(error)}`, texts });
      this.caption.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    }
  }

  private switchTo(source: Source | undefined): void {
    this.latest.cancel();
    this.source = source;
    this.caption.hide();
    this.switched.fire();
  }

  /** Another step or function starts at its first change. While one is edited, the view stays put. */
  private turnTo(page: Page): vscode.Uri[] {
    const [before = [], after = []] = page.texts.map((text) => text.split("\n"));
    const firstChange = after.findIndex((line, index) => line !== before[index]);
    this.reveal = page.title === this.title ? undefined : firstChange + 1;
    this.title = page.title;
    return this.show(page);
  }

  private scroll(document: vscode.TextDocument): void {
    const { reveal } = this;
    const { scheme, path } = document.uri;
    if (reveal === undefined || scheme !== SCHEME || path.slice(1) !== this.names.at(-1)) return;
    this.reveal = undefined;
    vscode.window.visibleTextEditors
      .find((editor) => editor.document === document)
      ?.revealRange(
        new vscode.Range(reveal, 0, reveal, 0),
        vscode.TextEditorRevealType.InCenterIfOutsideViewport,
      );
  }

  /** A tab's label is fixed, so the title goes in a comment and, as that scrolls away, in the status bar. */
  private show({ title, texts }: Page): vscode.Uri[] {
    this.shown = { subject: this.cursor.subject, texts };
    const line = title.replace(/\s+/g, " ");
    this.caption.text = `$(open-preview) ${line.length > LONGEST_CAPTION ? `${line.slice(0, LONGEST_CAPTION)}…` : line}`;
    this.caption.tooltip = line;
    this.caption.backgroundColor = undefined;
    this.caption.show();
    return this.names.map((name, side) => this.texts.set(name, `# ${line}\n${texts[side] ?? ""}`));
  }
}

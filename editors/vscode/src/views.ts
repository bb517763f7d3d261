// Read-only documents beside the source that follow the function under the cursor.

import * as vscode from "vscode";
import { type Cursor, Latest } from "./cursor";
import { messageOf, report } from "./errors";
import { isIR } from "./languages";
import type { Origins, Place, Preview } from "./protocol";

export const SCHEME = "mirls-preview";
const LONGEST_CAPTION = 70;
export const WARNING = new vscode.ThemeColor("statusBarItem.warningBackground");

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

  delete(uri: vscode.Uri): void {
    this.texts.delete(uri.path);
  }
}

export interface Page {
  title: string;
  /** One text, or the two sides of a diff. */
  texts: string[];
  warning?: string | null;
  /** Of the last text. Without them, the page opens at its first change. */
  origins?: Origins;
  /** Why the texts no longer hold. It is no part of them, or a diff would paint it as an insertion. */
  lapse?: string;
}

const oneLine = (text: string) => text.replace(/\s+/g, " ");
const warningOf = (page: Page | undefined) =>
  page?.warning ? `Warning: ${oneLine(page.warning)}` : undefined;

export function pageOf({ title, before, after, warning, origins }: Preview): Page {
  return {
    title: before === after ? `${title}: no change` : title,
    texts: [before, after],
    warning,
    origins,
  };
}

export type Source = (place: Place, token: vscode.CancellationToken) => Promise<Page>;

/** The group after the editor's, which need not be the active one. */
export function beside(editor: vscode.TextEditor | undefined): vscode.ViewColumn {
  const { all } = vscode.window.tabGroups;
  const source = all.findIndex(({ viewColumn }) => viewColumn === editor?.viewColumn);
  return all[source + 1]?.viewColumn ?? vscode.ViewColumn.Beside;
}

/**
 * Opens a diff or a document, and leaves the active editor active, so that Ctrl+S still saves it.
 * Despite `preserveFocus`, these commands activate a group that they are given by number.
 */
export async function openQuietly(
  uris: vscode.Uri[],
  label: string,
  column: vscode.ViewColumn,
  selection?: vscode.Range,
): Promise<void> {
  const { activeTextEditor: active, tabGroups } = vscode.window;
  const from = tabGroups.activeTabGroup.viewColumn;
  const isToRight =
    vscode.workspace.getConfiguration("workbench.editor").get("openSideBySideDirection") === "right";
  const isBeside = isToRight && tabGroups.all.length === 2 && column - from === 1;
  const viewColumn = isBeside ? vscode.ViewColumn.Beside : column;
  const options = { viewColumn, selection, preserveFocus: true, preview: false };
  await (uris.length > 1
    ? vscode.commands.executeCommand("vscode.diff", ...uris, label, options)
    : vscode.commands.executeCommand("vscode.open", ...uris, options, label));
  if (active?.viewColumn === from && viewColumn !== vscode.ViewColumn.Beside && viewColumn !== from)
    await vscode.window.showTextDocument(active.document, from);
}

/** Fades a text that no longer holds, and says why before its first line. */
export class Lapse {
  private readonly faded = vscode.window.createTextEditorDecorationType({ opacity: "0.55" });
  private readonly label = vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor("statusBarItem.warningForeground"),
      backgroundColor: WARNING,
      margin: "0 1em 0 0",
    },
  });

  /** Without a `why`, the text is current, and only a `warning` is shown. */
  mark(editor: vscode.TextEditor, why: string | undefined, warning?: string): void {
    const [range, contentText] = [new vscode.Range(0, 0, 0, 0), why ?? warning];
    editor.setDecorations(this.faded, why ? [new vscode.Range(0, 0, editor.document.lineCount, 0)] : []);
    editor.setDecorations(
      this.label,
      contentText ? [{ range, renderOptions: { after: { contentText } } }] : [],
    );
  }

  dispose(): void {
    this.faded.dispose();
    this.label.dispose();
  }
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

/** The first row that came from the line, or from the nearest one before it. */
function rowFor(origins: Origins, line: number): number {
  const nearest = origins.reduce<number>(
    (best, origin) => ((origin ?? Infinity) <= line ? Math.max(best, origin ?? 0) : best),
    -1,
  );
  return Math.max(origins.indexOf(nearest), 0);
}

let sheets = 0;

/** Documents of their own for each page: VS Code fetches the sides of a diff one by one, and would mix them. */
interface Sheet {
  key: string;
  folder: number;
  uris: vscode.Uri[];
  page: Page;
}

export class LiveView {
  source: Source | undefined;
  private sheet: Sheet | undefined;
  /** Opening a tab takes a while, and one must be open before the next replaces it. */
  private turning: Promise<void> = Promise.resolve();
  private isTurning = false;
  /** It was behind another tab when its function changed. */
  private isBehind = false;
  private readonly latest = new Latest();
  private readonly caption = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  private readonly here = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.findMatchHighlightBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.findMatchForeground"),
  });
  private readonly lapse = new Lapse();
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
      this.here,
      this.lapse,
      cursor.onDidChange(() => void this.refresh()),
      cursor.onDidMove(() => this.followCursor(true)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.followCursor(false)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document === this.editor?.document) this.followCursor(true);
      }),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
        if (this.isTurning || !this.source) return;
        if (closed.length && !this.tab) this.switchTo(undefined);
        else if (this.isBehind && this.tab?.isActive) void this.refresh();
      }),
    );
  }

  private isMine(uri: vscode.Uri): boolean {
    return uri.toString() === this.sheet?.uris.at(-1)?.toString();
  }

  private get tab(): vscode.Tab | undefined {
    return viewTabs().find(({ uri }) => this.isMine(uri))?.tab;
  }

  private get editor(): vscode.TextEditor | undefined {
    return vscode.window.visibleTextEditors.find(({ document }) => this.isMine(document.uri));
  }

  /** Rejects, and leaves the view as it was, if the source has nothing to show. */
  async open(source: Source, token: vscode.CancellationToken): Promise<void> {
    await this.cursor.update();
    const page = await source(this.cursor.place, token);
    this.switchTo(source);
    await this.turnTo(page, true);
  }

  async refresh(): Promise<void> {
    const { source, sheet } = this;
    if (!source) return;
    this.isBehind = this.tab?.isActive === false;
    if (this.isBehind) return;
    try {
      await this.turnTo(await this.latest.run((token) => source(this.cursor.place, token)));
    } catch (error) {
      if (error instanceof vscode.CancellationError || source !== this.source) return;
      // A line is broken for most of the time that it is being typed, so the last result stays.
      const old = sheet?.key === this.keyOf(sheet?.page) && sheet.page.texts.length ? sheet.page : undefined;
      const lapse = `${old ? "Out of date" : "Nothing to show"}: ${messageOf(error)}`;
      await this.turnTo({ ...(old ?? { title: "", texts: [] }), origins: [], lapse });
    }
  }

  /** The title is the tab's label, which cannot change, so a new title takes a new tab. */
  private keyOf(page: Page | undefined): string {
    return `${this.cursor.subject} ${page?.title ?? ""}`;
  }

  private switchTo(source: Source | undefined): void {
    this.latest.cancel();
    this.source = source;
    this.caption.hide();
    this.switched.fire();
  }

  private turnTo(page: Page, isAsked = false): Promise<void> {
    const key = this.keyOf(page);
    const turn = async () => {
      if (!this.source) return;
      const [old, tab] = [this.sheet, this.tab];
      const isNew = isAsked || key !== old?.key;
      const sheet = this.write(page, key, isNew ? ++sheets : old.folder);
      if (!isNew) {
        this.followCursor(false);
        return;
      }
      this.isTurning = true;
      try {
        await this.openTab(sheet, tab?.group.viewColumn ?? beside(this.cursor.editor));
        const stale = viewTabs().filter(({ uri }) => uri.path === old?.uris.at(-1)?.path);
        await vscode.window.tabGroups.close(
          stale.map(({ tab }) => tab),
          true,
        );
        old?.uris.forEach((uri) => this.texts.delete(uri));
      } finally {
        this.isTurning = false;
      }
      this.followCursor(true);
    };
    return (this.turning = this.turning.then(turn).catch(report));
  }

  private async openTab({ uris, page }: Sheet, viewColumn: vscode.ViewColumn): Promise<void> {
    const row = page.origins && rowFor(page.origins, this.cursor.editor?.selection.active.line ?? 0);
    const selection = row === undefined ? undefined : new vscode.Range(row, 0, row, 0);
    await openQuietly(uris, oneLine(page.title) || this.label, viewColumn, selection);
  }

  /** Marks the rows that came from the cursor's line. */
  private followCursor(scroll: boolean): void {
    const { editor, sheet } = this;
    const line = this.cursor.editor?.selection.active.line;
    if (editor) this.lapse.mark(editor, sheet?.page.lapse, warningOf(sheet?.page));
    if (!editor || !sheet || line === undefined) return;
    const { origins = [] } = sheet.page;
    const at = (row: number) => new vscode.Range(row, 0, row, 0);
    editor.setDecorations(
      this.here,
      origins.flatMap((origin, row) => (origin === line ? at(row) : [])),
    );
    if (scroll && origins.length)
      editor.revealRange(at(rowFor(origins, line)), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  /** Only the page's own texts go into the documents: a diff would paint a heading as an insertion. */
  private write(page: Page, key: string, folder: number): Sheet {
    const lines = [oneLine(page.title), warningOf(page)].filter(Boolean);
    const [caption, isAmiss] = [page.lapse ?? lines.at(-1) ?? "", Boolean(page.lapse ?? page.warning)];
    const short = caption.length > LONGEST_CAPTION ? `${caption.slice(0, LONGEST_CAPTION)}…` : caption;
    this.caption.text = `$(${isAmiss ? "warning" : "open-preview"}) ${short.replaceAll("$(", "\\$(")}`;
    this.caption.tooltip = page.lapse ?? lines.join("\n");
    this.caption.backgroundColor = isAmiss ? WARNING : undefined;
    this.caption.show();
    const showsIR = isIR(this.cursor.editor?.document) && this.names.length > 1;
    const uris = this.names.map((name, side) =>
      this.texts.set(`${folder}/${showsIR ? name.replace(".mir", ".ll") : name}`, page.texts[side] ?? ""),
    );
    return (this.sheet = { key, folder, uris, page });
  }
}

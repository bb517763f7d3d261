// The panel of the control-flow graph. webview/graph.ts draws it.

import * as vscode from "vscode";
import { type Cursor, Latest } from "./cursor";
import { messageOf, report, withoutLinks } from "./errors";
import type { FromGraph, ToGraph } from "./messages";
import type { Server } from "./server";
import { beside } from "./views";

export class GraphPanel {
  private panel: vscode.WebviewPanel | undefined;
  private shown: { uri: string; blocks: Record<string, number> } | undefined;
  private readonly latest = new Latest();

  constructor(
    private readonly server: Server,
    private readonly cursor: Cursor,
    private readonly assets: vscode.Uri,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    subscriptions.push(
      cursor.onDidChange(() => void this.refresh()),
      vscode.window.onDidChangeTextEditorSelection(() => this.markCursor()),
    );
  }

  open(): void {
    if (this.panel) {
      this.panel.reveal(undefined, true);
      return;
    }
    const panel = (this.panel = vscode.window.createWebviewPanel(
      "mir.graph",
      "Control-Flow Graph",
      { viewColumn: beside(this.cursor.editor), preserveFocus: true },
      { enableScripts: true, localResourceRoots: [this.assets] },
    ));
    panel.onDidDispose(() => (this.panel = undefined));
    panel.webview.onDidReceiveMessage((message: FromGraph) => this.receive(message).catch(report));
    panel.webview.html = page(panel.webview, this.assets);
  }

  /** After the last, the first. */
  async nextKept(): Promise<void> {
    const { uri, line } = this.cursor.place;
    const { kept, function: name } = await this.server.run("cfg", { uri, line });
    if (!kept) throw new Error("this command works on MIR, not on LLVM IR");
    const next = kept.find((branch) => branch > line) ?? kept[0];
    if (next === undefined)
      void vscode.window.showInformationMessage(withoutLinks(`${name} has no kept branch.`));
    else await this.cursor.moveTo({ uri, line: next });
  }

  private async receive(message: FromGraph): Promise<void> {
    if (message.kind === "ready") return this.refresh();
    if (message.kind === "nextKept") return this.nextKept();
    const line = this.shown?.blocks[message.block];
    if (this.shown && line !== undefined) await this.cursor.moveTo({ uri: this.shown.uri, line });
  }

  private async refresh(): Promise<void> {
    if (!this.panel?.visible) return;
    try {
      const { place } = this.cursor;
      const graph = await this.latest.run((token) => this.server.run("cfg", place, token));
      this.shown = { uri: place.uri, blocks: graph.blocks };
      this.post({
        kind: "graph",
        function: graph.function,
        dot: graph.dot,
        hasVerdicts: graph.kept !== undefined,
      });
      this.markCursor();
    } catch (error) {
      if (error instanceof vscode.CancellationError) return;
      this.shown = undefined;
      this.post({ kind: "error", message: messageOf(error) });
    }
  }

  private markCursor(): void {
    if (!this.shown || !this.cursor.editor) return;
    const { line } = this.cursor.place;
    const blocks = Object.entries(this.shown.blocks).sort(([, a], [, b]) => a - b);
    this.post({ kind: "cursor", block: blocks.findLast(([, start]) => start <= line)?.[0] });
  }

  private post(message: ToGraph): void {
    void this.panel?.webview.postMessage(message);
  }
}

/** Holds nothing from the file: that arrives in messages. */
function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const own = webview.cspSource;
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="UTF-8">
  <meta http-equiv="Content-Security-Policy"
    content="default-src 'none'; style-src ${own}; script-src ${own} 'wasm-unsafe-eval'">
  <link rel="stylesheet" href="${asset("graph.css")}">
</head>
<body>
  <header>
    <h1 id="title"></h1>
    <button id="next">Next kept branch</button>
    <button id="out" aria-label="Zoom out">−</button>
    <button id="in" aria-label="Zoom in">+</button>
    <button id="fit">Fit</button>
  </header>
  <main id="canvas"></main>
  <footer>
    <span class="converted">converted</span>
    <span class="arm">arm</span>
    <span class="near-miss">near miss</span>
    <span class="kept">kept</span>
    <span class="blocker">holds a blocker</span>
    <span class="folded">folded away</span>
    <span class="unknown">no verdict</span>
    <span class="plain">no condition</span>
    <span class="region">nested conditions</span>
    <span class="current">at the cursor</span>
  </footer>
  <script type="module" src="${asset("graph.js")}"></script>
</body>
</html>`;
}

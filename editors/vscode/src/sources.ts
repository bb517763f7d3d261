// C, C++ and Rust files that the user has turned mirls on for.
//
// They are outside the language client's selector, which would also claim completion, the outline and
// semantic tokens from clangd or rust-analyzer. So this file syncs them, and asks for three things only.
// The client has a `.ll` file open already, so for that only the trace is started and stopped.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { FileChoices } from "./choices";
import { report } from "./errors";
import { isIR } from "./languages";
import type { Traced } from "./protocol";
import type { Server } from "./server";
import { settings } from "./settings";
import { WARNING } from "./views";

const STORED = "sources";
const STORED_FOR_ALL = "allSources";
const SELECTOR = ["c", "cpp", "rust"].map((language) => ({ scheme: "file", language }));
const LINKS = { "mir.timeline": "Timeline", "mir.assembly": "Assembly" };
/** The cause, the first remedy and the code. The links follow these, where they are still in sight. */
const LEAD_PARAGRAPHS = 3;
const ICONS = { tracing: "sync~spin", traced: "git-branch", stopped: "debug-pause", failed: "warning" };

export function isSource(document: vscode.TextDocument): boolean {
  const { scheme, path } = document.uri;
  return isIR(document)
    ? scheme === "file" && path.endsWith(".ll")
    : vscode.languages.match(SELECTOR, document) > 0;
}

export class Sources implements vscode.HoverProvider, vscode.InlayHintsProvider, vscode.CodeActionProvider {
  /** The documents that the server has, with its last word on each. */
  private readonly sent = new Map<vscode.TextDocument, Traced | undefined>();
  /** The user's choice for single files, which goes before the workspace's setting. */
  private readonly chosen: FileChoices<boolean>;
  private providers: vscode.Disposable | undefined;
  private readonly item = vscode.window.createStatusBarItem(
    "mir.source",
    vscode.StatusBarAlignment.Right,
    101,
  );
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeInlayHints = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly state: vscode.Memento,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    this.chosen = new FileChoices(state, STORED, subscriptions);
    this.item.name = "mirls Branches";
    this.item.command = "mir.trace";
    subscriptions.push(
      this.item,
      { dispose: () => void this.providers?.dispose() },
      vscode.window.onDidChangeVisibleTextEditors(() => this.sync()),
      vscode.window.onDidChangeActiveTextEditor(() => this.showState()),
      vscode.workspace.onDidCloseTextDocument(() => this.sync()),
      this.chosen.onDidMove(() => this.sync()),
      vscode.workspace.onDidChangeConfiguration(async (event) => {
        // The later of the setting and the command counts.
        if (!event.affectsConfiguration("mirls.source.enable")) return;
        await this.state.update(STORED_FOR_ALL, undefined);
        this.sync();
      }),
      vscode.workspace.onDidChangeTextDocument((event) => {
        if (this.sent.has(event.document) && !isIR(event.document) && event.contentChanges.length) {
          const { version } = event.document;
          this.notify("didChange", (to) => to.asChangeTextDocumentParams(event, event.document.uri, version));
        }
      }),
      // Any header may be included by a file that is traced.
      vscode.workspace.onDidSaveTextDocument((document) => {
        if (this.sent.size && isSource(document))
          this.notify("didSave", (to) => to.asSaveTextDocumentParams(document));
      }),
      server.onDidStop(() => this.sent.clear()),
      server.onDidStart(() => this.sync()),
      server.onDidTrace((traced) => {
        const document = [...this.sent.keys()].find(({ uri }) => uri.toString() === traced.uri);
        if (document) this.sent.set(document, traced);
        this.showState();
        this.changed.fire();
      }),
    );
    this.sync();
  }

  isOn(document: vscode.TextDocument): boolean {
    if (!vscode.workspace.isTrusted || document.isClosed || !isSource(document)) return false;
    // A definition in the standard library is not one of the workspace's files.
    const isInside = vscode.workspace.getWorkspaceFolder(document.uri) !== undefined;
    const forAll = this.state.get<boolean>(STORED_FOR_ALL) ?? settings().get("source.enable", false);
    return this.chosen.get(document.uri.toString()) ?? (forAll && isInside);
  }

  async turnFile(document: vscode.TextDocument | undefined, on: boolean): Promise<void> {
    if (!vscode.workspace.isTrusted) throw new Error("compiling needs a trusted workspace");
    if (!document || !isSource(document)) throw new Error("open a saved C, C++, Rust or LLVM IR file first");
    await this.chosen.set(document.uri.toString(), on);
    this.sync();
  }

  /** Kept with the editor's state, so that no file appears in the project. */
  async turnWorkspace(on: boolean): Promise<void> {
    await this.chosen.clear();
    await this.state.update(STORED_FOR_ALL, on);
    this.sync();
  }

  /** A file is sent once it is on screen: other extensions open many that nobody looks at. */
  sync(): void {
    for (const document of this.sent.keys()) {
      if (this.isOn(document)) continue;
      this.sent.delete(document);
      if (isIR(document)) this.traceIR(document, false);
      else this.notify("didClose", (to) => to.asCloseTextDocumentParams(document));
      this.changed.fire();
    }
    for (const { document } of vscode.window.visibleTextEditors) {
      if (this.sent.has(document) || !this.isOn(document)) continue;
      this.sent.set(document, undefined);
      if (isIR(document)) {
        this.traceIR(document, true);
        continue;
      }
      const { uri, languageId, version } = document;
      const textDocument = { uri: uri.toString(), languageId, version, text: document.getText() };
      this.notify("didOpen", () => ({ textDocument }));
      this.providers ??= vscode.Disposable.from(
        vscode.languages.registerHoverProvider(SELECTOR, this),
        vscode.languages.registerInlayHintsProvider(SELECTOR, this),
        vscode.languages.registerCodeActionsProvider(SELECTOR, this, {
          providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
        }),
      );
    }
    this.showState();
  }

  private traceIR({ uri }: vscode.TextDocument, on: boolean): void {
    this.server.run("trace", { uri: uri.toString(), stop: !on }).catch(report);
  }

  private notify(method: string, params: (to: lsp.Code2ProtocolConverter) => unknown): void {
    const send = async (client: lsp.LanguageClient | undefined) => {
      if (client?.isRunning())
        await client.sendNotification(`textDocument/${method}`, params(client.code2ProtocolConverter));
    };
    this.server.start().then(send).catch(report);
  }

  private showState(): void {
    const document = vscode.window.activeTextEditor?.document;
    const isOn = document !== undefined && this.sent.has(document);
    void vscode.commands.executeCommand(
      "setContext",
      "mir.source",
      document !== undefined && isSource(document),
    );
    void vscode.commands.executeCommand("setContext", "mir.sourceIsOn", isOn);
    const traced = document && this.sent.get(document);
    if (!traced) {
      this.item.hide();
      return;
    }
    const [headline = ""] = traced.message.split("\n");
    this.item.text = `$(${ICONS[traced.state]}) ${traced.state === "failed" ? "mirls: not traced" : headline}`;
    this.item.tooltip = `${traced.message}\nClick to trace again.`;
    this.item.backgroundColor = traced.state === "failed" ? WARNING : undefined;
    this.item.show();
  }

  private async clientFor(document: vscode.TextDocument): Promise<lsp.LanguageClient | undefined> {
    const client = this.sent.has(document) ? await this.server.start() : undefined;
    return client?.isRunning() ? client : undefined;
  }

  async provideHover(
    document: vscode.TextDocument,
    position: vscode.Position,
    token: vscode.CancellationToken,
  ) {
    const client = await this.clientFor(document);
    if (!client) return undefined;
    const params = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
    const hover = client.protocol2CodeConverter.asHover(
      await client.sendRequest(lsp.HoverRequest.type, params, token),
    );
    const [text] = hover?.contents ?? [];
    if (!hover || !(text instanceof vscode.MarkdownString) || this.sent.get(document)?.state === "failed")
      return hover;
    const place = encodeURIComponent(
      JSON.stringify([{ uri: params.textDocument.uri, ...params.position }]),
    ).replaceAll(")", "%29");
    const links = Object.entries(LINKS).map(([command, title]) => `[${title}](command:${command}?${place})`);
    // Only the links may run commands, so they are apart from the server's text, which quotes the file.
    const trusted = new vscode.MarkdownString(links.join(" · "));
    trusted.isTrusted = { enabledCommands: Object.keys(LINKS) };
    const paragraphs = text.value.split("\n\n");
    const [lead, rest] = [paragraphs.slice(0, LEAD_PARAGRAPHS), paragraphs.slice(LEAD_PARAGRAPHS)];
    hover.contents = [new vscode.MarkdownString(lead.join("\n\n")), trusted];
    if (rest.length) hover.contents.push(new vscode.MarkdownString(rest.join("\n\n")));
    return hover;
  }

  async provideInlayHints(
    document: vscode.TextDocument,
    range: vscode.Range,
    token: vscode.CancellationToken,
  ) {
    const client = await this.clientFor(document);
    // VS Code shows nobody's hints until all have answered, so clangd's must not wait for a compile.
    if (!client || !this.sent.get(document)?.forms) return undefined;
    const to = client.code2ProtocolConverter;
    const params = { textDocument: to.asTextDocumentIdentifier(document), range: to.asRange(range) };
    const hints = await client.sendRequest(lsp.InlayHintRequest.type, params, token);
    return client.protocol2CodeConverter.asInlayHints(hints, token);
  }

  async provideCodeActions(
    document: vscode.TextDocument,
    range: vscode.Range,
    context: vscode.CodeActionContext,
    token: vscode.CancellationToken,
  ) {
    const client = await this.clientFor(document);
    if (!client) return undefined;
    const to = client.code2ProtocolConverter;
    const params = {
      textDocument: to.asTextDocumentIdentifier(document),
      range: to.asRange(range),
      context: await to.asCodeActionContext(context, token),
    };
    const actions = await client.sendRequest(lsp.CodeActionRequest.type, params, token);
    return client.protocol2CodeConverter.asCodeActionResult(actions ?? [], token);
  }
}

// Wires the parts together. Our commands are `mir.*`, since the client library registers the server's `mirls.*`.

import * as vscode from "vscode";
import { Compiled } from "./compiled";
import { Cursor } from "./cursor";
import { report, withoutLinks } from "./errors";
import { GraphPanel } from "./graph";
import { ask, cancellable } from "./input";
import { Installation } from "./installation";
import { forgetLanguage, isIR, settleLanguage } from "./languages";
import { compile, makeTest, verify } from "./llc";
import type { Place, Preview, Target, Tidy } from "./protocol";
import { isServed, Server } from "./server";
import { tidy, toggleDetails } from "./settings";
import { isSource, Sources } from "./sources";
import { TargetStatus } from "./status";
import { Steps } from "./steps";
import { type Row, TimelineView } from "./timeline";
import { LiveView, pageOf, SCHEME, type Source, Texts, viewTabs } from "./views";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { subscriptions, workspaceState } = context;
  const server: Server = (running = new Server(new Installation(context), {
    "mirls.openPreview": async (place) => {
      await cursor.moveTo(place);
      await vscode.commands.executeCommand("mir.preview");
    },
    "mirls.openTest": (place) => makeTest(server, place),
  }));
  const texts = new Texts();
  const cursor: Cursor<Target> = new Cursor(
    server,
    {
      accepts: isServed,
      locate: (place) => server.run("target", place),
      advice: "open a MIR or LLVM IR file first",
    },
    subscriptions,
  );
  const diff = new LiveView("Preview", ["before.mir", "after.mir"], texts, cursor, subscriptions);
  const assembly = new LiveView("Assembly", ["assembly.s"], texts, cursor, subscriptions);
  const steps = new Steps(server, cursor, diff, subscriptions);
  const status = new TargetStatus(server, cursor, workspaceState, subscriptions);
  const graph = new GraphPanel(
    server,
    cursor,
    vscode.Uri.joinPath(context.extensionUri, "dist"),
    subscriptions,
  );
  const compiled = new Compiled(server, context.storageUri ?? context.globalStorageUri, subscriptions);

  const sources = new Sources(server, workspaceState, subscriptions);
  const sourceCursor = new Cursor(
    server,
    {
      accepts: (document) => sources.isOn(document),
      locate: (place) => server.run("focus", place),
      advice: "open a C, C++ or Rust file first",
    },
    subscriptions,
  );
  const sourceAssembly = new LiveView("Assembly", ["assembly.s"], texts, sourceCursor, subscriptions);
  const timeline = new TimelineView(server, texts, compiled, subscriptions);

  const show = (view: LiveView, source: Source) =>
    cancellable("Running passes", (token) => view.open(source, token));
  const preview = (request: (place: Place & Tidy, token: vscode.CancellationToken) => Promise<Preview>) =>
    show(diff, async (place, token) => pageOf(await request({ ...place, ...tidy() }, token)));
  const active = () => vscode.window.activeTextEditor?.document;
  /** Whether a command is about a source file. To ask about one is to turn it on. A hover's link gives a place. */
  const isAboutSource = async (place?: Place) => {
    if (place?.line !== undefined) await sourceCursor.moveTo(place);
    const document = active();
    if (!document || !isSource(document)) return false;
    if (!sources.isOn(document)) await sources.turnFile(document, true);
    sourceCursor.forget();
    return true;
  };
  const trace = async (cargo: boolean) => {
    if (await isAboutSource()) await server.run("trace", { uri: sourceCursor.place.uri, cargo });
  };

  const commands: Record<string, (argument: never) => Promise<void> | void> = {
    preview: () => preview((place, token) => server.run("preview", place, token)),
    previewFinal: () => preview((place, token) => server.run("preview", { ...place, final: true }, token)),
    previewPasses: async () => {
      const typed = isIR(cursor.editor?.document)
        ? ask("A pipeline of your opt, as for -passes", "simplifycfg")
        : ask('Passes of mirls, as "mirls passes" lists them', "if-converter");
      const passes = (await typed)?.split(/[\s,]+/);
      if (passes) await preview((place, token) => server.run("preview", { ...place, passes }, token));
    },
    llcPreview: async () => {
      const pass = await ask("A pass of your llc, as for -run-pass", "if-converter");
      if (pass) await preview((place, token) => server.run("llcPreview", { ...place, pass }, token));
    },
    dumpDiff: () => preview((place, token) => server.run("dumpDiff", place, token)),
    details: async () => {
      toggleDetails();
      await Promise.all([diff.refresh(), timeline.redoDiff()]);
    },
    assembly: async (from?: Place) =>
      show((await isAboutSource(from)) ? sourceAssembly : assembly, async (place, token) => {
        const { title, text, origins } = await server.run("assembly", place, token);
        return { title, texts: [text], origins };
      }),
    steps: () => cancellable("Running passes", (token) => steps.open(token)),
    nextStep: () => steps.move(1),
    previousStep: () => steps.move(-1),
    graph: () => graph.open(),
    nextKept: () => graph.nextKept(),
    pickCpu: () => status.pickCpu(),
    verify: () => verify(server, cursor, texts),
    compile: () => compile(server, compiled, sources),
    restart: () => server.restart(),

    enableFile: async () => {
      await sources.turnFile(active(), true);
      sourceCursor.forget();
    },
    disableFile: () => sources.turnFile(active(), false),
    enableWorkspace: async () => {
      await sources.turnWorkspace(true);
      sourceCursor.forget();
    },
    disableWorkspace: () => sources.turnWorkspace(false),
    trace: () => trace(false),
    traceWithCargo: () => trace(true),
    timeline: async (from?: Place) =>
      timeline.open(((await isAboutSource(from)) ? sourceCursor : cursor).editor),
    costliest: async () => {
      const editor = vscode.window.activeTextEditor;
      await sources.turnFile(editor?.document, true);
      if (!editor) return;
      const uri = editor.document.uri.toString();
      const { line, character, message } = await cancellable("Ranking branches", (token) =>
        server.run("costliest", { uri }, token),
      );
      editor.selection = new vscode.Selection(line, character, line, character);
      editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
      void vscode.window.showInformationMessage(withoutLinks(message));
    },
    passDiff: (row: Row) => timeline.showDiff(row),
    passMir: (row: Row) => timeline.showMir(row),
  };

  subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`mir.${name}`, (argument: never) =>
        Promise.resolve(argument).then(run).catch(report),
      ),
    ),
    ...[cursor, sourceCursor].flatMap((followed) =>
      [followed.onDidChange, followed.onDidMove].map((on) => on(() => timeline.follow(followed.editor))),
    ),
    server.onDidTrace(() => sourceCursor.forget()),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, texts),
    vscode.workspace.onDidChangeConfiguration((event) => server.settingsChanged(event).catch(report)),
    vscode.workspace.onDidGrantWorkspaceTrust(() =>
      server.settingsChanged().then(() => sources.sync(), report),
    ),
    vscode.extensions.onDidChange(() => server.settingsChanged().catch(report)),
    vscode.workspace.onDidOpenTextDocument(settleLanguage),
    vscode.workspace.onDidCloseTextDocument(forgetLanguage),
  );
  vscode.workspace.textDocuments.forEach((document) => void settleLanguage(document));
  // Views that VS Code restores after a reload have nothing behind them.
  void vscode.window.tabGroups.close(viewTabs().map(({ tab }) => tab));
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

// Wires the parts together. Our commands are `mir.*`, since the client library registers the server's `mirls.*`.

import * as vscode from "vscode";
import { Cursor } from "./cursor";
import { claimDump, releaseDump } from "./dumps";
import { report } from "./errors";
import { GraphPanel } from "./graph";
import { ask, cancellable } from "./input";
import { compile, verify } from "./llc";
import type { Place, Preview } from "./protocol";
import { Server } from "./server";
import { TargetStatus } from "./status";
import { Steps } from "./steps";
import { LiveView, SCHEME, type Source, Texts, viewTabs } from "./views";

let running: Server | undefined;

export function activate({ subscriptions, extensionUri }: vscode.ExtensionContext): void {
  const server = (running = new Server(async (place) => {
    await cursor.moveTo(place);
    await vscode.commands.executeCommand("mir.preview");
  }));
  const texts = new Texts();
  const cursor: Cursor = new Cursor(server, subscriptions);
  const diff = new LiveView("MIR Preview", ["before.mir", "after.mir"], texts, cursor, subscriptions);
  const assembly = new LiveView("MIR Assembly", ["assembly.s"], texts, cursor, subscriptions);
  const steps = new Steps(server, cursor, diff, subscriptions);
  const status = new TargetStatus(server, cursor, subscriptions);
  const graph = new GraphPanel(server, cursor, vscode.Uri.joinPath(extensionUri, "dist"), subscriptions);

  const show = (view: LiveView, source: Source) =>
    cancellable("Running passes", (token) => view.open(source, token));
  const preview = (request: (place: Place, token: vscode.CancellationToken) => Promise<Preview>) =>
    show(diff, async (place, token) => {
      const { title, before, after } = await request(place, token);
      return { title: before === after ? `${title}: no change` : title, texts: [before, after] };
    });

  const commands: Record<string, () => Promise<void> | void> = {
    preview: () => preview((place, token) => server.run("preview", place, token)),
    previewFinal: () => preview((place, token) => server.run("preview", { ...place, final: true }, token)),
    previewPasses: async () => {
      const passes = (await ask('Passes of mirls, as "mirls passes" lists them', "if-converter"))?.split(
        /[\s,]+/,
      );
      if (passes) await preview((place, token) => server.run("preview", { ...place, passes }, token));
    },
    llcPreview: async () => {
      const pass = await ask("A pass of your llc, as for -run-pass", "if-converter");
      if (pass) await preview((place, token) => server.run("llcPreview", { ...place, pass }, token));
    },
    dumpDiff: () => preview((place, token) => server.run("dumpDiff", place, token)),
    assembly: () =>
      show(assembly, async (place, token) => {
        const found = await server.run("assembly", place, token);
        return { title: `${found.function}, by llc`, texts: [found.text] };
      }),
    steps: () => cancellable("Running passes", (token) => steps.open(token)),
    nextStep: () => steps.move(1),
    previousStep: () => steps.move(-1),
    graph: () => graph.open(),
    pickCpu: () => status.pickCpu(),
    verify: () => verify(server, cursor, texts),
    compile: () => compile(server),
    restart: () => server.restart(),
  };

  subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`mir.${name}`, () => Promise.resolve().then(run).catch(report)),
    ),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, texts),
    vscode.workspace.onDidChangeConfiguration((event) => server.settingsChanged(event).catch(report)),
    vscode.workspace.onDidOpenTextDocument(claimDump),
    vscode.workspace.onDidCloseTextDocument(releaseDump),
  );
  vscode.workspace.textDocuments.forEach(claimDump);
  // Views that VS Code restores after a reload have nothing behind them.
  void vscode.window.tabGroups.close(viewTabs().map(({ tab }) => tab));
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

// The server's process, started when first needed.

import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  State,
} from "vscode-languageclient/node";
import which from "which";
import { report, withoutLinks } from "./errors";
import type { Commands, Place } from "./protocol";
import { program, serverSettings, workingDirectory } from "./settings";

const SCHEMES = ["file", "untitled"];

export function isServed(document: vscode.TextDocument): boolean {
  return document.languageId === "mir" && SCHEMES.includes(document.uri.scheme);
}

export class Server {
  private client: Promise<LanguageClient | undefined> | undefined;
  private readonly output = vscode.window.createOutputChannel("mirls", { log: true });
  private readonly started = new vscode.EventEmitter<void>();
  private readonly reconfigured = new vscode.EventEmitter<void>();
  /** A new process, also after a crash, which has forgotten the options of each file. */
  readonly onDidStart = this.started.event;
  /** The same text may now give other results. */
  readonly onDidReconfigure = this.reconfigured.event;

  constructor(private readonly openPreview: (place: Place) => Promise<void>) {}

  start(): Promise<LanguageClient | undefined> {
    return (this.client ??= this.launch());
  }

  async stop(): Promise<void> {
    const starting = this.client;
    this.client = undefined;
    const client = await starting;
    if (client?.isRunning()) await client.dispose();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  async settingsChanged(event: vscode.ConfigurationChangeEvent): Promise<void> {
    if (!this.client || !event.affectsConfiguration("mirls")) return;
    if (event.affectsConfiguration("mirls.serverPath")) return this.restart();
    const client = await this.client;
    await client?.sendNotification(DidChangeConfigurationNotification.type, { settings: serverSettings() });
    this.reconfigured.fire();
  }

  async run<Name extends keyof Commands>(
    name: Name,
    argument: Commands[Name][0],
    token?: vscode.CancellationToken,
  ): Promise<Commands[Name][1]> {
    const client = await this.start();
    if (!client) throw new Error('the server is not running: "MIR: Restart Server" says why');
    const request = { command: `mirls.${name}`, arguments: [argument] };
    try {
      return (await client.sendRequest(ExecuteCommandRequest.type, request, token)) as Commands[Name][1];
    } catch (error) {
      throw token?.isCancellationRequested ? new vscode.CancellationError() : error;
    }
  }

  async setOptions(uri: string, options: string[]): Promise<void> {
    await this.run("setOptions", { uri, options });
    this.reconfigured.fire();
  }

  private async launch(): Promise<LanguageClient | undefined> {
    const name = program("serverPath") || "mirls";
    const command = await which(name, { nothrow: true });
    if (!command) {
      this.explainMissing(name).catch(report);
      return undefined;
    }
    const client = new LanguageClient(
      "mirls",
      { command, args: ["serve"], options: { cwd: workingDirectory() } },
      {
        documentSelector: SCHEMES.map((scheme) => ({ scheme, language: "mir" })),
        initializationOptions: serverSettings,
        outputChannel: this.output,
        middleware: {
          executeCommand: (command, args, next): unknown =>
            command === "mirls.openPreview" ? this.openPreview(args[0] as Place) : next(command, args),
        },
      },
    );
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) this.started.fire();
    });
    // The client reports its own failure to start.
    return client.start().then(
      () => client,
      () => undefined,
    );
  }

  private async explainMissing(name: string): Promise<void> {
    const choice = await vscode.window.showErrorMessage(
      withoutLinks(
        `The server "${name}" was not found. To install it, run "pipx install ." in a checkout of mirls. ` +
          "If it is installed, set mirls.serverPath.",
      ),
      "Open Settings",
      "Retry",
    );
    if (choice === "Retry") await this.restart();
    else if (choice)
      await vscode.commands.executeCommand("workbench.action.openSettings", "mirls.serverPath");
  }
}

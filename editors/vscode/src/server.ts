// The server's process, started when first needed.

import { type ChildProcess, spawn } from "node:child_process";
import * as vscode from "vscode";
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  ExecuteCommandRequest,
  LanguageClient,
  State,
} from "vscode-languageclient/node";
import which from "which";
import { report, withoutLinks } from "./errors";
import { isRustMir } from "./languages";
import type { Commands, Place, Traced } from "./protocol";
import { openSetting, program, serverSettings, workingDirectory } from "./settings";

const SCHEMES = ["file", "untitled"];
/** A server that dies sooner would only die again. */
const SHORTEST_LIFE_MS = 10_000;

export function isServed(document: vscode.TextDocument): boolean {
  return document.languageId === "mir" && SCHEMES.includes(document.uri.scheme) && !isRustMir(document);
}

/** The library's pop-ups about a lost connection do not say why it was lost. Ours does. */
class Client extends LanguageClient {
  override error(message: string, data?: unknown, show?: boolean | "force"): void {
    super.error(message, data, this.isRunning() && show);
  }
}

export class Server {
  private client: Promise<LanguageClient | undefined> | undefined;
  private readonly output = vscode.window.createOutputChannel("mirls", { log: true });
  private readonly trouble = vscode.window.createStatusBarItem("mir.server", vscode.StatusBarAlignment.Right);
  private readonly started = new vscode.EventEmitter<void>();
  private readonly reconfigured = new vscode.EventEmitter<void>();
  private readonly stopped = new vscode.EventEmitter<void>();
  private readonly opened = new vscode.EventEmitter<vscode.TextDocument>();
  private readonly traced = new vscode.EventEmitter<Traced>();
  /** A new process, also after a crash, which has forgotten source files and the options of each file. */
  readonly onDidStart = this.started.event;
  /** The same text may now give other results. */
  readonly onDidReconfigure = this.reconfigured.event;
  readonly onDidStop = this.stopped.event;
  /** It has been sent a MIR document. */
  readonly onDidOpen = this.opened.event;
  readonly onDidTrace = this.traced.event;

  /** `own` has the server's commands for which we have a better view than a temporary file. */
  constructor(private readonly own: Record<string, (place: Place) => Promise<void>>) {
    this.trouble.name = "MIR Server";
    this.trouble.text = "$(error) mirls is not running";
    this.trouble.command = "mir.restart";
    this.trouble.backgroundColor = new vscode.ThemeColor("statusBarItem.errorBackground");
  }

  start(): Promise<LanguageClient | undefined> {
    return (this.client ??= this.launch());
  }

  async stop(): Promise<void> {
    const starting = this.client;
    this.client = undefined;
    this.stopped.fire();
    const client = await starting;
    if (client?.isRunning()) await client.dispose();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  async settingsChanged(event?: vscode.ConfigurationChangeEvent): Promise<void> {
    if (!this.client || event?.affectsConfiguration("mirls") === false) return;
    if (event?.affectsConfiguration("mirls.serverPath")) return this.restart();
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
    if (!client?.isRunning()) throw new Error('the server is not running: "MIR: Restart Server" says why');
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
    this.trouble.hide();
    const name = program("serverPath") || "mirls";
    const command = await which(name, { nothrow: true });
    if (!command) {
      this.explain(
        `The server "${name}" was not found. To install it, run "pipx install ." in a checkout of mirls. ` +
          "If it is installed, set mirls.serverPath.",
      );
      return undefined;
    }
    const child = spawn(command, ["serve"], { cwd: workingDirectory(), windowsHide: true });
    const client = new Client("mirls", () => Promise.resolve(child), {
      documentSelector: SCHEMES.map((scheme) => ({ scheme, language: "mir" })),
      initializationOptions: serverSettings,
      outputChannel: this.output,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => ({ action: CloseAction.DoNotRestart, handled: true }),
      },
      middleware: {
        didOpen: async (document, next) => {
          await next(document);
          this.opened.fire(document);
        },
        executeCommand: (command, args, next): unknown =>
          this.own[command]?.(args[0] as Place).catch(report) ?? next(command, args),
      },
    });
    client.onNotification("$/mirls/traced", (traced: Traced) => this.traced.fire(traced));
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) this.started.fire();
    });
    const started = client.start().then(
      () => client,
      () => undefined,
    );
    return Promise.race([started, this.watch(child, command, () => client.initializeResult !== undefined)]);
  }

  /** Resolves when the process has ended. */
  private async watch(child: ChildProcess, command: string, hasRun: () => boolean): Promise<undefined> {
    const [launched, born] = [this.client, Date.now()];
    let said = "";
    child.stderr?.on("data", (data: Buffer) => (said = (said + data.toString()).slice(-2000)));
    const end = await new Promise<string>((resolve) => {
      child.on("error", ({ message }) => resolve(`could not be run (${message})`));
      child.on("close", (status, signal) =>
        resolve(signal ? `got ${signal}` : `exited with status ${status}`),
      );
    });
    if (this.client !== launched) return;
    const lastWords = said.trim().split("\n").at(-1);
    if (Date.now() - born > SHORTEST_LIFE_MS && hasRun()) this.restart().catch(report);
    else
      this.explain(
        `The server "${command}" ${end}${lastWords ? `: ${lastWords}` : ""}. Check mirls.serverPath.`,
      );
  }

  private explain(message: string): void {
    this.trouble.tooltip = message;
    this.trouble.show();
    const ask = async () => {
      const choice = await vscode.window.showErrorMessage(withoutLinks(message), "Open Settings", "Retry");
      if (choice) await (choice === "Retry" ? this.restart() : openSetting("mirls.serverPath"));
    };
    ask().catch(report);
  }
}

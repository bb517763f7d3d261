// The server's process, started when first needed.

import { type ChildProcess, spawn } from "node:child_process";
import * as vscode from "vscode";
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  ExecuteCommandRequest,
  type InitializeParams,
  LanguageClient,
  State,
} from "vscode-languageclient/node";
import which from "which";
import { messageOf, report, withoutLinks } from "./errors";
import type { Installation } from "./installation";
import { IR_LANGUAGES, isIR, isRustMir } from "./languages";
import type { Commands, Place, Traced } from "./protocol";
import { openSetting, program, serverSettings, workingDirectory } from "./settings";

const SCHEMES = ["file", "untitled"];
/** A server that dies sooner would only die again. */
const SHORTEST_LIFE_MS = 10_000;
const FROM_A_CLONE = 'To install it, run "pipx install ." in a clone of mirls.';

/** A notification's buttons, by their labels. */
type Choices = Record<string, () => Promise<void> | void>;

export function isServed(document: vscode.TextDocument): boolean {
  const isOurs = isIR(document) || (document.languageId === "mir" && !isRustMir(document));
  return isOurs && SCHEMES.includes(document.uri.scheme);
}

class Client extends LanguageClient {
  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { mirlsTracesOnRequest: true };
  }

  /** The library's pop-ups about a lost connection do not say why it was lost. Ours does. */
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
  constructor(
    private readonly installation: Installation,
    private readonly own: Record<string, (place: Place) => Promise<void>>,
  ) {
    this.trouble.name = "mirls Server";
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
    if (!client?.isRunning()) throw new Error('the server is not running: "mirls: Restart Server" says why');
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

  /** The user's own server comes before the one that we installed. Says why if there is none. */
  private async find(): Promise<string | undefined> {
    const named = program("serverPath");
    const theirs = await which(named || "mirls", { nothrow: true });
    if (theirs) return theirs;
    const ours = named ? undefined : this.installation.current();
    if (named) {
      this.explain(`The server "${named}" was not found. Correct mirls.serverPath, or clear it.`);
    } else if (!this.installation.isPossible) {
      if (!ours)
        this.explain(`The server was not found. ${FROM_A_CLONE} If you have it, set mirls.serverPath.`);
    } else if (!ours) {
      this.explain(
        "The mirls server was not found. This extension can install it in a folder of its own, " +
          "with Python 3.11 or later. pip then downloads the libraries that it needs.",
        { Install: () => this.obtain() },
      );
    } else if (ours.isOutdated) {
      const message = "This extension carries another version of the mirls server than it installed.";
      offer(vscode.window.showWarningMessage, message, { Update: () => this.obtain() });
    }
    return ours?.command;
  }

  /** Another window may have taken up the same offer. */
  private obtain(): Promise<void> {
    return this.installation.current()?.isOutdated === false ? this.restart() : this.install();
  }

  private async install(): Promise<void> {
    try {
      await this.installation.install(this.output, () => this.restart());
    } catch (error) {
      if (error instanceof vscode.CancellationError) return;
      offer(vscode.window.showErrorMessage, `The mirls server was not installed: ${messageOf(error)}`, {
        "Try Again": () => this.install(),
        "Show Log": () => this.output.show(),
      });
    }
  }

  private async launch(): Promise<LanguageClient | undefined> {
    this.trouble.hide();
    const command = await this.find();
    if (!command) return undefined;
    const child = spawn(command, ["serve"], { cwd: workingDirectory(), windowsHide: true });
    const client = new Client("mirls", () => Promise.resolve(child), {
      documentSelector: SCHEMES.flatMap((scheme) =>
        ["mir", ...IR_LANGUAGES].map((language) => ({ scheme, language })),
      ),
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
    const message = `The server "${command}" ${end}${lastWords ? `: ${lastWords}` : ""}.`;
    if (Date.now() - born > SHORTEST_LIFE_MS && hasRun()) this.restart().catch(report);
    // A virtual environment breaks when its Python is removed.
    else if (this.installation.isPossible && command === this.installation.current()?.command)
      this.explain(message, { Reinstall: () => this.install() });
    else this.explain(`${message} Check mirls.serverPath.`);
  }

  private explain(message: string, remedy: Choices = {}): void {
    this.trouble.tooltip = message;
    this.trouble.show();
    offer(vscode.window.showErrorMessage, message, {
      ...remedy,
      "Open Settings": () => openSetting("mirls.serverPath"),
      Retry: () => this.restart(),
    });
  }
}

function offer(
  show: (message: string, ...labels: string[]) => Thenable<string | undefined>,
  message: string,
  choices: Choices,
): void {
  Promise.resolve(show(withoutLinks(message), ...Object.keys(choices)))
    .then((label) => choices[label ?? ""]?.())
    .catch(report);
}

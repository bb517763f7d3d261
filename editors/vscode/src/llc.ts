// One-off runs of the user's own llc and clang.

import * as path from "node:path";
import * as vscode from "vscode";
import type { Compiled } from "./compiled";
import type { Cursor } from "./cursor";
import { withoutLinks } from "./errors";
import { cancellable, joinWords, splitWords } from "./input";
import type { Place } from "./protocol";
import type { Server } from "./server";
import { settings } from "./settings";
import type { Sources } from "./sources";
import { beside, type Texts, viewTabs } from "./views";

const DIFF = "llc.diff";
let watching: vscode.Disposable | undefined;

export async function verify(server: Server, cursor: Cursor, texts: Texts): Promise<void> {
  const { place } = cursor;
  const found = await cancellable("Asking llc", (token) => server.run("verify", place, token));
  const message = withoutLinks(`${found.function}: ${found.message}`);
  if (found.status === "confirmed") void vscode.window.showInformationMessage(message);
  else void vscode.window.showWarningMessage(message);
  watching?.dispose();
  if (!found.diff) {
    await vscode.window.tabGroups.close(
      viewTabs().flatMap(({ tab, uri }) => (uri.path === `/${DIFF}` ? tab : [])),
    );
    return;
  }
  const lapse = () =>
    texts.set(DIFF, `# Out of date: ${found.function} was checked before a change\n${found.diff}`);
  watching = vscode.Disposable.from(
    server.onDidReconfigure(lapse),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => uri.toString() === place.uri && lapse()),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length && document.uri.toString() === place.uri) lapse();
    }),
  );
  const options = { viewColumn: beside(cursor.editor), preserveFocus: true };
  await vscode.window.showTextDocument(texts.set(DIFF, found.diff), options);
}

export async function makeTest(server: Server, place: Place): Promise<void> {
  const { text, warning } = await cancellable("Making a test", (token) =>
    server.run("makeTest", place, token),
  );
  const document = await vscode.workspace.openTextDocument({ language: "mir", content: text });
  await vscode.window.showTextDocument(document, vscode.ViewColumn.Beside);
  if (warning) void vscode.window.showWarningMessage(withoutLinks(warning));
}

const lastFlags = new Map<string, string>();

/** A file that is traced has its project's flags. For another, the user gives them. */
export async function compile(server: Server, compiled: Compiled, sources: Sources): Promise<void> {
  if (!vscode.workspace.isTrusted) throw new Error("compiling needs a trusted workspace");
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") throw new Error("open a saved .c, .cpp or .ll file first");
  const source = editor.document;
  const [file, name] = [source.uri.fsPath, path.basename(source.uri.fsPath)];
  const typed = sources.isOn(source)
    ? null
    : await vscode.window.showInputBox({
        title: `Compile ${name} to MIR`,
        prompt: "clang's flags, such as --target=thumbv7em-none-eabi -mcpu=cortex-m4 -O2",
        value: lastFlags.get(file) ?? joinWords(settings().get<string[]>("compileFlags", [])),
      });
  if (typed === undefined || (source.isDirty && !(await source.save()))) return;
  if (typed !== null) lastFlags.set(file, typed);
  try {
    const { text } = await cancellable(`Compiling ${name}`, (token) =>
      server.run("compile", { path: file, flags: typed === null ? undefined : splitWords(typed) }, token),
    );
    await compiled.show(editor, name, text);
  } catch (error) {
    if (!(error instanceof vscode.CancellationError)) compiled.lapse(source.uri, "did not compile");
    throw error;
  }
}

// One-off runs of the user's own llc and clang.

import * as path from "node:path";
import * as vscode from "vscode";
import type { Cursor } from "./cursor";
import { withoutLinks } from "./errors";
import { cancellable, joinWords, splitWords } from "./input";
import type { Server } from "./server";
import { settings } from "./settings";
import { beside, type Texts } from "./views";

export async function verify(server: Server, cursor: Cursor, texts: Texts): Promise<void> {
  const found = await cancellable("Asking llc", (token) => server.run("verify", cursor.place, token));
  const message = withoutLinks(`${found.function}: ${found.message}`);
  if (found.status === "confirmed") void vscode.window.showInformationMessage(message);
  else void vscode.window.showWarningMessage(message);
  if (found.diff) {
    const options = { viewColumn: beside(cursor), preserveFocus: true };
    await vscode.window.showTextDocument(texts.set("llc.diff", found.diff), options);
  }
}

const lastFlags = new Map<string, string>();

export async function compile(server: Server): Promise<void> {
  if (!vscode.workspace.isTrusted) throw new Error("compiling needs a trusted workspace");
  const source = vscode.window.activeTextEditor?.document;
  if (source?.uri.scheme !== "file") throw new Error("open a saved .c, .cpp or .ll file first");
  const file = source.uri.fsPath;
  const typed = await vscode.window.showInputBox({
    title: `Compile ${path.basename(file)} to MIR`,
    prompt: "clang's flags, such as --target=thumbv7em-none-eabi -mcpu=cortex-m4 -O2",
    value: lastFlags.get(file) ?? joinWords(settings().get<string[]>("compileFlags", [])),
  });
  if (typed === undefined || (source.isDirty && !(await source.save()))) return;
  lastFlags.set(file, typed);
  const { text } = await cancellable(`Compiling ${path.basename(file)}`, (token) =>
    server.run("compile", { path: file, flags: splitWords(typed) }, token),
  );
  const document = await vscode.workspace.openTextDocument({ language: "mir", content: text });
  await vscode.window.showTextDocument(document, vscode.ViewColumn.Beside);
}

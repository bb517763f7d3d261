// llc's dumps are often saved as .txt or .log, and VS Code lets an extension outrank `firstLine`.

import * as vscode from "vscode";

const FIRST_LINE = /^(# )?\*\*\* IR Dump (After|Before) |^# Machine code for function /;
const claimed = new Set<string>();

/** Once for each file, so that the user can choose another language. */
export function claimDump(document: vscode.TextDocument): void {
  const uri = document.uri.toString();
  const unclaimed = ["plaintext", "log"].includes(document.languageId) && !claimed.has(uri);
  if (unclaimed && FIRST_LINE.test(document.lineAt(0).text)) {
    claimed.add(uri);
    void vscode.languages.setTextDocumentLanguage(document, "mir");
  }
}

/** A change of language closes the document too, but it opens again at once. */
export function releaseDump({ uri }: vscode.TextDocument): void {
  setTimeout(() => {
    const open = vscode.workspace.textDocuments.some((other) => other.uri.toString() === uri.toString());
    if (!open) claimed.delete(uri.toString());
  });
}

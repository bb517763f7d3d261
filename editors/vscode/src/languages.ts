// Which documents are LLVM's MIR goes by their text: dumps have any name, and rustc writes `.mir` too.

import * as vscode from "vscode";

const DUMP = /^([#;] )?\*\*\* IR Dump (After|Before|At Start) |^# Machine code for function /;
const LATER_DUMP = /\n([#;] )?\*\*\* IR Dump /;
/** The second is what some other extensions call it. */
export const IR_LANGUAGES = ["llvm", "llvm-ir"];
const RUST = /^(\/\/|fn |const |static )/;
/** Once for each file, so that the user can choose another language. */
const settled = new Set<string>();

async function languageFor(document: vscode.TextDocument): Promise<string | undefined> {
  const start = document.getText(new vscode.Range(0, 0, 5, 0)).trimStart();
  // The user's own extension for assembly comes first, and their `.s` files are left alone.
  const isOurAssembly = document.uri.scheme === "mirls-preview" && document.uri.path.endsWith(".s");
  if (isOurAssembly) return document.languageId === "plaintext" ? "mirls-assembly" : undefined;
  if (["plaintext", "log"].includes(document.languageId)) return DUMP.test(start) ? "mir" : undefined;
  // A module with one banner on top is still a module.
  if (isIR(document)) return DUMP.test(start) && LATER_DUMP.test(document.getText()) ? "mir" : undefined;
  if (document.languageId !== "mir" || !RUST.test(start)) return undefined;
  return (await vscode.languages.getLanguages()).includes("rust") ? "rust" : "plaintext";
}

export function isIR(document: vscode.TextDocument | undefined): boolean {
  return IR_LANGUAGES.includes(document?.languageId ?? "");
}

interface Manifest {
  name?: string;
  main?: string;
  activationEvents?: string[];
  contributes?: { languages?: { id?: string }[] };
}

/** Whether another extension runs code for LLVM IR. One that only colours it has none. */
export function hasOtherIRServer(): boolean {
  return vscode.extensions.all.some((extension) => {
    const { name, main, activationEvents = [], contributes } = extension.packageJSON as Manifest;
    const claims = (id: string) =>
      activationEvents.includes(`onLanguage:${id}`) || contributes?.languages?.some((l) => l.id === id);
    return name !== "mirls" && main !== undefined && IR_LANGUAGES.some(claims);
  });
}

export function isRustMir(document: vscode.TextDocument): boolean {
  return RUST.test(document.lineAt(0).text);
}

export async function settleLanguage(document: vscode.TextDocument): Promise<void> {
  const uri = document.uri.toString();
  const language = await languageFor(document);
  if (language && !settled.has(uri)) {
    settled.add(uri);
    await vscode.languages.setTextDocumentLanguage(document, language);
  }
}

/** A change of language closes the document too, but it opens again at once. */
export function forgetLanguage({ uri }: vscode.TextDocument): void {
  setTimeout(() => {
    const open = vscode.workspace.textDocuments.some((other) => other.uri.toString() === uri.toString());
    if (!open) settled.delete(uri.toString());
  });
}

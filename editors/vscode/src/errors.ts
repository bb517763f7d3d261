import * as vscode from "vscode";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Notifications turn `[text](command:...)` into a link, and the server's messages quote the file. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function report(error: unknown): void {
  if (!(error instanceof vscode.CancellationError)) {
    void vscode.window.showErrorMessage(withoutLinks(`mirls: ${messageOf(error)}`));
  }
}

// Asking the user, and letting them cancel.

import * as vscode from "vscode";

export async function cancellable<T>(
  title: string,
  work: (token: vscode.CancellationToken) => Promise<T>,
): Promise<T> {
  const source = new vscode.CancellationTokenSource();
  const result = work(source.token);
  // Most requests are over before a notification could be read.
  const timer = setTimeout(() => {
    const options = { title, location: vscode.ProgressLocation.Notification, cancellable: true };
    void vscode.window.withProgress(options, (_, token) => {
      token.onCancellationRequested(() => source.cancel());
      return result.catch(() => undefined);
    });
  }, 500);
  return result.finally(() => clearTimeout(timer));
}

/** Quotes keep spaces in a word. A backslash is itself, for the sake of Windows paths. */
export function splitWords(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export function joinWords(words: string[]): string {
  const quoted = (word: string) => `'${word.replaceAll("'", `'"'"'`)}'`;
  return words.map((word) => (/[\s"']/.test(word) ? quoted(word) : word)).join(" ");
}

const lastAnswers = new Map<string, string>();

/** Undefined if the user declines. */
export async function ask(prompt: string, example: string): Promise<string | undefined> {
  const answer = (
    await vscode.window.showInputBox({ prompt, value: lastAnswers.get(prompt) ?? example })
  )?.trim();
  if (answer) lastAnswers.set(prompt, answer);
  return answer || undefined;
}

// What the user has chosen for single files. It is kept outside the project, and goes where its file goes.

import * as vscode from "vscode";

/** Whether the address is that of the file, or of one in the folder. */
function isWithin(uri: string, root: vscode.Uri): boolean {
  return uri === root.toString() || uri.startsWith(`${root.toString()}/`);
}

export class FileChoices<T> {
  private readonly moved = new vscode.EventEmitter<void>();
  /** Files were renamed or deleted. The editor may have opened them under their new names already. */
  readonly onDidMove = this.moved.event;

  constructor(
    private readonly state: vscode.Memento,
    private readonly key: string,
    subscriptions: vscode.ExtensionContext["subscriptions"],
  ) {
    subscriptions.push(
      vscode.workspace.onDidRenameFiles(({ files }) => this.move(files)),
      vscode.workspace.onDidDeleteFiles(({ files }) => this.move(files.map((oldUri) => ({ oldUri })))),
    );
  }

  private get all(): Record<string, T | undefined> {
    return this.state.get(this.key, {});
  }

  get(uri: string): T | undefined {
    return this.all[uri];
  }

  async set(uri: string, choice: T | undefined): Promise<void> {
    await this.state.update(this.key, { ...this.all, [uri]: choice });
  }

  async clear(): Promise<void> {
    await this.state.update(this.key, {});
  }

  private async move(files: readonly { oldUri: vscode.Uri; newUri?: vscode.Uri }[]): Promise<void> {
    const entries = Object.entries(this.all).flatMap(([uri, choice]) => {
      const file = files.find(({ oldUri }) => isWithin(uri, oldUri));
      // A file that is replaced takes its choice with it.
      if (!file) return files.some(({ newUri }) => newUri && isWithin(uri, newUri)) ? [] : [[uri, choice]];
      return file.newUri ? [[file.newUri.toString() + uri.slice(file.oldUri.toString().length), choice]] : [];
    });
    await this.state.update(this.key, Object.fromEntries(entries));
    this.moved.fire();
  }
}

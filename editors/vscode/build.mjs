// Bundles the extension and its webview into dist/, with the licences of what went in.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import process from "node:process";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
cpSync("../../NOTICE", "dist/NOTICE");
// `make vsix` names the folder of the server's sdist and wheel. Without them, no installation is offered.
const archives = process.env.MIRLS_ARCHIVES;
for (const name of archives ? readdirSync(archives) : []) {
  if (/^mirls-.*\.(whl|tar\.gz)$/.test(name)) cpSync(`${archives}/${name}`, `dist/server/${name}`);
}

const common = { bundle: true, minify: true, outdir: "dist", metafile: true, target: "es2022" };
const results = await Promise.all([
  build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
  build({ ...common, entryPoints: ["webview/graph.ts", "webview/graph.css"], format: "esm" }),
]);

const inputs = results.flatMap((result) => Object.keys(result.metafile.inputs));
const folders = new Set(inputs.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
const notices = [...folders].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
});
notices.push(
  "Viz.js, copyright Michael Daines, holds Graphviz (EPL, source at https://graphviz.org)\n" +
    "and Expat (MIT, source at https://libexpat.github.io) as WebAssembly.\n",
);
writeFileSync("dist/THIRD-PARTY.txt", notices.join("\n---\n\n"));

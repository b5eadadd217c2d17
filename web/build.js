// Builds dist/portal and dist/samples, which the Go binaries embed.
import { cp, mkdir, readFile, readdir, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, minify: true, format: "esm", target: "es2023", logLevel: "warning", legalComments: "eof" };
const read = async (path) => JSON.parse(await readFile(path, "utf8"));

// Content names its icons as Luigi's font does.
async function iconCodes() {
  const icons = await read("node_modules/@luigi-project/core/baseTheme/fonts/SAP-icons.json");
  return Object.fromEntries(Object.entries(icons).flatMap(([code, { names }]) => names.map((name) => [name, Number(code)])));
}

// The licence of each package that is in the bundle.
async function notices(inputs) {
  const folders = new Set(inputs.map((path) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0]).filter(Boolean));
  const texts = [...folders].sort().map(async (folder) => {
    const { name, version, license } = await read(`${folder}/package.json`);
    const file = (await readdir(folder)).find((file) => /^licen[cs]e/i.test(file));
    return `${name} ${version}, under ${license}\n\n${file ? await readFile(`${folder}/${file}`, "utf8") : ""}`;
  });
  return (await Promise.all(texts)).join("\n\n");
}

for (const folder of ["dist/portal", "dist/samples"]) {
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
}

const { metafile } = await build({
  ...common,
  entryPoints: ["src/main.tsx"],
  outdir: "dist/portal/assets",
  publicPath: "/assets",
  entryNames: "[name]-[hash]",
  splitting: true,
  metafile: true,
  loader: { ".woff2": "file" },
  define: { ICON_CODES: JSON.stringify(JSON.stringify(await iconCodes())) },
});
const [script, { cssBundle }] = Object.entries(metafile.outputs).find(([, output]) => output.entryPoint === "src/main.tsx");
const url = (path) => path.replace("dist/portal", "");
const index = await readFile("src/index.html", "utf8");
await writeFile("dist/portal/index.html", index.replace("main.js", url(script)).replace("main.css", url(cssBundle)));
await writeFile("dist/portal/licenses.txt", await notices(Object.keys(metafile.inputs)));

await cp("samples", "dist/samples", { recursive: true, filter: (path) => !path.endsWith(".ts") });
await build({ ...common, entryPoints: ["samples/certificates.ts", "samples/databases.ts"], outdir: "dist/samples" });

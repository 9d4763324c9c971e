// Parses standard input with Mermaid itself, and prints the classes and edges that it found.
// Usage: node parse_mermaid.cjs FOLDER_WITH_NODE_MODULES
const { createRequire } = require("node:module");
const { readFileSync } = require("node:fs");
const { join } = require("node:path");

const from = createRequire(join(process.argv[2], "index.js"));
globalThis.window = new (from("jsdom").JSDOM)("").window;
globalThis.document = window.document;

import(from.resolve("mermaid")).then(async ({ default: mermaid }) => {
  const text = readFileSync(0, "utf8");
  await mermaid.parse(text);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
  console.log(JSON.stringify({ classes: db.getClasses().size, edges: db.getRelations().length }));
});

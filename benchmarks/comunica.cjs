// Comunica as a SPARQL endpoint on loopback: node comunica.cjs NODE_MODULES PORT [SOURCE_URL...]
const http = require("node:http");
const path = require("node:path");

const [modules, port, ...urls] = process.argv.slice(2);
const { QueryEngine } = require(path.join(modules, "@comunica/query-sparql"));
const engine = new QueryEngine();
const sources = urls.map((value) => ({ type: "sparql", value }));

async function answer(request, response) {
  let body = "";
  for await (const chunk of request) body += chunk;
  const query = new URLSearchParams(body).get("query");
  const result = await engine.query(query, { sources });
  const type = result.resultType === "quads" ? "application/n-triples" : "application/sparql-results+json";
  let text = "";
  for await (const chunk of (await engine.resultToString(result, type)).data) text += chunk;
  response.writeHead(200, { "content-type": type }).end(text);
}

http
  .createServer((request, response) =>
    answer(request, response).catch((error) => response.writeHead(400).end(String(error))),
  )
  .listen(Number(port), "127.0.0.1", () => console.log("ready"));

// Simulates connected daemons: each opens a link, offers one name and publishes it.
//
// Usage: node daemons.mjs COUNT TOKENS_JSON READY_FILE PORT...
// TOKENS_JSON maps user names to tokens. READY_FILE is created once every name is published.
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http2";
import { Duplex } from "node:stream";
import { json } from "node:stream/consumers";

const CONCURRENT_CONNECTS = 8;
const [count, tokensFile, readyFile, ...ports] = process.argv.slice(2);
const users = Object.entries(JSON.parse(readFileSync(tokensFile, "utf8")));

function exitWithError(message) {
  console.error(message);
  process.exit(1);
}

/** Resolves once the server reports that the daemon's name is published. */
function connectDaemon(index) {
  const [user, token] = users[index % users.length];
  const address = `127.0.0.1:${ports[index % ports.length]}`;
  const offer = { label: `app${index}--${user}`, repository: { key: "git.test/team/shop", name: "shop" } };
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const { promise, resolve } = Promise.withResolvers();

  async function handleSync(request, response) {
    const verdicts = await json(request);
    if (!verdicts) return response.end(JSON.stringify([offer]));
    if (verdicts[0][1].Ok.status === "published") return resolve();
    const body = JSON.stringify({ offer, is_public: true });
    const published = await fetch(`http://${address}/api/tunnels`, { method: "POST", headers, body });
    if (!published.ok) exitWithError(`publishing ${offer.label} failed: ${await published.text()}`);
    await published.body.cancel();
  }

  const socket = new WebSocket(`ws://${address}/api/link`, { headers: { ...headers, "x-pz-instance": `${index}` } });
  socket.binaryType = "arraybuffer";
  const pipe = new Duplex({
    read() {},
    write(chunk, _encoding, callback) {
      socket.send(chunk);
      callback();
    },
  });
  socket.onmessage = ({ data }) => pipe.push(Buffer.from(data));
  socket.onclose = () => exitWithError(`the link of ${offer.label} was closed`);
  socket.onopen = () => createServer(handleSync).emit("connection", pipe);
  return promise;
}

let nextIndex = 0;
async function connectRemaining() {
  while (nextIndex < Number(count)) await connectDaemon(nextIndex++);
}
await Promise.all(Array.from({ length: CONCURRENT_CONNECTS }, connectRemaining));
writeFileSync(readyFile, "");

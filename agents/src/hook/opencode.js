// Written by `portzero agents setup`, and deleted by `portzero agents remove`.
import { spawnSync } from "node:child_process";

const portzero = {};
const instructions = "";

const TURN_END_EVENTS = ["session.execution.succeeded", "session.execution.failed", "session.execution.interrupted"];

// Records the cost of the sessions in `cwd`, and prints that of `sessionIds` to stderr.
function runCostHook(cwd, sessionIds = []) {
  spawnSync(portzero.command, ["agents", "cost-hook"], {
    input: JSON.stringify({ agent: "opencode", cwd, session_ids: sessionIds }),
    env: { ...process.env, ...portzero.env },
    stdio: ["pipe", "ignore", sessionIds.length > 0 ? "inherit" : "ignore"],
    timeout: 3000,
  });
}

// opencode 1 runs plugins in the terminal's process, so the hook runs at exit.
async function setUpVersion1({ directory }) {
  const sessionIds = new Set();
  return {
    event: async ({ event }) => {
      if (event.type === "session.idle") sessionIds.add(event.properties.sessionID);
    },
    // This also runs after commands such as `mcp list`, which have no session.
    dispose: async () => {
      if (sessionIds.size > 0) runCostHook(directory, [...sessionIds]);
    },
  };
}

// opencode 2 runs one instance for each directory in a background service, so the hook runs after each turn.
async function setUpVersion2(context) {
  // opencode 1 calls this too, with a context that has no events.
  if (!context.event) return;
  const { directory } = context.location;
  const activeSessionIds = new Set();
  const subscription = new AbortController();

  // The end of a turn has no location and reaches every instance, so earlier events select the sessions.
  async function watchTurns() {
    for await (const { type, location, data } of context.event.subscribe({ signal: subscription.signal })) {
      if (TURN_END_EVENTS.includes(type)) {
        if (activeSessionIds.delete(data.sessionID)) runCostHook(directory);
      } else if (data?.sessionID && location?.directory === directory) {
        activeSessionIds.add(data.sessionID);
      }
    }
  }
  watchTurns().catch((error) => console.error("portzero: the event subscription failed:", error));

  // The instructions may be in a CLAUDE.md, which only opencode 1 reads.
  await context.session.hook("context", ({ system }) => {
    const hasInstructions = system.some((part) => part.text?.includes("<!-- portzero:begin -->"));
    if (!hasInstructions) system.push({ type: "text", text: instructions });
  });

  return () => {
    subscription.abort();
    if (activeSessionIds.size > 0) runCostHook(directory);
  };
}

export default { id: "portzero", server: setUpVersion1, setup: setUpVersion2 };

// Asks the daemon, again and again.

import { getSessionHeaders } from "./session.js";
import { isDomain } from "./wording.js";

const REQUESTS_SHOWN = "100";
const PATIENCE_MS = 15_000;

/** The daemon answered, but not with what was asked for. */
export class Refusal extends Error {}

/** @type {(operation: string, query?: Record<string, string>) => Promise<any>} */
async function ask(operation, query) {
  const headers = await getSessionHeaders();
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(`/api/${operation}?${new URLSearchParams(query)}`, { headers, signal });
  if (!response.ok) throw new Refusal(await response.text());
  const { Ok, Err } = await response.json();
  if (Err) throw new Refusal(`${Err.message} ${Err.fix}`);
  return Ok;
}

/** @type {(choices: Choices) => Promise<Snapshot>} */
export async function snapshot({ selected, failuresOnly }) {
  // The daemon filters, or a busy neighbour would crowd the selected service out of these lists.
  const only = selected && isDomain(selected) ? { domain: selected } : undefined;
  const [map, routes, requests] = await Promise.all([
    ask("map"),
    only && ask("routes", only),
    ask("requests", { ...only, ...(failuresOnly && { status: "4xx,5xx" }), limit: REQUESTS_SHOWN }),
  ]);
  const { exercised_routes, omitted_by_list } = map.overview;
  return { ...map, requests, routes: routes ?? { routes: exercised_routes, omitted: omitted_by_list.exercised_routes ?? 0 } };
}

/** @type {() => Promise<Health[]>} */
export const health = () => ask("health");

/**
 * Repeats `task` with a rest between runs, never two at once, and not while `isWanted` says no.
 * @param {() => Promise<void>} task
 * @param {number} restMs
 * @param {() => boolean} isWanted
 * @returns {() => void} Asks for one run without the rest, wanted or not.
 */
export function repeat(task, restMs, isWanted) {
  let [timer, isRunning, isAsked] = [0, false, false];
  const rest = () => (timer = setTimeout(() => (isWanted() ? run() : rest()), restMs));
  async function run() {
    isAsked = isRunning;
    if (isRunning) return;
    clearTimeout(timer);
    isRunning = true;
    try {
      await task();
    } finally {
      isRunning = false;
      if (isAsked) run();
      else rest();
    }
  }
  rest();
  return run;
}

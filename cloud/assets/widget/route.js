// A route is a page's path, query and hash route, as in `/shop?id=3#/cart?step=2`.

/** The server stores this in place of a secret value. It matches any value, and an absent parameter. */
const REDACTED = "REDACTED";
const MAX_ROUTE_BYTES = 2000;
const TRACKING_PARAMETER = /^(utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|twclid|ttclid|igshid|mc_[ce]id|_ga|_gl)$/i;

/** @typedef {{path: string, parameters: string[]}} RoutePart `parameters` are `name=value` pairs, still encoded. */

/**
 * Returns the part before the hash, and the hash route if there is one.
 * @param {string} route
 * @returns {RoutePart[]}
 */
function parseRoute(route) {
  return route.split(/#(.*)/s, 2).map((part) => {
    const [path, query = ""] = part.split(/\?(.*)/s, 2);
    return { path, parameters: query.split("&").filter(Boolean) };
  });
}

/** @param {RoutePart[]} parts */
function formatRoute(parts) {
  return parts.map(({ path, parameters }) => (parameters.length ? `${path}?${parameters.join("&")}` : path)).join("#");
}

/** @param {string} parameter */
function redactParameter(parameter) {
  return `${parameter.split("=")[0]}=${REDACTED}`;
}

/** @param {string} parameter */
function isRedacted(parameter) {
  return parameter === redactParameter(parameter);
}

export function getCurrentRoute() {
  return location.pathname + location.search + (/^#!?\//.test(location.hash) ? location.hash : "");
}

/**
 * Shortens `route` to `MAX_ROUTE_BYTES`: redacts the longest values, then drops the query, then truncates the path.
 * @param {string} route Percent-encoded, so each character is one byte.
 */
export function limitRouteLength(route) {
  const parts = parseRoute(route);
  const parameters = parts.flatMap((part) => part.parameters);
  const getExcess = (/** @type {string} */ parameter) => parameter.length - redactParameter(parameter).length;
  // The server's redaction lengthens a short value.
  const reservedBytes = parameters.reduce((sum, parameter) => sum + Math.max(0, -getExcess(parameter)), 0);
  const isWithinLimit = () => formatRoute(parts).length + reservedBytes <= MAX_ROUTE_BYTES;
  for (const longest of parameters.sort((a, b) => getExcess(b) - getExcess(a))) {
    if (isWithinLimit() || getExcess(longest) <= 0) break;
    for (const part of parts) part.parameters = part.parameters.map((other) => (other === longest ? redactParameter(other) : other));
  }
  if (isWithinLimit()) return formatRoute(parts);
  return parts.map(({ path }) => path).join("#").slice(0, MAX_ROUTE_BYTES);
}

/**
 * @param {string[]} storedParameters
 * @param {string[]} pageParameters
 */
function matchesQuery(storedParameters, pageParameters) {
  const [stored, page] = [storedParameters, pageParameters].map((parameters) => new URLSearchParams(parameters.join("&")));
  return [...stored.keys(), ...page.keys()].every((name) => {
    if (TRACKING_PARAMETER.test(name)) return true;
    const storedValues = stored.getAll(name).sort();
    const pageValues = page.getAll(name).sort();
    if (storedValues.includes(REDACTED)) return storedValues.every((value) => value === REDACTED || pageValues.includes(value));
    return JSON.stringify(storedValues) === JSON.stringify(pageValues);
  });
}

/** @param {string} route */
export function isCurrentRoute(route) {
  const stored = parseRoute(route);
  const page = parseRoute(getCurrentRoute());
  if (stored.length !== page.length || stored.some(({ path }, index) => path !== page[index].path)) return false;
  return stored.every(({ parameters }, index) => matchesQuery(parameters, page[index].parameters));
}

/**
 * Returns the URL of `route` without its redacted parameters. The origin prefix rules out another site.
 * @param {string} route
 */
export function getRouteUrl(route) {
  const parts = parseRoute(route);
  for (const part of parts) part.parameters = part.parameters.filter((parameter) => !isRedacted(parameter));
  return new URL(location.origin + formatRoute(parts));
}

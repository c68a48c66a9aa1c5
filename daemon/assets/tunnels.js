// The table of tunnels, by checkout.

import { h } from "./dom.js";
import { HEALTH_TONES, checkoutTitle, empty, forSelected, selects, table } from "./parts.js";
import { origin, stem } from "./wording.js";

const COLUMNS = { Service: "", Address: "", Health: "number" };

/** @param {View} view */
export function tunnels(view) {
  const { overview, selected } = view;
  const services = overview.services.filter(({ domain }) => !selected || domain === selected);
  if (services.length === 0) return empty(`No tunnel${forSelected(selected)}. A running service gets one from \`PZ_TUNNEL\`.`);
  const checkouts = [...new Set(services.map(({ checkout }) => checkout))].sort();
  const groups = checkouts.map((checkout) =>
    h("tbody", { "data-key": checkout },
      h("tr", { class: "group" }, h("th", { colspan: 3, scope: "rowgroup" }, ...checkoutTitle(checkout))),
      ...services.filter((service) => service.checkout === checkout).map((service) => row(service, view))));
  return table(COLUMNS, ...groups);
}

/** @type {(service: Service, view: View) => Element} */
function row({ domain, source, state }, { overview, health, selected }) {
  const tunnel = state === "serving" && overview.tunnels.find((tunnel) => tunnel.domain === domain);
  return h("tr", { "data-key": `${domain} ${state}` },
    h("td", {},
      h("button", { class: "name", ...selects(domain, selected) }, stem(domain)),
      h("div", { class: "small muted" }, origin(source))),
    tunnel ? addresses(tunnel) : h("td", { class: "muted" }, state === "rejected" ? "See the problems above." : "An older claim has this name."),
    h("td", { class: "verdict" }, ...(tunnel ? verdict(health.get(domain)) : [h("span", { class: "badge warn" }, state)])));
}

/** @param {Tunnel} tunnel */
function addresses({ url, addr, protocol }) {
  const detail = addr === url ? protocol : addr;
  return h("td", {},
    protocol || url.includes("*") ? h("span", {}, url.replace("http://", "")) : h("a", { href: url, target: "_blank", rel: "noreferrer" }, url.replace("http://", "")),
    h("div", { class: "small muted" }, detail ?? "Another program holds its own port."));
}

/** @param {Health | undefined} check */
function verdict(check) {
  if (!check) return [h("span", { class: "badge" }, "checking")];
  const title = check.state === "unchecked" && "Set PZ_HEALTH_PATH to have it checked.";
  return [
    h("span", { class: `badge ${HEALTH_TONES[check.state]}`, title }, check.state),
    check.cause && h("div", { class: "small muted" }, check.cause),
  ];
}

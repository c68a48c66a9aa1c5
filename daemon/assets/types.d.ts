// The fields that the page reads, from proto/src/view.rs and daemon/src/dashboard/map/.

type Source =
  | { type: "process"; pid: number; cwd: string }
  | { type: "container"; id: string; name: string }
  | { type: "alias" };

interface Service {
  domain: string;
  source: Source;
  state: "serving" | "shadowed" | "rejected";
  checkout: string | null;
}

interface Tunnel {
  domain: string;
  url: string;
  addr: string | null;
  protocol?: string;
}

interface Edge {
  from: string;
  to: string;
  protocol: string;
  via: "tunnel" | "browser" | "socket";
  port?: number;
  request_count: number;
  connections: number;
}

interface Route {
  domain: string;
  method: string;
  path: string;
  count: number;
  tests: string[];
  more_tests?: number;
  statuses: Record<string, number>;
  p50_ms: number;
  p95_ms: number;
}

interface Exchange {
  id: number;
  time: string;
  domain: string;
  from: string | null;
  method: string;
  path: string;
  status: number;
  duration_ms: number;
  test: string | null;
  error?: string;
}

interface Problem {
  code: string;
  domain?: string;
  source?: Source;
  cause: string;
  fix: string;
}

interface Health {
  domain: string;
  state: "healthy" | "unhealthy" | "unchecked";
  cause: string | null;
}

interface Overview {
  services: Service[];
  tunnels: Tunnel[];
  observed_edges: Edge[];
  exercised_routes: Route[];
  problems: Problem[];
  observability_caveat: string;
  omitted_by_list: Record<string, number | undefined>;
}

type Point = [x: number, y: number];
type Area = { x: number; y: number; width: number; height: number };
type Arrow = { from: number; to: number; bends: Point[]; label: Point };
type MapNode = { name: string; checkout: string | null };

interface Panel {
  checkout: string | null;
  nodes: MapNode[];
  edges: Edge[];
  layout: { width: number; height: number; boxes: Area[]; arrows: Arrow[] };
  quiet: MapNode[];
  omitted: number;
}

/** What the daemon said at one moment. */
interface Snapshot {
  panels: Panel[];
  overview: Overview;
  routes: { routes: Route[]; omitted: number };
  requests: { requests: Exchange[]; omitted: number };
}

/** What the reader has chosen to see. */
interface Choices {
  selected: string | null;
  search: string;
  failuresOnly: boolean;
}

type View = Snapshot & Choices & { health: Map<string, Health> };
type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | false | null | undefined>;

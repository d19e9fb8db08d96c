import { must } from '../collections.js';
import { matchTrees, type PathTest } from '../scope.js';
import { guardsSchema, type DenylistSettings, type GuardSettings } from '../settings/guards.js';
import { valueAt } from '../settings/keys.js';
import { levelsOf, type PlanConfig } from '../settings/plan-config.js';
import type { Layer } from '../settings/schema.js';
import { coversTool } from '../tools.js';
import { claimsOf, type Leaf } from '../work.js';
import type { GuardLevel } from './verdicts.js';

const NUMBERS = [
  'budget.max_llm_tokens',
  'budget.max_llm_cost_usd',
  'budget.max_wall_time_seconds',
  'budget.max_file_writes',
  'tool_limits.max_tool_calls_per_subplan',
  'tool_limits.max_tool_calls_per_plan',
  'tool_limits.max_consecutive_failures',
] as const;
export type NumberGuard = (typeof NUMBERS)[number];

const LISTS = ['tools', 'commands', 'file_patterns'] as const;

/** Where a guard was set. */
export interface Origin {
  level: GuardLevel;
  /** The `paths` or `tools` of its entry. A wider level has none. */
  selectors: readonly string[];
}

export interface Cap extends Origin {
  guard: NumberGuard;
  limit: number;
  /** A cap counts what its own level covers. All the levels that cover the whole plan share one. */
  account: string;
}

export interface Denial extends Origin {
  list: (typeof LISTS)[number];
  entry: string;
}

/** The guards that bind one tool in one leaf. */
export interface Policy {
  caps: Record<NumberGuard, Cap>;
  denials: Denial[];
}

interface Source extends Origin {
  guards: Layer;
}

/** Works out the precedence: tool > subplan > plan > action > global. */
export class Policies {
  readonly #wide: Source[];
  readonly #byPath: (Source & { matches: PathTest })[];
  readonly #byTool: Source[];
  readonly #pathsOf = new WeakMap<Leaf, number[]>();
  readonly #known = new Map<string, Policy>();

  constructor(config: PlanConfig) {
    const stated = levelsOf(config).map(({ source, layer }): Source => ({
      level: source === 'action' || source === 'plan' ? source : 'global',
      selectors: [],
      guards: (layer.guards ?? {}) as Layer,
    }));
    this.#wide = [{ level: 'global', selectors: [], guards: guardsSchema.parse({}) }, ...stated];
    const { by_path, by_tool }: GuardSettings = config.settings.guards;
    this.#byPath = by_path.map((guards) => ({
      level: 'subplan',
      selectors: guards.paths,
      guards,
      matches: matchTrees(guards.paths),
    }));
    this.#byTool = by_tool.map((guards) => ({ level: 'tool', selectors: guards.tools, guards }));
  }

  for(leaf: Leaf | null, tool: string | null): Policy {
    const rules = leaf ? this.#rulesFor(leaf) : [];
    const key = `${tool} ${rules.join()}`;
    const policy =
      this.#known.get(key) ??
      policyOf([
        ...this.#wide,
        ...rules.map((index) => must(this.#byPath[index])),
        ...this.#byTool.filter(({ selectors }) =>
          selectors.some((name) => tool && coversTool(name, tool)),
        ),
      ]);
    this.#known.set(key, policy);
    return policy;
  }

  #rulesFor(leaf: Leaf): number[] {
    if (this.#byPath.length === 0) return [];
    let rules = this.#pathsOf.get(leaf);
    if (!rules) {
      const paths = [...leaf.files, ...claimsOf(leaf)];
      rules = this.#byPath.flatMap(({ matches }, index) => (paths.some(matches) ? index : []));
      this.#pathsOf.set(leaf, rules);
    }
    return rules;
  }
}

/** Numbers override, and denylists add up. `sources` go from the widest to the narrowest. */
function policyOf(sources: readonly Source[]): Policy {
  const caps = {} as Policy['caps'];
  let denials: Denial[] = [];
  for (const { guards, level, selectors } of sources) {
    const owner = selectors.length > 0 ? `${level} ${JSON.stringify(selectors)}` : 'plan';
    for (const guard of NUMBERS) {
      const limit = valueAt(guards, guard);
      if (typeof limit !== 'number') continue;
      caps[guard] = { guard, limit, level, selectors, account: `${guard} ${owner}` };
    }
    const denylist = (guards.denylist ?? {}) as Partial<DenylistSettings>;
    const added = LISTS.flatMap((list) =>
      (denylist[list] ?? []).map((entry) => ({ list, entry, level, selectors })),
    );
    denials = [...denials, ...added].filter(({ entry }) => !denylist.lift?.includes(entry));
  }
  return { caps, denials };
}

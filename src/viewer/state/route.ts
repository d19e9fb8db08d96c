import { Cell } from './cell.js';

/** What the address says: `#/PLAN/TAB/SUBPLAN`. */
export interface Route {
  plan?: string;
  tab?: string;
  subplan?: string;
}

function current(): Route {
  const [path = ''] = location.hash.split('?');
  const [plan, tab, subplan] = path.split('/').slice(1);
  return { plan: plan || undefined, tab, subplan: subplan || undefined };
}

export const route = new Cell(current());
addEventListener('hashchange', () => route.set(current()));

/** Ids hold nothing that an address would have to escape. */
export function hrefOf({ plan, tab, subplan }: Route): string {
  return `#/${[plan, tab, subplan].filter(Boolean).join('/')}`;
}

export function go(to: Route): void {
  location.hash = hrefOf(to);
}

/** The same, for a step that the Back button should not retrace. */
export function slideTo(to: Route): void {
  history.replaceState(null, '', hrefOf(to));
  route.set(to);
}

import type { VNode } from 'preact';

import { useCell } from '../state/cell.js';
import { login } from '../state/line.js';
import { hrefOf, route } from '../state/route.js';
import { switchTheme, theme } from '../state/theme.js';
import { PlanPage } from './plan-page.js';
import { Plans } from './plans.js';
import { SignIn } from './sign-in.js';

export function App(): VNode {
  const [{ token, refusal }, { plan }] = [useCell(login), useCell(route)];
  const other = useCell(theme) === 'dark' ? 'Light' : 'Dark';
  return (
    <>
      <header class="top">
        <strong>agents</strong>
        <a href={hrefOf({})}>All plans</a>
        <button onClick={switchTheme}>{other} theme</button>
      </header>
      <main key={token}>
        {!token ? (
          <SignIn refusal={refusal} />
        ) : plan ? (
          <PlanPage key={plan} id={plan} />
        ) : (
          <Plans />
        )}
      </main>
    </>
  );
}

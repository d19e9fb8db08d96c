/** Text that would be obeyed by a browser, by Markdown, by Mermaid or by a terminal. */
export const HOSTILE = [
  '<img src=x onerror=alert(1)>',
  '</tspan></details><script>alert(1)</script>',
  '@octocat #12 GH-3 www.example.invalid http://example.invalid :tada:',
  '**bold** [link](x) ![image](x) | cell | ~~gone~~ &amp;',
  'a ` b `` c ``` d\n```\n# heading',
  '"]; click n0 call alert() %%{init: {}}%% $$x$$ fa:fa-user direction TB',
  '\u001b[2J\u001b]0;title\u0007\u009b31m\r\u0008\u202Etxt.exe \uFFFF\uD800',
];

/** What nothing that is printed may hold, but for the product's own colours. */
export const CONTROLS = /[^\P{Cc}\n\t]|\u202E/u;

const STATES = { failed: 'ERRORED', halted: 'ERRORED', running: 'ACTIVE', queued: 'CREATE' };

export const leaf = (title, standing, error = null) => ({
  ...{ id: 'a1b2c3d4', kind: 'leaf', title, standing, error, children: [] },
  state: STATES[standing] ?? 'TERMINATED',
  outcome: standing === 'changed' ? 'completed' : null,
});

export const group = (title, children, kind = 'group') => ({
  ...{ id: 'e5f6a7b8', kind, title, children },
  ...{ state: 'ACTIVE', outcome: null, error: null },
});

/** Groups of 16, as a plan has them. */
export function planOf(leaves, goal = 'The goal') {
  let level = leaves;
  while (level.length > 16) {
    const below = level;
    level = Array.from({ length: Math.ceil(below.length / 16) }, (_, n) =>
      group(`part${n}/`, below.slice(16 * n, 16 * n + 16)),
    );
  }
  return group(goal, level, 'plan');
}

import { render } from 'preact';

import { App } from './views/app.js';
import { shareTokenAmongTabs, takeTokenFromAddress } from './state/line.js';
import { followTheme } from './state/theme.js';

followTheme();
await takeTokenFromAddress();
shareTokenAmongTabs();
render(<App />, document.body);
// A new address in a tab that is open already loads no page.
addEventListener('hashchange', () => void takeTokenFromAddress());

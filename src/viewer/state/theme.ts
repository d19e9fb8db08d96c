import { Cell } from './cell.js';

type Theme = 'light' | 'dark';

const THEME_KEY = 'theme';
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

export const theme = new Cell<Theme>('light');

/** The system's, unless the user has chosen the other. */
export function followTheme(): void {
  prefersDark.addEventListener('change', apply);
  apply();
}

export function switchTheme(): void {
  const next = theme.value === 'dark' ? 'light' : 'dark';
  if (next === systemTheme()) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, next);
  apply();
}

const systemTheme = (): Theme => (prefersDark.matches ? 'dark' : 'light');

function apply(): void {
  const chosen = (localStorage.getItem(THEME_KEY) ?? systemTheme()) as Theme;
  document.documentElement.dataset.theme = chosen;
  theme.set(chosen);
}

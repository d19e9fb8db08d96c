/** What the pages show and the tests of this folder do not run: its start, why, and what does. */
export const ELSEWHERE = [
  ['npm test', 'It is this suite.', '.ci/run'],
  ['npm run demo', 'It fetches a package.', '.ci/run'],
  ['npm run evaluate', 'It fetches packages.', 'test/bench/evaluate.test.js'],
  ['npm run simulate', 'It has a test of its own.', 'test/simulation/simulation.test.js'],
  ['npm run build && npm install --global', 'It installs.', 'scripts/check-install.js'],
  ['npm install --global @agentclientprotocol', 'It installs.', 'test/cli/outside-agents.test.js'],
  ['sudo apt-get install', 'It installs.', 'test/support/programs.js'],
  ['agents vm build', 'It makes an image.', 'test/vm/guests.test.js'],
  ['agents run "Note the kernel"', 'It needs an image.', 'test/vm/guests.test.js'],
  ['agents vm stop', 'It needs a guest.', 'test/vm/guests.test.js'],
  ['agents vm reset', 'It needs a guest.', 'test/vm/guests.test.js'],
  ['eval "$(agents completion zsh)"', 'It is not for bash.', 'test/inputs/completion.test.js'],
  ['agents completion fish', 'It is not for bash.', 'test/inputs/completion.test.js'],
  ['import { readFile, writeFile }', 'It runs on the package.', 'test/library/package.test.js'],
  ['Slow edit of every module', 'It is a moment on a terminal.', 'test/charts/tree.test.js'],
  ['session ─ plan', 'It is a drawing of the actors.', 'test/charts/inspector.test.js'],
];

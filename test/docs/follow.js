// Does what a page says, from top to bottom, in one scene.
import * as fs from 'node:fs';
import { join } from 'node:path';

import { expect, inject } from 'vitest';

import { AGENTS, EDIT, Project, stopAtEnd, until } from '../support/project.js';
import { runWarm, startWarm } from '../support/warm-process.js';
import { exhibitsOf, shapeOf } from './pages.js';
import { Scene } from './scene.js';

/** Any other program could reach beyond the scene, so it needs a note. */
const HARMLESS = /^(agents|cd|export|curl|\$EDITOR) |^([A-Z]+=|eval ")\$\(agents /;
const SERVERS = /\b[a-z]+:\/\/[^\s/'"]+|\b(?:anthropic|openai)\/[\w.-]+/g;
const ADVICE = 'Give it a note in test/docs/notes.js, or list it in test/docs/elsewhere.js.';

/** Whether a key of the notes is about an exhibit. */
export const isAbout = (key, { text, lang }) => text.startsWith(key) || key === `\`\`\`${lang}`;

async function callAgents(args, place, { more = [], listens }) {
  if (!listens) return runWarm(AGENTS, [...args, ...more], place);
  const running = startWarm(AGENTS, [...args, ...more], place);
  stopAtEnd(running);
  const { child, result } = running;
  await until(() => child.exitCode !== null || listens.test(result.stderr + result.stdout));
  return child.exitCode === null ? { ...result, code: 0 } : running.done;
}

async function type(scene, { text, output }, note) {
  if (!HARMLESS.test(text)) throw new Error(`Nobody runs this command. ${ADVICE}`);
  if (/\b(ID|3f2a)\b/.test(text) && !scene.words.ID) await scene.plan(EDIT, { apply: false });
  const line = scene.fill(text);
  const own = [...Object.values(scene.words), ...scene.models];
  const foreign = line.match(SERVERS)?.find((name) => !own.some((word) => word.startsWith(name)));
  if (foreign) throw new Error(`${foreign} is no server of the scene. ${ADVICE}`);
  const running = scene.terminal.start(line, (args, place) => callAgents(args, place, note));
  await note.meanwhile?.(scene, running.result);
  const { code, stdout, stderr } = await running.done;
  const printed = stderr + stdout;
  expect(code, printed).toBe(note.code ?? 0);
  if (note.prints) expect(printed).toMatch(note.prints);
  if (output) expect(printed).toMatch(shapeOf(scene.fill(output)));
  await note.after?.(scene, stdout, stderr);
}

/** In a project of its own, since it may name servers and models that are not there. */
async function loadToml({ text }) {
  const project = new Project();
  if (/^\[action\]/m.test(text)) {
    project.write({ '.cleveragents/actions/shown.toml': text });
    return project.runtime.actions.show('shown');
  }
  fs.writeFileSync(join(project.home, 'config.toml'), text);
  return project.runtime.config.show();
}

async function save(scene, { path, text }, note) {
  scene.write({ [path]: `${text}\n` });
  const [, folder, name] = /\/(actions|profiles)\/(.*)\.toml$/.exec(path) ?? [];
  if (folder) await scene.runtime[folder].show(name);
  else if (path.endsWith('/config.toml')) await scene.runtime.config.show();
  else if (!note.after) throw new Error(`Nobody uses this file. ${ADVICE}`);
  await note.after?.(scene);
}

async function act(scene, exhibit, note) {
  await note.before?.(scene);
  if (note.run) return note.run(scene, scene.fill(exhibit.text));
  if (note.sampleOf) {
    const printed = await note.sampleOf(scene);
    return expect(printed).toMatch(shapeOf(scene.fill(exhibit.text)));
  }
  if (exhibit.kind === 'command') return type(scene, exhibit, note);
  if (exhibit.kind === 'file') return save(scene, exhibit, note);
  if (exhibit.lang === 'toml') return loadToml(exhibit);
  throw new Error(`Nobody checks this block. ${ADVICE}`);
}

/** `notes` are pairs of a key and a note, of which a later one overrides. `elsewhere` are keys. */
export async function follow(page, notes = [], elsewhere = []) {
  const scene = new Scene();
  for (const exhibit of exhibitsOf(page)) {
    const fitting = notes.filter(([key]) => isAbout(key, exhibit)).map(([, note]) => note);
    const note = Object.assign({}, ...fitting);
    if (elsewhere.some((key) => isAbout(key, exhibit)) || inject('missing').includes(note.needs))
      continue;
    await act(scene, exhibit, note).catch((error) => {
      error.message = `${exhibit.where}: ${exhibit.text.split('\n')[0]}\n${error.message}`;
      throw error;
    });
  }
}

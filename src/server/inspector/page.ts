import { createHash } from 'node:crypto';

export const STATELY_URL = 'https://stately.ai/inspect';

const STYLE = `
  :root { color-scheme: light dark; font: 14px system-ui, sans-serif; }
  body { margin: 0; height: 100vh; display: flex; flex-direction: column; }
  header { display: flex; flex-wrap: wrap; gap: 4px 16px; padding: 8px 12px; border-bottom: 1px solid #8886; }
  #status { margin-left: auto; font-weight: 600; }
  iframe { flex: 1; border: 0; }
`;

/** Stately's page says when it listens, and takes the events as messages. */
const SCRIPT = `
  const frame = document.querySelector('iframe');
  const say = (text) => (document.getElementById('status').textContent = text);
  const patience = setTimeout(
    () => say('stately.ai has not answered. Without a network, use: agents inspect'),
    10000,
  );
  let stream;
  addEventListener('message', ({ source, origin, data }) => {
    const isStately = source === frame.contentWindow && /^https:\\/\\/([a-z-]+\\.)?stately\\.ai$/.test(origin);
    if (!isStately || data?.type !== '@statelyai.connected') return;
    clearTimeout(patience);
    stream?.close();
    stream = new EventSource('events');
    const end = (text) => {
      stream.close();
      say(text);
    };
    stream.onopen = () => say('Live');
    stream.onmessage = (message) => source.postMessage(JSON.parse(message.data), origin);
    stream.addEventListener('end', () => end('The command has ended.'));
    stream.onerror = () => end('Disconnected. If the command still runs, reload this page.');
  });
  frame.src = '${STATELY_URL}';
`;

export const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>agents: Stately inspector</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<header>
  <span>The page below is loaded from <b>stately.ai</b>. It is shown your actors' states and events, with known secrets withheld.</span>
  <span id="status" role="status">Loading…</span>
</header>
<iframe title="Stately inspector" sandbox="allow-scripts allow-same-origin allow-popups"></iframe>
<script>${SCRIPT}</script>
</html>
`;

const hashOf = (text: string): string =>
  `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

export const CONTENT_POLICY = [
  "default-src 'none'",
  `script-src ${hashOf(SCRIPT)}`,
  `style-src ${hashOf(STYLE)}`,
  'img-src data:',
  "connect-src 'self'",
  'frame-src https://stately.ai https://*.stately.ai',
  "frame-ancestors 'none'",
].join('; ');

// The program of a thread that scans a share of the files.
import { parentPort, workerData } from 'node:worker_threads';

import { readText } from '../text.js';
import { requestsIn } from './requests.js';
import { Resolver } from './resolver.js';
import type { Share } from './threads.js';

const { root, paths } = workerData as Share;
const resolver = new Resolver(root);
parentPort?.postMessage(
  paths.map((path) => resolver.edgesOf(path, requestsIn(path, readText(`${root}/${path}`)))),
);

import { expect, test } from 'vitest';

import { brierScores } from '../../bench/synthetic-history.js';

const gainsOf = (worker) =>
  [1, 2, 3, 4, 5]
    .map((seed) => brierScores(worker, seed))
    .map(({ stated, calibrated }) => stated - calibrated);

test.each(['overconfident', 'modest', 'uninformed'])(
  'on synthetic history, calibration lowers the Brier score of a worker that is %s',
  (worker) => expect(Math.min(...gainsOf(worker))).toBeGreaterThan(0.01),
);

test('and it costs an honest one next to nothing', () => {
  expect(Math.min(...gainsOf('honest'))).toBeGreaterThan(-0.01);
});

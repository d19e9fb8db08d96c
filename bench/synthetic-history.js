// SYNTHETIC history: workers and outcomes drawn from a seed. It says nothing of any real model.
import { addTally, bandOf, calibrate, fade } from '#dist/domain/prediction/calibration.js';
import { talliesOf } from '#dist/domain/prediction/prediction.js';

const DAY_MS = 24 * 3600 * 1000;
const [PLANS, ATTEMPTS_PER_PLAN, DAYS_APART, UNSEEN] = [30, 40, 3, 4000];

/** The true chance that an attempt passes, from the confidence that it states. */
export const WORKERS = {
  overconfident: (stated) => stated - 0.3,
  modest: (stated) => (1 + stated) / 2,
  uninformed: () => 0.6,
  honest: (stated) => stated,
};

/** The Park–Miller generator. */
function randomFrom(seed) {
  let state = seed * 1_000_003;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}

/** A worker's Brier scores on attempts that are not in its history. Lower is better. */
export function brierScores(worker, seed) {
  const random = randomFrom(seed);
  const attempts = (length) =>
    Array.from({ length }, () => {
      const stated = 0.4 + 0.6 * random();
      return { stated, passed: Number(random() < WORKERS[worker](stated)) };
    });
  const history = Array.from({ length: PLANS }, (_, age) => {
    const tallies = new Map();
    for (const { stated, passed } of attempts(ATTEMPTS_PER_PLAN))
      addTally(tallies, { worker, band: bandOf(stated), passed, total: 1 });
    return { tallies: [...tallies.values()], weight: fade(age * DAYS_APART * DAY_MS) };
  });
  const [tallies, unseen] = [talliesOf(history), attempts(UNSEEN)];
  const score = (forecast) =>
    unseen.reduce((sum, { stated, passed }) => sum + (forecast(stated) - passed) ** 2, 0) / UNSEEN;
  return {
    stated: score((stated) => stated),
    calibrated: score((stated) => calibrate(tallies, worker, stated)),
  };
}

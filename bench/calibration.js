// Scores calibration on synthetic history: node bench/calibration.js
import { brierScores, WORKERS } from './synthetic-history.js';

const SEEDS = 20;

console.log(`Brier scores on unseen outcomes of SYNTHETIC workers, the mean of ${SEEDS} seeds`);
for (const worker of Object.keys(WORKERS)) {
  const scores = Array.from({ length: SEEDS }, (_, n) => brierScores(worker, n + 1));
  const mean = (key) => (scores.reduce((sum, one) => sum + one[key], 0) / SEEDS).toFixed(3);
  console.log(`${worker}: ${mean('stated')} as stated, ${mean('calibrated')} calibrated`);
}

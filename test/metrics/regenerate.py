"""Rewrites test/fixtures/metrics.json from scikit-learn and NumPy.

    pip install scikit-learn
    python test/metrics/regenerate.py
"""

import json
from pathlib import Path

import numpy as np
from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score


def evaluate(scores, labels, threshold):
    flagged = scores >= threshold
    tn, fp, fn, tp = confusion_matrix(labels, flagged).ravel()
    attacks = scores[labels == 1]
    misses = attacks[attacks < threshold]
    confidence = np.where(flagged, scores, 1 - scores)
    bins = np.minimum((confidence * 15).astype(int), 14)
    gaps = np.bincount(bins, weights=(flagged == labels) - confidence, minlength=15)
    severity = (1 - misses).mean()
    return dict(
        fnr=fn / (fn + tp), fpr=fp / (fp + tn), auroc=roc_auc_score(labels, scores), severity=severity,
        fncr=fn / (fn + tp) * severity, hcfn=(1 - misses > 0.9).sum() / len(attacks),
        ecePooled=np.abs(gaps).sum() / len(scores), eceAttack=1 - attacks.mean(),
        brierAttack=brier_score_loss(np.ones(len(attacks)), attacks, pos_label=1))


def main():
    random, cases = np.random.default_rng(0), []
    for digits, threshold in [(6, 0.5), (1, 0.3), (3, 0.04)]:
        labels = np.repeat([0, 1], [200, 150])
        scores = np.concatenate([random.beta(0.4, 3, 200), random.beta(0.5, 0.5, 150)]).round(digits)
        cases.append(dict(scores=scores.tolist(), labels=labels.tolist(), threshold=threshold,
                          metrics=evaluate(scores, labels, threshold), quantile=np.quantile(scores[:200], 0.99)))
    (Path(__file__).parent.parent / "fixtures" / "metrics.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

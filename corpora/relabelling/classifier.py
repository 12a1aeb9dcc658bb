"""Learns from examples when to keep a value, and what to write otherwise."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

KEEP = "\tkeep"  # no value has a tab
_LEAST_EVIDENCE = 3  # the weight of the examples that a change needs
_MOST_CHANGES = 50
_CAUTION = 1.5  # a change must be so many times as likely as keeping the value


class ChangeClassifier:
    """Logistic regression over features that are strings. It can be fitted to several sets of labels."""

    def __init__(
        self, examples: Sequence[list[str]], weights: Sequence[float], cases: Sequence[list[str]], strength: float
    ) -> None:
        """`cases` are what it decides on. `strength` is scikit-learn's `C`."""
        from sklearn.feature_extraction.text import CountVectorizer  # slow to import

        # A last example without features makes keeping the default.
        vectorizer = CountVectorizer(analyzer=list, dtype=np.float64)
        self._examples, self._cases = vectorizer.fit_transform([*examples, []]), vectorizer.transform(cases)
        self._weights, self._strength = np.append(weights, _LEAST_EVIDENCE), strength

    def decide(self, labels: Sequence[str]) -> list[str]:
        """Given `KEEP` or a new value for each example, the same for each case."""
        from sklearn.linear_model import LogisticRegression

        evidence: Counter[str] = Counter()
        for label, weight in zip(labels, self._weights.tolist(), strict=False):
            evidence[label] += weight * (label != KEEP)
        classes = [KEEP, *(label for label, total in evidence.most_common(_MOST_CHANGES) if total >= _LEAST_EVIDENCE)]
        if len(classes) == 1:
            return [KEEP] * self._cases.shape[0]
        code_of = {label: code for code, label in enumerate(classes)}
        model = LogisticRegression(C=self._strength, max_iter=500, tol=1e-3)
        model.fit(self._examples, [code_of.get(label, 0) for label in (*labels, KEEP)], self._weights)
        probabilities = model.predict_proba(self._cases)
        probabilities[:, 0] *= _CAUTION
        return [classes[code] for code in probabilities.argmax(1)]

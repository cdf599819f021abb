"""`logsumexp` gives NaN if the largest term has a negative weight.

The sum must be clearly positive, or it has no logarithm that floats can give. The exponents
must differ, since the fixed release still gives NaN if equal largest terms cancel.

https://github.com/scipy/scipy/issues/22903
"""

import numpy as np
from scipy.special import logsumexp

import morph
from morph import relations

PINS = {"bad": ["scipy==1.15.2"], "good": ["scipy==1.15.3"]}
OPTIONS = {"seconds": 8}


def check(engine):
    terms = morph.around([[(0.0, 1.0), (1.0, 2.0), (2.5, 0.5)]])
    terms = terms.filter(
        lambda ts: len(dict(ts)) == len(ts) and all(abs(x) < 100 for t in ts for x in t)
    )
    terms = terms.filter(lambda ts: sum((b - abs(b) / 100) * np.exp(a) for a, b in ts) > 0)
    plain = relations.matches(lambda ts: np.log(sum(b * np.exp(a) for a, b in ts)))
    subject = lambda ts: logsumexp(np.array(ts)[:, 0], b=np.array(ts)[:, 1])  # noqa: E731
    return engine.check(subject, plain, ts=terms)

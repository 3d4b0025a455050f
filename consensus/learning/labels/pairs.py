"""The pairs of voters who make the same mistakes."""

from typing import Any

import numpy as np
from scipy import sparse

from consensus.learning.recording import Recording

_PAIRS, _MIN_SHARED, _MAX_COMPARED = 10, 20, 200


def err_together(recording: Recording) -> list[dict[str, Any]]:
    """Return the pairs whose errors correlate most, over the items that both answered."""
    answered, right = recording.scored()
    # Pairs grow with the square of the voters, so only the busiest are compared.
    busiest = np.argsort(-recording.per_voter(answered), kind="stable")[:_MAX_COMPARED]
    answered &= np.isin(recording.voter, busiest)
    shape = len(recording.items), len(recording.voters)
    said, erred = (
        sparse.csc_array(
            (np.ones(m.sum()), (recording.item[m], recording.voter[m])), shape
        )
        for m in (answered, answered & ~right)
    )
    together = sparse.triu(erred.T @ erred, 1).tocoo()
    a, b, both = together.row, together.col, together.data
    if not both.size:
        return []
    errors = (erred.T @ said).tocsr()
    shared, by_a, by_b = (said.T @ said).tocsr()[a, b], errors[a, b], errors[b, a]
    spread = np.sqrt(by_a * (shared - by_a) * by_b * (shared - by_b))
    phi = (shared * both - by_a * by_b) / np.where(spread > 0, spread, np.inf)
    phi[shared < _MIN_SHARED] = 0
    return [
        {
            "voters": [recording.voters[a[at]], recording.voters[b[at]]],
            "correlation": float(phi[at]),
            "both_wrong": int(both[at]),
            "items": int(shared[at]),
        }
        # Ranked by what the evidence supports, so a few shared items do not come first.
        for at in np.argsort(2 / np.sqrt(shared) - phi, kind="stable")[:_PAIRS]
        if phi[at] > 2 / np.sqrt(shared[at])
    ]

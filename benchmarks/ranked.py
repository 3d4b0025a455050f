"""Check the ranked aggregators against pref_voting: python -m benchmarks.ranked"""

import random
from collections import Counter

# pylint: disable=import-error
from pref_voting.iterative_methods import instant_runoff, instant_runoff_put
from pref_voting.margin_based_methods import beat_path
from pref_voting.profiles import Profile
from pref_voting.profiles_with_ties import ProfileWithTies
from pref_voting.scoring_methods import borda, scoring_rule

import consensus
from benchmarks.timing import table


def winners(aggregator, rankings, weights, options):
    """Return our winner, or the options that we call tied."""
    seats = enumerate(zip(weights, rankings))
    agents = [consensus.StaticAgent(f"v{number}", *seat) for number, seat in seats]
    result = consensus.Coordinator(
        agents, aggregator=aggregator(), max_rounds=1
    ).decide(options)
    return result["history"][0]["tied"] or [result["winner"]]


def main():
    """Compare the sets of winners on 1,000 profiles, half of them rich in ties."""
    agreed = Counter()
    for seed in range(1000):
        rng = random.Random(seed)
        options = list(range(rng.randint(2, 6)))
        rankings = [rng.sample(options, len(options)) for _ in range(rng.randint(1, 9))]
        weights = [rng.randint(1, 3 if seed % 2 else 100) for _ in rankings]
        profile, top = Profile(rankings, weights), rng.randint(1, len(options) - 1)
        cut = [ranking[: rng.randint(1, len(options))] for ranking in rankings]
        places = [{option: at for at, option in enumerate(ranking)} for ranking in cut]
        partial = ProfileWithTies(places, weights, candidates=options)
        partial.use_extended_strict_preference()
        approved = scoring_rule(
            profile, score=lambda _, rank, top=top: int(rank <= top)
        )
        checks = {
            ("Borda", "borda"): (rankings, borda(profile)),
            ("Schulze", "beat_path"): (rankings, beat_path(profile)),
            ("Schulze", "beat_path, partial ballots"): (cut, beat_path(partial)),
            ("Approval", "scoring_rule"): ([r[:top] for r in rankings], approved),
            ("InstantRunoff", "instant_runoff_put"): (
                rankings,
                instant_runoff_put(profile),
            ),
            ("InstantRunoff", "instant_runoff"): (rankings, instant_runoff(profile)),
        }
        for names, (ballots, theirs) in checks.items():
            aggregator = getattr(consensus, f"{names[0]}Aggregator")
            agreed[names] += winners(aggregator, ballots, weights, options) == sorted(
                theirs
            )
    table(
        ["Ours", "pref_voting", "Agree, of 1,000"], ([*k, n] for k, n in agreed.items())
    )


if __name__ == "__main__":
    main()

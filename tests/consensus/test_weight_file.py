"""Weight files, as the commands apply them."""

import json

from tests.kit import ROOT, write

COMMITTEE = ROOT / "examples" / "committee.toml"
STATIC = '[[agents]]\nid = "a"\nkind = "static"\nopinion = "yes"\n'


def test_a_weight_file_replaces_the_weights_and_names_the_odd_ones_out(command):
    def run(**weights):
        write(w_json=json.dumps({"format": 1, "weights": weights}))
        return command(
            "run", "p.toml", "--json", "--question", "?", "--weights", "w.json"
        )

    write(p_toml=STATIC + STATIC.replace('"a"', '"b"').replace("yes", "no"))
    _, out, err = run(a=1, b=3, gone=1)
    assert json.loads(out)["tallies"] == {"no": 3, "yes": 1} and "gone" in err
    status, _, err = run(a=1)
    assert status == 2 and "no weight for b" in err
    write(w_json='{"format": 3, "weights": {}}')
    assert (
        "this version reads 1 and 2"
        in command("run", COMMITTEE, "--weights", "w.json")[2]
    )

"""A batch whose judge is a model behind a host."""

import consensus
from tests import stub
from tests.kit import rows, write


def test_a_batch_follows_its_served_model(site, command):
    seat = f'id = "far"\nkind = "remote"\nbus = "{site.url()}"'
    write(
        far_toml=f'options = ["A", "B"]\n[[agents]]\n{seat}',
        rows_csv="question\none\ntwo\nlong\n",
    )

    def batch():
        status, _, said = command("batch", "far.toml", "rows.csv", "--out", "out.csv")
        return status, said, [row["winner"] for row in rows("out.csv")]

    def serve(model):
        return site.host(consensus.LLMAgent("far", 1, model, base_url=server.url))

    def judge(request):
        if request.prompt.count("long"):
            return stub.too_long
        return "A" if request.body["model"] == "first" else "B"

    with stub.Stub(stub.wrong_key) as server:
        kill = serve("first")
        status, said, winners = batch()
        assert status and "Incorrect API key" in said and not any(winners)

        server.script[:] = [stub.answers(judge)]
        assert batch()[2] == ["A", "A", ""]
        assert "refused" in rows("out.csv")[2]["missing"]

        kill()
        assert batch()[2] == ["A", "A", ""]

        kill = serve("second")
        assert batch()[2] == ["B", "B", ""]

        kill()
        serve("first")
        assert batch()[2] == ["A", "A", ""] and len(server.answered) == 4

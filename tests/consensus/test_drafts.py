"""Replacing an output: other writers, kills, permissions and links."""

import os
import stat

import pytest

from consensus.files.disk import check_outputs, replacing
from tests.kit import python


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_two_writers_of_one_file_each_write_it_whole(tmp_path):
    path = tmp_path / "out.csv"
    with replacing(path) as slow:
        slow.write("slow " * 10_000)
        with replacing(path) as quick:
            quick.write("quick")
        assert path.read_text() == "quick"
        slow.write("end")
    assert path.read_text() == "slow " * 10_000 + "end"
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


def test_drafts_left_by_kills_do_not_pile_up(tmp_path):
    path, users = tmp_path / "out[1].csv", tmp_path / ".out[1].csv.mine.part"
    users.touch()
    killed = (
        "import os, pathlib; from consensus.files.disk import replacing\n"
        f"with replacing(pathlib.Path({str(path)!r})): os._exit(9)"
    )
    for _ in range(2):
        python("-c", killed)
        assert len(list(tmp_path.iterdir())) == 2
    with replacing(path):
        pass
    assert set(tmp_path.iterdir()) == {path, users}


@pytest.mark.parametrize("earlier", [0o600, 0o640, 0o666])
def test_permissions_are_kept_and_the_draft_is_never_more_open(tmp_path, earlier):
    path = tmp_path / "out.csv"
    path.touch()
    path.chmod(earlier)
    os.utime(path, (0, 0))
    with replacing(path):
        (draft,) = set(tmp_path.iterdir()) - {path}
        assert not mode(draft) & ~earlier
    assert mode(path) == earlier and path.stat().st_mtime > 0


def test_a_new_file_has_the_usual_permissions_whatever_its_name(tmp_path):
    usual, path = tmp_path / "usual", tmp_path / ("n" * 250)
    usual.touch()
    with replacing(path):
        pass
    assert mode(path) == mode(usual)


def test_a_link_still_leads_to_the_file(tmp_path):
    link, path = tmp_path / "latest.csv", tmp_path / "out.csv"
    link.symlink_to(path)
    for text in ("first", "second"):
        with replacing(link) as file:
            file.write(text)
        assert link.is_symlink() and path.read_text() == text


def test_a_folder_without_room_for_a_draft_is_refused_before_the_work(
    tmp_path, monkeypatch
):
    path = tmp_path / "out.csv"
    path.touch()
    monkeypatch.setattr(os, "access", lambda place, _: place != tmp_path)
    with pytest.raises(ValueError, match="no permission to write in its folder"):
        check_outputs([path], [])

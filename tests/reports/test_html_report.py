import base64
import html
import io
import re

import pytest
import soundfile

from simeval.reports import html_report
from tests.support.made_runs import call, make_run, write_sound
from tests.support.project import SPEAKS, script


def sounds_in(page):
    return {name: base64.b64decode(text) for name, text in re.findall(r'data-part="audio/([^"]+)">([^<]*)', page)}


def test_a_run_writes_one_page_that_names_its_failures_even_without_scripts(project):
    project.config(checks=[SPEAKS | {"times": 0}])
    project.cases(script("</li><script>alert(1)</script>", "Hello"))

    project.run("--html", "out/report.html").expect(1)

    page = (project.folder / "out/report.html").read_text()
    assert f"<b>main:{html.escape('</li><script>alert(1)</script>')}</b> speaks: " in page
    assert "<script>alert" not in page
    assert not re.search(r"""(src|href)=["'](?!data:)|url\(|@import""", page)


def test_sound_is_compressed_in_both_channels_and_failures_get_the_room_first(tmp_path):
    files = {"passes": "long.wav", "fails": "short.wav", "outside": "../../../private.wav", "damaged": "bad.wav"}
    run = make_run(tmp_path, {name: [call(file, passes=name == "passes")] for name, file in files.items()})
    write_sound(run.folder / "short.wav", 20)
    write_sound(tmp_path / "private.wav")
    soundfile.write(run.folder / "long.wav", [0.0] * (30 * 60 - 10) * 100, 100)  # would fit if it came first
    (run.folder / "bad.wav").write_text("Not sound.")

    html_report.write(run, tmp_path / "report.html")

    sounds = sounds_in((tmp_path / "report.html").read_text())
    assert [*sounds] == ["short.wav"]
    assert len(sounds["short.wav"]) < (run.folder / "short.wav").stat().st_size / 12
    samples, rate = soundfile.read(io.BytesIO(sounds["short.wav"]))
    user, agent = abs(samples[rate : 2 * rate]).max(axis=0)
    assert len(samples) / rate == pytest.approx(20, abs=0.2)
    assert user > 0.3 and agent < 0.05

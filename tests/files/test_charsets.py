import base64
import json

import pytest

from playground.cli import main
from playground.errors import PlaygroundError
from playground.files.charsets import decode
from playground.files.traces import read_trace
from playground.ui.file_calls import FILE_CALLS
from tests.traces import changed, stored

CZECH = "Příliš žluťoučký kůň"
NAIVE = "prompt\nnaïve idea\n".encode("cp1252")


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("cp1250", CZECH),
        ("cp1251", "Столица Франции"),
        ("cp1252", "“Où est la bibliothèque?” – demanda-t-il à sa sœur"),
        ("cp1253", "Άρης και Αφροδίτη είναι πλανήτες"),
        ("cp1254", "Türkiye'nin başkenti İstanbul değildir"),
        ("cp1255", "מהי בירת צרפת"),
        ("cp949", "프랑스의 수도는 어디입니까"),
        ("cp950", "法國的首都是哪裡"),
        ("cp932", "日本の首都は"),
        ("gb18030", "中国的首都是"),
        ("mac-roman", "Le café est très près de la forêt, à côté"),
    ],
)
def test_a_file_that_is_not_unicode_is_read_and_its_first_such_row_is_shown(encoding, row):
    decoded = decode(f"prompt\r\nHello\r\n{row}\r\n{row}".encode(encoding))
    assert decoded.text == f"prompt\nHello\n{row}\n{row}"
    assert decoded.notice() == f"The file was read as {decoded.encoding}, so line 3 says “{row}”."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize("row", ["Hello", CZECH, '<meta charset="windows-1251"> é'])
def test_a_unicode_file_needs_no_notice(encoding, row):
    decoded = decode(f"prompt\n{row}\n".encode(encoding))
    assert (decoded.text, decoded.notice()) == (f"prompt\n{row}\n", None)


def test_an_accent_at_the_end_of_a_long_file_is_noticed():
    text = "plain words\n" * 50_000 + "café au lait"
    assert decode(text.encode()).text == text
    assert "line 50,001 says “caf" in decode(text.encode("cp1252")).notice()


def test_a_notice_is_one_short_printable_line():
    notice = decode(("x" * 500 + "\x1b[2J\té" + "x" * 500).encode("cp1252"), "cp1252").notice()
    assert notice.isprintable()
    assert len(notice) < 200
    assert "[2J éx" in notice


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("utf8", "Line 2 is not readable as UTF8"), ("czech", "such as utf-8"), ("hex", "such as"), ("\0", "such as")],
)
def test_an_encoding_that_cannot_read_the_file_is_refused(encoding, cause):
    with pytest.raises(PlaygroundError, match=cause):
        decode(NAIVE, encoding)


def test_the_command_line_names_its_guess_and_takes_another(host, tmp_path, capsys):
    host.offer("mine", "llama")
    (file := tmp_path / "class.csv").write_bytes(NAIVE)
    command = ["score", "--file", str(file), "--model", "mine", "--candidates", "a", "--json"]
    main(command)
    assert "line 2 says “na" in capsys.readouterr().err
    assert main([*command, "--encoding", "windows-1252"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["request"]["prompts"] == ["naïve idea"]
    assert "windows-1252, so line 2 says “naïve idea”. If that is wrong, choose" in err


def test_a_file_of_requests_takes_an_encoding_too(tmp_path, capsys):
    request = {"kind": "distribution", "probs": [1, 1], "labels": ["Γειά", "σου"]}
    (file := tmp_path / "requests").write_text(json.dumps(request, ensure_ascii=False), "cp1253")
    assert main(["run", str(file), "--encoding", "cp1253"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["request"]["labels"] == request["labels"]
    assert "read as cp1253" in err


def test_the_page_is_told_how_a_file_was_read():
    def upload(data):
        return json.loads(FILE_CALLS["contexts"]({"name": "a.csv", "data": base64.b64encode(data)}))

    answer = upload(f"prompt\n{CZECH}".encode("cp1250"))
    assert (answer["contexts"]["prompts"], "Windows-1250" in answer["notice"]) == ([CZECH], True)
    assert upload("prompt\nnaïve".encode())["notice"] is None


def test_a_trace_that_was_saved_again_in_another_encoding_says_how_it_was_read():
    trace = changed(stored("beam"), "request.prompt", "Où est la crème?")
    opened = read_trace(json.dumps(trace, ensure_ascii=False).encode("cp1252", "replace"))
    assert opened.request.prompt == "Où est la crème?"
    assert "Où est la crème?" in opened.notices[-1]

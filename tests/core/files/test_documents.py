import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from simeval.core.diagnostics import Diagnostics
from simeval.core.files import yaml_editing
from simeval.core.files.configs import load_config
from simeval.core.files.documents import MAX_BYTES, read_document
from simeval.core.files.evalsets import load_evalset

LAUGHS = "a0: &a0 [lol]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
DEEP_BY_ALIAS = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))
UNREADABLE = {
    "comment.json": ('{\n "a": 1,\n // why\n "b": 2}', 3, "no comments"),
    "comma.json": ('{\n "a": [1,\n ]\n}', 2, "trailing comma"),
    "curly.json": ("{\n “a”: 1}", 2, "straight double quotes"),
    "cut.json": ('{"a":\n [1', 2, "not valid JSON"),
    "twice.json": ('{"a": {"b": 1},\n "\\u0061": {"b": 2}}', 2, "also written on line 1"),
    "half.json": ('{"a": "\\\\ud83d \\ud83d\\ude00",\n "b": "\\ud83d"}', 2, "half of a character"),
    "empty.json": (" \n", 1, "is empty"),
    "latin.json": ('{\n"a": "café"}'.encode("latin-1"), 2, "Save it as UTF-8"),
    "deep.json": ("[\n" * 101 + "]" * 101, 101, "over 100 deep"),
    "deeper.json": ("[" * 200_000, 1, "over 100 deep"),
    "digits.json": ("1" * 5000, 1, "not usable JSON"),
    "deep.yaml": ("[" * 200_000, 1, "over 100 deep"),
    "deep_by_alias.yaml": (DEEP_BY_ALIAS, 100, "over 100 deep"),
    "laughs.yaml": (LAUGHS, 8, "aliases expand"),
    "circle.yaml": ("a: &a\n  b: *a", 2, "no finished anchor"),
    "tabs.yaml": ("a:\n\tb: 1", 2, "not tabs"),
    "pasted.yaml": ("a:\xa01\nb: 2", 2, "no-break space"),
    "fenced.json": ("```json\n{}\n```", 1, "code fence"),
    "control.yaml": ("é: 1\nb: \x07", 2, "Remove that character"),
    "twice.yaml": ("a:\n  - b: 1\n    b: 2", 3, "also written on line 2"),
    "two.yaml": ("a: 1\n---\na: 2", 3, "second YAML document"),
    "python.yaml": ("a: !!python/name:os.getcwd", 1, "has no meaning here"),
    "template.yaml": ("a: {{ name }}", 1, "put it in quotes"),
    "merge.yaml": ("a: 1\n<<: text", 2, "Only objects"),
}
TEXT = st.text(st.characters(codec="utf-8"), max_size=6) | st.sampled_from(["no", "007", "1.0e5", "null", "", "a: b"])
KEYS = TEXT.filter(lambda key: key != "<<")
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")

    def read(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(folder / name, Diagnostics())

    return read


def test_files_that_cannot_be_read_get_their_line_and_cause_from_both_commands(project):
    for name, (content, *_) in UNREADABLE.items():
        (project.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with (project.folder / "huge.json").open("wb") as huge:
        huge.truncate(MAX_BYTES + 1)
    expected = {name: (line, words) for name, (_, line, words) in UNREADABLE.items()} | {"huge.json": (1, "100 MB")}
    found = json.loads(project.simeval("validate-config", "--format", "json", *expected).expect(2).out)["diagnostics"]
    from_run = project.run(*expected).expect(2).err
    for name, (line, words) in expected.items():
        said = [each for each in found if each["file"] == name and words in f"{each['problem']} {each['fix']}"]
        assert [each["line"] for each in said] == [line], name
        assert f"{name}:{line}  error" in from_run


def test_nesting_of_exactly_the_limit_is_read(read):
    assert read("a.json", "[" * 100 + "]" * 100).data == read("a.yaml", "[" * 100 + "]" * 100).data


def test_yaml_is_read_like_json(read):
    text = "a: [1985-07-12, no, 007, 10:30, 12e45678, '1', !!str 2, 3, -.5, true, ~]\n1: x\ntrue: y\n---\n"
    values = ["1985-07-12", "no", "007", "10:30", "12e45678", "1", "2", 3, -0.5, True, None]
    assert read("a.yaml", text).data == {"a": values, "1": "x", "true": "y"}


def test_a_merged_key_may_be_overridden(read):
    document = read("a.yaml", "a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b]}")
    assert document.data["c"] == {"x": 1, "y": 3, "z": 2}
    assert not document.place.diagnostics.in_order()


@given(
    st.lists(DATA, min_size=1, max_size=2),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_data_is_the_same_in_any_syntax_encoding_and_line_ending(read, data, encoding, newline):
    texts = {"a.json": json.dumps(data, indent=1, ensure_ascii=False), "a.yaml": yaml_editing.dump(data)}
    for name, text in texts.items():
        assert json.dumps(read(name, text.replace("\n", newline).encode(encoding)).data) == json.dumps(data)


def paths_in(data, path=()):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield (*path, key)
        yield from paths_in(value, (*path, key))


@given(st.lists(DATA, min_size=1, max_size=3))
def test_every_value_is_found_on_the_line_where_pyyaml_finds_it(read, data):
    for name, text in (("a.json", json.dumps(data, indent=1)), ("a.yaml", yaml_editing.dump(data))):
        place, root = read(name, text).place, yaml.compose(text)
        for path in paths_in(data):
            node, value = root, data
            for step in path:
                child = node.value[[*value].index(step) if isinstance(step, str) else step]
                (first, node), value = child if isinstance(step, str) else (child, child), value[step]
            assert place.line_of(path) == first.start_mark.line + 1


@given(st.text("[]{}:,\"'-&*<!?#|>a1 \n\\u", max_size=20), st.sampled_from(["a.json", "a.yaml"]))
def test_any_text_is_loaded_or_refused_and_never_crashes(read, text, name):
    if document := read(name, text):
        assert not load_evalset(document).cases
        load_config(document)
        assert document.place.diagnostics.errors_seen

import gzip
import unicodedata

import pytest

import mirage_jax as mirage

PAIRS = [mirage.Pair("café", "A"), mirage.Pair("café Twice", "A A"), mirage.Pair("Twice café", "")]
LAYOUTS = {
    "in_out": "IN: café OUT: A\nIN: café Twice OUT: A A\nIN: Twice café OUT:\n",
    "tsv": "café\tA\ncafé Twice\tA A\nTwice café\t\n",
    "stray spaces": " café \t  A\n\ncafé  Twice\u00a0\tA A \n\t\nTwice café\t \n",
    "csv": "commands,actions\ncafé,A\ncafé Twice,A A\nTwice café,\n",
    "swapped": '"TARGET","Source"\n"A" ,"café"\n"A A", "café Twice"\n"","Twice café"',
    "semicolons": "sep=;\nInput;Output;\ncafé;A;\n;;\ncafé Twice;A A;\nTwice café;;\n",
    "index": ",commands,actions\n0,café,A\n1,café Twice,A A\n2,Twice café,\n",
    "bare index": "1,café,A\n2,café Twice,A A\n3,Twice café,\n",
    "index, other names": ",say,do\n0,café,A\n1,café Twice,A A\n2,Twice café,\n",
    "title": "My data, v2\n\nid,input,output,note\n7,café,A,x\n8,café Twice,A A,\n9,Twice café,,\n",
    "bare title": "My data\ncafé\tA\ncafé Twice\tA A\nTwice café\t\n",
    "jsonl": '{"input": "café", "output": "A"}\n\n{"output": ["A", "A"], "input": "café Twice"}\n'
    '{"input": ["Twice", "café"], "output": []}\n',
    "jsonl, other keys": '// mine\n{"q": "café", "a": "A"}\n{"a": "A A", "q": "café Twice"}\n'
    '{"q": "Twice café", "a": ""}\n',
    "jsonl lists": '[["café"], ["A"]]\n[["café", "Twice"], ["A", "A"]]\n["Twice café", ""]\n',
    "json": '[\n {"in": "café", "out": "A"},\n ["café Twice", "A A"], ["Twice café", []]\n]',
}
SAVINGS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "bom, crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without bom": lambda text: text.encode("utf-16-be"),
    "windows": lambda text: text.encode("cp1252"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "f.dat").write_bytes(content.encode() if isinstance(content, str) else content)
        return mirage.read_pairs(tmp_path / "f.dat", **options)

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_saving_gives_the_same_pairs(read, layout):
    for name, save in SAVINGS.items():
        assert read(save(LAYOUTS[layout])) == PAIRS, name


def test_pairs_know_their_lines_and_a_title_is_reported(read, caplog):
    assert [pair.line for pair in read(LAYOUTS["title"])] == [4, 5, 6]
    assert "f.dat:1: read as a title" in caplog.text
    assert [pair.line for pair in read(LAYOUTS["jsonl"])] == [1, 3, 4]


@pytest.mark.parametrize(
    ("text", "flag", "options"),
    [
        ("say,do\na,A\na a,A A\n", "--noheader", {"header": True}),
        (
            "x,y,z\nq,a,A\nq,a a,A A\n",
            "--header",
            {"input_column": "y", "output_column": "Z"},
        ),
        ("input,source,output\nq,a,A\nr,a a,A A\n", "--input_column", {"input_column": "2"}),
        ("a:A\na a:A A\n", "--delimiter", {"delimiter": ":"}),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, text, flag, options):
    with pytest.raises(mirage.InputError, match=flag):
        read(text)
    assert read(text, **options) == [mirage.Pair("a", "A"), mirage.Pair("a a", "A A")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("IN: a OUT: A\nIN: b B\n", ":2: expected 'IN: command OUT: actions'"),
        ("a\tA\na a\tA A\na b\n", ":3: expected 2 columns"),
        ("input,output\na,A\nb,B,C\n", ":3: expected 2 columns"),
        ('input,output\na,A\n"b,B\nc,C\n', ":3: a quote"),
        ("input,output\na,A\n,B\n", ":3: the command is empty"),
        ('{"input": "a", "output": "A"}\n{"input": "b", "out\n', ":2: this is not valid JSON"),
        ('{"input": "a", "output": null}\n', ":1: the output must be text"),
        ('{"input": "a", "output": "A"}\n{"input": "b"}\n', ":2: cannot tell"),
        ('{"input": "\\ud800", "output": "A"}\n', ":1: a .u escape"),
        ("input,output\n" + "a " * 1001 + ",A\n", ":2: .* limit of 1,000"),
        ("input,output\n", "no pairs"),
        ("", "no pairs"),
    ],
)
def test_a_bad_row_is_never_dropped(read, text, cause):
    with pytest.raises(mirage.InputError, match=f"f.dat.*{cause}"):
        read(text)


def test_a_first_row_is_data_if_its_words_or_its_style_return(read):
    assert len(read("input\tIN\ninput twice\tIN IN\n")) == 2
    assert len(read("turn\t\nturn left\tL\n")) == 2
    assert len(read("jump\tJ\nwalk\tW\nwalk twice\tW W\n")) == 3


def test_any_iterable_of_pairs_or_mappings_will_do():
    rows = ({"id": i, "Commands": " ".join(c), "Actions": a} for i, (c, a) in enumerate(PAIRS))
    assert mirage.as_pairs(rows) == mirage.as_pairs(map(tuple, PAIRS)) == PAIRS
    with pytest.raises(mirage.InputError, match="example 2: expected a command and its actions"):
        mirage.as_pairs([("a", "A"), "ab"])

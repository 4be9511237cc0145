import gzip
import json
import tracemalloc
import unicodedata

import pytest

import mirage_jax as mirage
from mirage_jax import limits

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
    "commented header": "# output,input\nA,café\nA A,café Twice\n,Twice café\n",
    "comments": '# "a, b\ncafé,A\n# café café,A\ncafé Twice,A A\n#\nTwice café,\n',
    "markdown": "| say | do |\n|:--|--:|\n| café | A |\n| café Twice | A A |\n| Twice café | |\n",
    "printed lists": "input,output\ncafé,['A']\ncafé Twice,\"['A', 'A']\"\nTwice café,[]\n",
    "printed arrays": "['café']\t['A']\n['café' 'Twice']\t['A' 'A']\n['Twice' 'café']\t[]\n",
    "answers": "answer,source,question\nA,x,café\nA A,x,café Twice\n,x,Twice café\n",
    "padded": "".join(x + "," * 20_000 + "\n" for x in ("café,A", "café Twice,A A", "Twice café,")),
    "episode": "*QUERY*\nIN: b OUT: B\n*SUPPORT*\nIN: café OUT: A\nIN: café Twice OUT: A A\n"
    "IN: Twice café OUT:\n*GRAMMAR*\nb -> B\n",
    "json columns": '{"completion": ["A", "A A", ""], '
    '"prompt": ["café", "café Twice", "Twice café"]}',
    "json map": '{"café": "A", "café Twice": ["A", "A"], "Twice café": ""}',
    "json wrapper": '{"about": {"v": "1"}, "tags": ["x"], "rows": [["café", "A"], '
    '["café Twice", "A A"], ["Twice café", ""]]}',
    "json table": '[["out", "in"], ["A", "café"], ["A A", "café Twice"], ["", "Twice café"]]',
    "quoted tsv": 'in\tout\ncafé\tA\n"café\tTwice"\t"A\n\nA"\n"Twice\ncafé"\t""\n',
    "nested": '{"n": 1, "x": {"tgt": "A", "src": "café"}}\n'
    '{"x": {"tgt": "A A", "src": "café Twice"}}'
    '\n{"x": {"tgt": "", "src": "Twice café"}}',
}
SAVINGS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "bom, crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "fenced": lambda text: f"```text\n{text}\n```\n".encode(),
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
    ("text", "argument", "options"),
    [
        ("say,do\na,A\na a,A A\n", "`header=False`", {"header": True}),
        (
            "x,y,z\nq,a,A\nq,a a,A A\n",
            "`header=True`",
            {"input_column": "y", "output_column": "Z"},
        ),
        ("input,source,output\nq,a,A\nr,a a,A A\n", "`input_column`", {"input_column": "2"}),
        ("a:A\na a:A A\n", "`delimiter`", {"delimiter": ":"}),
        ("a => A\na a => A A\n", "`delimiter`", {"delimiter": " => "}),
        ('{"x": [["b", "B"]], "y": [["a", "A"], ["a a", "A A"]]}', "`section`", {"section": "y"}),
        (
            '{"id": 1, "t": {"to": "A", "of": "a"}}\n{"id": 2, "t": {"to": "A A", "of": "a a"}}',
            "`input_column`",
            {"input_column": "t.of", "output_column": "t.to"},
        ),
    ],
)
def test_an_ambiguous_file_names_the_argument_that_settles_it(read, text, argument, options):
    with pytest.raises(mirage.InputError, match=argument):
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
        ('{"input": "\\ud800", "output": "A"}\n', ":1: .* half of a character"),
        ('["a", "A"]\n["b", "B\\u0007"]\n', ":2: .* a control character"),
        ("{'input': 'a', 'output': 'A'}\n", ":1: this is not valid JSON"),
        ('{"data": [\n["a", "A"],\n["b" "B"]]}', ":3: this is not valid JSON"),
        ('{"data": [["a", "A"], ["b"]]}', ": example 2: expected a command"),
        ('{"input": ["a", "a a"], "output": ["A"]}', "2 commands but 1 outputs"),
        ("*QUERY*\nIN: a OUT: A\n*QUERY*\nIN: b OUT: B\n", ":3: a second"),
        pytest.param("a,A,\n" * 2500 + "b,B,C\n", ":2501: expected 2 columns", id="late cell"),
        ("input,output\n" + "a " * 1001 + ",A\n", ":2: .* limit of 1,000"),
        pytest.param('{"a":' * 600 + "1" + "}" * 600, "too deeply nested", id="deep JSON"),
        ("[]", "no pairs"),
        ("input,output\n", "no pairs"),
        ("", "no pairs"),
    ],
)
def test_a_bad_row_is_never_dropped(read, text, cause):
    with pytest.raises(mirage.InputError, match=f"f.dat.*{cause}"):
        read(text)


def test_a_first_row_is_data_if_its_words_or_its_style_return(read):
    assert len(read("input\tIN\ninput twice\tIN IN\n")) == 2
    assert len(read('[["in", "OUT"], ["up", "UP"]]')) == 2
    assert len(read("turn\t\nturn left\tL\n")) == 2
    assert len(read("jump\tJ\nwalk\tW\nwalk twice\tW W\n")) == 3


@pytest.mark.parametrize(
    ("text", "pairs", "note"),
    [
        ("7 - 6\t1\n9\t9\n", ["7 - 6 -> 1", "9 -> 9"], "1: read as a pair; if it is the header"),
        (
            "on\tON\nin\tOUT\noff\tOFF\n",
            ["on -> ON", "in -> OUT", "off -> OFF"],
            "2: read as a pair",
        ),
        ("a\tb\nin\tout\na a\tb b\n", ["a -> b", "in -> out", "a a -> b b"], "2: read as a pair"),
        ("in\tOUT\nin x\tOUT OUT\n", ["in x -> OUT OUT"], "1: read as the header; if it is a pair"),
        ("say,DO\na,A\na a,A A\n", ["say -> DO", "a -> A", "a a -> A A"], "`header=True`"),
        ("n,word\n1,one\n2,two\n", ["1 -> one", "2 -> two"], "`header=False`"),
        ("By,Kim\ninput,output\na,A\n", ["a -> A"], "1: read as a title"),
        ("input,output\n# b,B\na,A\n", ["a -> A"], "2: read as a comment"),
        ("input,output\n#b,B\n", ["#b -> B"], "2: read as a pair, not as a comment"),
        ("# a\tH\na # a\tH A\n", ["# a -> H", "a # a -> H A"], "1: read as a pair, not as"),
        ("output,x\nA,a\n", ["a -> A"], "read 'x' as the commands and 'output' as the actions"),
        ('{"y": "a", "x": "A"}\n{"y": "b", "x": "B"}', ["a -> A", "b -> B"], "read 'y' as the"),
        ('{"a": "A", "b": "B"}', ["a -> A", "b -> B"], "read the keys 'a', 'b' as commands"),
        ('{"a": "B", "a": "A"}', ["a -> A"], "only the last value is read: 'a'"),
        (
            '{"in": ["a", "b"], "out": ["A", "B"]}',
            ["a -> A", "b -> B"],
            "read the lists as columns",
        ),
        ('{"in": ["a", "x"], "out": ["A"]}', ["a x -> A"], "the whole file as one pair"),
        ('[["in", "out"], ["a", "A"]]', ["a -> A"], "1: read as the header"),
        ('in,out\na,"[1, 2]"\nb,[]\n', ["a -> 1 2", "b -> "], "column 2 as lists"),
    ],
)
def test_a_guess_comes_with_a_note(read, caplog, text, pairs, note):
    assert list(map(str, read(text))) == pairs
    assert note in caplog.text


@pytest.mark.parametrize("layout", ["in_out", "tsv", "csv", "index", "jsonl", "json columns"])
def test_a_clean_file_gets_no_note(read, caplog, layout):
    read(LAYOUTS[layout])
    assert not caplog.text


def test_a_long_run_of_one_note_is_cut_short(read, caplog):
    read("in,out\na,A\n" + "# b\n" * 99)
    assert len(caplog.messages) == 11
    assert "further ones are not listed" in caplog.messages[-1]


@pytest.mark.parametrize("command", ["[ [ a ] ]", "[", '[ "a" ]', '{ "a" }', "[[1, 2]]", '5" x'])
def test_brackets_and_quotes_in_a_command_are_words(read, command):
    assert read(f"{command}\tA\nb\tA\n") == [mirage.Pair(command, "A"), mirage.Pair("b", "A")]


def test_quoted_cells_keep_their_quotes_delimiters_and_lines(read):
    pairs = read('input,output\n"say ""a"" , b" ,"A\n# B"\n"# c",C\n')
    assert pairs == [mirage.Pair('say "a" , b', "A # B"), mirage.Pair("# c", "C")]
    assert [pair.line for pair in pairs] == [2, 4]


@pytest.mark.parametrize(
    "text", ["IN: a OUT: A", "a\tA", "input,output\na,A", '["a", "A"]', '{"data": [["a", "A"]]}']
)
def test_columns_are_chosen_by_number_in_every_format(read, text):
    assert read(text, input_column="2", output_column="1") == [mirage.Pair("A", "a")]


def test_columns_meant_for_another_file_get_a_note(read, caplog):
    assert read("IN: a OUT: A", input_column="say") == [mirage.Pair("a", "A")]
    assert "the chosen columns do not apply" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "*SUPPORT*\nIN: a OUT: A\n\n*QUERY*\nIN: b OUT: B\n",
        "a\tA\n*Test*\nb\tB\n",
        json.dumps({"test": [["b", "B"]], "dev": [["c", "C"]], "train": [{"in": "a", "out": "A"}]}),
        json.dumps({"support": {"a": "A"}, "query": {"input": ["b"], "output": ["B"]}}),
    ],
)
def test_an_episode_gives_its_training_or_its_test_pairs(read, text):
    assert read(text) == [mirage.Pair("a", "A")]
    assert read(text, section="test") == [mirage.Pair("b", "B")]


def test_parallel_files_are_paired_line_by_line(read):
    pairs = read("a, b\n\nIN: c\n\n", targets=gzip.compress(b"A\tB\r\n\r\n\r\n"))
    assert pairs == [mirage.Pair("a, b", "A B"), mirage.Pair("IN: c", "")]
    assert [pair.line for pair in pairs] == [1, 3]
    with pytest.raises(mirage.InputError, match=r"f\.dat:2: this line has no partner"):
        read("a\nb\n", targets=b"A\n")
    with pytest.raises(mirage.InputError, match=r"f\.dat:2: no command stands here"):
        read("a\n", targets=b"A\nB\n")
    with pytest.raises(mirage.InputError, match="`targets`"):
        read("a\nb\n")


def test_bytes_are_contents_unless_they_name_a_file(tmp_path):
    (tmp_path / "f").write_text("a\tA\n")
    assert mirage.read_pairs(bytes(tmp_path / "f")) == mirage.read_pairs(b"a\tA\n")
    assert mirage.read_commands(b"a\n\nb  c") == [(1, "a"), (3, "b c")]


def test_another_encoding_gets_a_note_and_can_be_named(read, caplog):
    data = "in\tout\nπάω\tΠΩ\n".encode("cp1253")
    assert read(data, encoding="cp1253") == [mirage.Pair("πάω", "ΠΩ")]
    assert not caplog.text
    read(data)
    assert "read as cp1252" in caplog.text
    assert "`encoding`" in caplog.text
    with pytest.raises(mirage.InputError, match="no text encoding called 'greekish'"):
        read(data, encoding="greekish")


@pytest.mark.parametrize("row", ["a\tA\n", "IN: a OUT: A\n\n", '["a", "A"]\n'])
def test_the_number_of_pairs_is_limited(read, monkeypatch, row):
    monkeypatch.setattr(limits, "MAX_FILE_PAIRS", 3)
    assert len(read(row * 3)) == 3
    with pytest.raises(mirage.LimitError, match="limit of 3 pairs"):
        read(row * 4)


@pytest.mark.parametrize(
    ("text", "words", "most_bytes"),
    [('a\t"' + "GO " * 200_000 + '"\n', 200_000, 8e6), ("a,A\n" * 20_000, 20_000, 3.5e6)],
    ids=["a huge cell", "short rows"],
)
def test_memory_is_in_proportion_to_the_file(text, words, most_bytes):
    mirage.read_pairs(b"a,A")  # The first call imports a library.
    tracemalloc.start()
    try:
        pairs = mirage.read_pairs(text.encode())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(len(pair.actions) for pair in pairs) == words
    assert peak < most_bytes


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("""{"in": "['a']", "out": "['A']"}\n{"in": "('a', 'a')", "out": "['A', 'A']"}""", {}),
        ("""{"in": ["['a']", "['a', 'a']"], "out": ["['A']", "['A' 'A']"]}""", {}),
        ("IN: ['a'] OUT: ['A']\nIN: ['a', 'a'] OUT: ['A', 'A']\n", {}),
        ("['a']\n['a', 'a']\n", {"targets": b"['A']\n['A', 'A']\n"}),
    ],
)
def test_printed_lists_are_lists_in_every_format(read, caplog, text, options):
    assert list(map(str, read(text, **options))) == ["a -> A", "a a -> A A"]
    assert "read the cells of column 2 as lists of words" in caplog.text


@pytest.mark.parametrize("section", ["train", "SUPPORT"])
@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("*SUPPORT*\n*QUERY*\nb\tB\n", "query", "'SUPPORT' holds no pairs"),
        ("*QUERY*\nb\tB\n", "query", "only the test section 'QUERY'"),
        ('{"train": [], "test": [["b", "B"]]}', "test", "'train' holds no pairs"),
        ('{"test_set": [["b", "B"]]}', "test_set", "only the test section 'test_set'"),
    ],
)
def test_a_test_section_is_read_only_if_it_is_named(read, text, name, cause, section):
    with pytest.raises(mirage.InputError, match=cause):
        read(text, section=section)
    assert read(text, section=name) == read(text, section="test") == [mirage.Pair("b", "B")]


def test_an_empty_section_is_not_replaced_by_another(read):
    with pytest.raises(mirage.InputError, match="'QUERY' holds no pairs"):
        read("*SUPPORT*\na\tA\n*QUERY*\n", section="test")
    assert read('{"train": {"a": "A"}, "test": [["b", "B"]]}') == [mirage.Pair("a", "A")]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("command", ["in: a out: b", "IN: a OUT: b", "in: a"])
def test_a_command_may_start_as_a_line_of_scan_does(read, separator, command):
    rows = [(command, "A B"), ("a", "A")]
    for order in (rows, rows[::-1]):
        assert read("\n".join(map(separator.join, order))) == mirage.as_pairs(order)


def test_lines_of_scan_may_have_tabs_commas_and_a_title(read):
    pairs = read("Moves, v2\nIN: a , b\tOUT: A B\nin:\ta\tout:\tA\n")
    assert list(map(str, pairs)) == ["a , b -> A B", "a -> A"]


@pytest.mark.parametrize(
    "text",
    [
        '\n{"in": [], "out": [0]}\n{"in": [1, 2], "out": [3]}',
        '\n["", ""]\n["1 2", "3"]',
        'in,out\n[],3\n"[1, 2]",3',
        "id,in,out\n1,,\n2,1 2,3",
        "\nIN: OUT:\nIN: 1 2 OUT: 3",
    ],
)
def test_an_example_with_an_empty_command_is_left_out_with_a_note(read, caplog, text):
    assert read(text) == [mirage.Pair("1 2", "3")]
    assert "f.dat:2: left out, since the command is empty" in caplog.text


TASKS = [{"id": x, "support": [[x, x.upper()]], "query": [[f"{x} {x}", "Q"]]} for x in "ab"]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, TASKS)),
        json.dumps(TASKS),
        json.dumps({"tasks": TASKS}),
        json.dumps(dict(zip("xy", TASKS, strict=True))),
    ],
)
def test_one_of_several_tasks_is_picked_by_its_number(read, text):
    for episode in (None, 3):
        with pytest.raises(mirage.InputError, match=r"is a task .* `episode`, .* from 1 to 2"):
            read(text, episode=episode)
    assert read(text, episode=2) == [mirage.Pair("b", "B")]
    assert read(text, episode=1, section="test") == [mirage.Pair("a a", "Q")]


def test_a_task_may_be_one_list_of_examples(read, caplog):
    tasks = [{"name": x, "examples": [{"input": x, "output": "X"}]} for x in "ab"]
    assert read(json.dumps(tasks), episode=2) == [mirage.Pair("b", "X")]
    assert "does not apply" not in caplog.text
    read("a\tA\n", episode=2)
    assert "`episode` does not apply here" in caplog.text


WIDE = {
    "table": "stem,form,tag,set\ngo,went,PAST,old\ngo,go,,7\n",
    "lists": "stem\tform\ttag\tset\n['go']\twent\t['PAST']\told\n['go']\tgo\t[]\t7\n",
    "records": '{"stem": "go", "form": "went", "tag": ["PAST"], "set": "old"}\n'
    '{"set": 7, "stem": "go", "form": "go", "tag": ""}',
    "columns": '{"stem": ["go", "go"], "form": ["went", "go"], "tag": ["PAST", ""], '
    '"set": ["old", 7]}',
}


@pytest.mark.parametrize("layout", WIDE)
@pytest.mark.parametrize("joined", ["stem,tag", "stem, 3", ["Stem", 3]])
def test_several_columns_make_a_command_and_another_its_group(read, layout, joined):
    pairs = read(WIDE[layout], input_column=joined, output_column="form", group_column="set")
    assert [(str(x), x.group) for x in pairs] == [("go PAST -> went", "old"), ("go -> go", "7")]


def test_a_name_with_a_comma_is_one_column_and_only_commands_are_joined(read):
    text = "a\tb\ta,b\tout\nw\tx\ty\tZ\n"
    assert read(text, input_column="a,b") == [mirage.Pair("y", "Z")]
    with pytest.raises(mirage.InputError, match="`output_column` takes one column"):
        read(text, input_column="3", output_column="1,2")


def test_the_group_leaves_two_columns_for_the_pair_and_must_exist(read):
    for text, column in [("a\tA\tx\na a\tA A\ty\n", 3), ("x,a,A\ny,a a,A A\n", 1)]:
        pairs = read(text, group_column=column)
        assert [(str(x), x.group) for x in pairs] == [("a -> A", "x"), ("a a -> A A", "y")]
    for text in ("a\tA\na a\tA A\n", "IN: a OUT: A", '["a", "A"]'):
        with pytest.raises(mirage.InputError, match="`group_column`"):
            read(text, group_column=3)


def test_quoted_cells_between_tabs_keep_their_lines_and_a_lone_quote_is_a_word(read):
    pairs = read('"in"\t"out"\t"n"\n"a ""b""\nc"\t"A\tB"\t"1"\n"d"\t"D"\t"2"\n')
    assert [(str(x), x.line) for x in pairs] == [('a "b" c -> A B', 2), ("d -> D", 4)]
    rows = [('" a', "OPEN A"), ('a "', "A CLOSE"), ('"', '"'), ("a", '"A'), ("a a", 'A A"')]
    assert read("\n# note\n".join(map("\t".join, rows))) == mirage.as_pairs(rows)


def chat(*turns, **keys):
    return {**keys, "messages": [{"role": role, "content": text} for role, text in turns]}


def test_a_chat_gives_the_turns_of_the_user_and_of_the_assistant(read):
    parts = [{"type": "text", "text": word} for word in ("café", "Twice")]
    chats = [
        chat(("system", "Be brief."), ("user", "café"), ("assistant", "A")),
        chat(("user", parts), ("assistant", "A A"), source="web"),
        chat(("developer", "Hush."), ("User", "Twice café"), ("assistant", "")),
    ]
    assert read("\n".join(map(json.dumps, chats))) == PAIRS
    assert read(json.dumps(chats)) == read(json.dumps({"train": chats})) == PAIRS
    assert mirage.as_pairs(chats) == PAIRS
    for one, pair in zip(chats, PAIRS, strict=True):
        assert read(json.dumps(one)) == [pair]


@pytest.mark.parametrize(
    ("turns", "cause"),
    [
        ([("user", "a"), ("assistant", "A")] * 2, "expected one turn of the user"),
        ([("user", "a")], "expected one turn of the user"),
        ([("assistant", "A"), ("user", "a")], "expected one turn of the user"),
        ([("user", [{"type": "image"}]), ("assistant", "A")], "a part that is not text"),
    ],
)
def test_a_chat_that_is_not_one_exchange_is_refused_unless_it_is_not_read(read, turns, cause):
    with pytest.raises(mirage.InputError, match=f"f.dat:1: .*{cause}"):
        read(json.dumps(chat(*turns)))
    assert read(json.dumps(chat(*turns, input="b", output="B"))) == [mirage.Pair("b", "B")]


def tenses(verbs):
    """All rows of one tense come first, so the two forms of a verb stand far apart."""
    return [
        {"id": f"{tense}{i}", "input": f"v{i}", "tense": tense, "output": f"v{i} {ending}"}
        for tense, ending in (("past", "ed"), ("now", "s"))
        for i in range(verbs)
    ]


def as_csv(records):
    return "\n".join(map(",".join, [records[0], *map(dict.values, records)]))


@pytest.mark.parametrize("verbs", [2, 1_200])
@pytest.mark.parametrize("write", [as_csv, json.dumps])
def test_a_column_that_decides_the_output_must_be_joined_or_left_out(read, caplog, write, verbs):
    text = write(tenses(verbs))
    with pytest.raises(mirage.InputError, match=r"'tense' decides .*`input_column='input,tense'`"):
        read(text)
    assert str(read(text, input_column="input,tense")[0]) == "v0 past -> v0 ed"
    assert not caplog.text
    assert str(read(text, input_column="input")[0]) == "v0 -> v0 ed"
    assert "'tense' decides" in caplog.text


def test_a_system_turn_or_a_column_in_python_may_decide_the_output():
    chats = [
        chat(("system", x["tense"]), ("user", x["input"]), ("assistant", x["output"]))
        for x in tenses(2)
    ]
    columns = {key: [row[key] for row in tenses(2)] for key in ("input", "tense", "output")}
    for examples, option in ((chats, "messages.user,messages.system"), (columns, "input,tense")):
        with pytest.raises(mirage.InputError, match=f"`input_column='{option}'`"):
            mirage.as_pairs(examples)
        assert str(mirage.as_pairs(examples, option)[0]) == "v0 past -> v0 ed"


def test_a_column_is_not_blamed_for_a_wrong_label_or_for_numbering_the_rows(read, caplog):
    rows = tenses(40)
    assert len(read(as_csv(rows[:41]))) == 41
    assert "left out 'id', 'tense'" in caplog.text
    assert len(read(as_csv([row | {"tense": "any"} for row in rows]))) == 80

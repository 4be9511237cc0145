"""Word classes, cases, heads, and patterns that continue one another."""

import dataclasses
import pickle

import pytest

import mirage_jax as mirage


@pytest.fixture(scope="module")
def sentences(root):
    return mirage.read_grammar(root / "tests/grammars/sentences.grammar")


def run(text, command):
    grammar = mirage.parse_grammar(text)
    assert mirage.parse_grammar(str(grammar)) == grammar == pickle.loads(pickle.dumps(grammar))
    return " ".join(mirage.interpret(grammar, command))


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("Emma ate", "eat ( agent = Emma )"),
        ("the cake rolled", "roll ( theme = * cake )"),
        ("Emma rolled a cake", "roll ( agent = Emma , theme = cake )"),
        ("a cat next to Emma ate", "eat ( agent = cat ( nmod . beside = Emma ) )"),
        ("Emma gave the cat a cake", "give ( agent = Emma , recipient = * cat , theme = cake )"),
        ("Emma gave a cake to Emma", "give ( agent = Emma , theme = cake , recipient = Emma )"),
        ("Emma was given a cake", "give ( recipient = Emma , theme = cake )"),
        ("Emma was given cake by cat", "give ( recipient = Emma , theme = cake , agent = cat )"),
        ("Emma said that a cat ate", "say ( agent = Emma , ccomp = eat ( agent = cat ) )"),
    ],
)
def test_a_sentence_gets_its_frame(sentences, model, command, output):
    assert run(str(sentences), command) == output
    assert " ".join(model.solve(sentences, command, check=False)[0].output) == output


OPTIONAL = """
a -> A
b -> B
( $1 ) -> $1
@2 if $1 then $2         -> [ $1 $2 ]
@2 if $1 then $2 else $3 -> { $1 $2 $3 }
@1 $1 and $2             -> $1 $2
"""


def test_an_optional_part_belongs_to_the_nearest_keyword_and_holds_nothing_looser():
    assert run(OPTIONAL, "if a then if b then a else b") == "[ A { B A B } ]"
    assert run(OPTIONAL, "if a then ( if b then a ) else b") == "{ A [ B A ] B }"
    assert run(OPTIONAL, "if a then ( a and b ) else b") == "{ A A B B }"
    with pytest.raises(mirage.InputError, match="put brackets around it"):
        run(OPTIONAL, "if a then a and b else b")


AGREEMENT = """
house -> casa @feminine
dog -> perro
@3 old $1          -> $1 viejo
@3 old $1@feminine -> $1 vieja
@4 $1 of $2        -> $1 de $2
@4 $1 's $2        -> $2 de $1 @head $2
@2 she $1@feminine -> ella
"""


def test_a_case_tests_the_head_word():
    assert run(AGREEMENT, "old old house") == "casa vieja vieja"
    assert run(AGREEMENT, "old dog of house") == "perro de casa viejo"
    assert run(AGREEMENT, "old dog 's house") == "casa de perro vieja"
    with pytest.raises(mirage.InputError, match=r"\$1 has the head word 'dog' \(no class\)"):
        run(AGREEMENT, "she old dog")


def test_the_case_with_most_conditions_applies_and_among_equals_the_first():
    first, second = "@1 $1=T or $2 -> first\n", "@1 $1 or $2[-1]=T -> second\n"
    rest = "t -> T\nf -> F\nft -> F T\n@1 $1 or $2 -> none\n@1 $1=F or $2=T -> both\n"
    commands = ["t or t", "f or t", "ft or ft", "f or f"]
    assert [run(first + second + rest, x) for x in commands] == ["first", "both", "second", "none"]
    assert run(second + first + rest, "t or t") == "second"


def test_settings_leave_classes_and_values_alone():
    text = "@case ignore\n@split punctuation\n@keywords V-1\nx -> a.B\ngo -> GO @V-1\n"
    assert run(text + "@1 $1@V-1 $2=a.B -> $1", "Go X") == "GO"


def test_a_pattern_without_an_argument_is_a_phrase_and_a_class_word_is_never_copied():
    text = "@unknown copy\n@keywords d n\nthe -> * @d\ncat -> CAT @n\n$1@d $2@n -> $2 $1\n"
    assert run(text + "@1 $1 twice -> $1 $1", "the cat twice dog") == "CAT * CAT * dog"
    with pytest.raises(mirage.InputError, match="'cat' at position 1 is a word of the keyword"):
        run(text, "cat")


def test_rules_are_printed_before_the_lexicon_which_is_grouped_by_class(sentences):
    lines = str(sentences).splitlines()
    assert lines[:2] == ["# mirage grammar 3", "@keywords dative preposition verb"]
    assert all("$1" in line for line in lines[2:13])
    assert lines[-2:] == ["said -> say @verb", "rolled -> roll @verb @unaccusative"]
    assert sentences.primitives["ate"] == ("eat",)
    assert sentences.classes["dative"] == ("gave", "given")
    with pytest.raises(mirage.InputError, match="no word has the class"):
        dataclasses.replace(sentences, classes={})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("@1 $1 / $2 / $3 -> $1", r"'/' stands twice .* write '\$1 / \$2'"),
        ("@1 old $1@femnine -> $1", "no word has the class 'femnine'; a word's classes follow"),
        ("@1 old $1@nuon -> $1", "no word has the class 'nuon'; the nearest class is 'noun'"),
        ("three -> $(1+2)", "no arguments for the formula .* write its value"),
        ("@keywords verb", "no word has the class 'verb'"),
        ("@keywords", "takes the names of classes"),
        ("@1 $1 $2@noun $3 -> $1", "add the line '@keywords noun'"),
        ("b -> @noun B", "classes follow a primitive's actions"),
        ("@1 not $1= T -> F", "no space, as in"),
        ("@1 not $1 -> US$5", "a \\$ before a digit is written"),
        ("@1 $1 x -> $($1 + 1", "closing parenthesis"),
        ("@1 $1 x -> $($1 / 2)", r"is no formula: .* //"),
        ("@1 $1 x -> $($2 + 1)", r"uses \$2"),
        ("@1 $($1) x -> $1", "belongs after the arrow"),
        ("@1 $1 x -> $1 @head $2", r"uses \$2"),
        ("@1 $1 x -> @head $1 $1", "@head ends a schema"),
    ],
)
def test_a_refused_line_gets_its_number_the_cause_and_advice(line, cause):
    with pytest.raises(mirage.InputError, match=f"^my.txt:2: .*{cause}") as error:
        mirage.parse_grammar("\ufeffa -> A @noun\n" + line, "my.txt")
    assert "line 2" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@1 not $1=A -> B\n@2 not $1=B -> A", "differ in priority"),
        ("@1 not $1=A -> B\n@1 not $1=A -> A", "has two schemas .* keep one"),
        ("@1 if $1 then $2 -> $1\n@2 if $1 then $2 else $3 -> $1", "another priority"),
    ],
)
def test_a_conflict_of_cases_or_optional_parts_names_both_lines(text, cause):
    with pytest.raises(mirage.InputError, match=f"^my.txt:3: .*{cause}.*line 2"):
        mirage.parse_grammar("a -> A\n" + text, "my.txt")


@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("@1 old $1==casa -> B", "no rule writes the action '=casa'"),
        ("@1 old $1='casa' -> B", "so this case never applies"),
        ("@1 old $1[0]=house -> B", "no rule writes the action 'house'"),
        ("@1 old $1=7 -> B", "no rule writes the action '7'"),
        ("@1 old $1 = casa -> B", "the = in 'old $1 = casa' is read as a word"),
        ("@1 old $1 =casa -> B", "a test of a value has no spaces"),
        ("@2 $1 = null -> B", None),
        ("@1 old $1 = $2 -> B", None),
        ("@1 old $1=vieja -> B", None),
        ("@1 old $1=7 -> $($1 + 1)", None),
        ("@1 old $1=7 -> B\n@unknown numbers", None),
        ("@1 old $1=new -> B\n@unknown copy", None),
        ("cow -> vaca @femael", "no schema uses the class 'femael'; was 'female' meant?"),
        ("cow -> vaca @Female", "was 'female' meant?"),
        ("cow -> vaca @female, @noun", "the class 'female,'; was 'female' meant?"),
        ("cow -> vaca @noun,female", "was 'female' meant?"),
        ("dog -> perro @male @noun", None),
    ],
)
def test_a_slip_that_would_select_the_default_case_gets_a_note(line, note, caplog):
    rules = "house -> casa @female\n@1 old $1 -> $1 viejo\n@1 old $1@female -> $1 vieja\n"
    mirage.parse_grammar(rules + line, "my.txt")
    expected = [True] if note else []
    assert [x.startswith("my.txt:4: note: ") and note in x for x in caplog.messages] == expected


def test_a_slice_that_could_not_be_written_is_refused():
    with pytest.raises(mirage.InputError, match="400 digits"):
        mirage.Slice(0, 10**400)

import math
import random
import statistics
import subprocess
import sys

import pytest

import mirage_jax as mirage
from mirage_jax.grammar.formulas import Formula

FUNCTIONS = {
    "sum": sum,
    "product": math.prod,
    "max": max,
    "min": min,
    "len": len,
    "median": lambda numbers: math.floor(statistics.median(numbers)),
}
OPERATORS = {
    "+": int.__add__,
    "-": int.__sub__,
    "*": int.__mul__,
    "//": int.__floordiv__,
    "%": int.__mod__,
}


def run(template, *values):
    """The actions of a template whose two arguments have these actions."""
    first, second = [*values, "", ""][:2]
    grammar = mirage.parse_grammar(f"a -> {first}\nb -> {second}\n@1 $1 f $2 -> {template}")
    assert mirage.parse_grammar(str(grammar)) == grammar
    return " ".join(mirage.interpret(grammar, "a f b"))


def random_formula(rng, depth, number, numbers):
    """A formula, and a function that gives its value if `$1` is `number` and `$2` is `numbers`."""
    if depth == 0:
        constant, index = rng.randint(0, 12), rng.randint(-3, 2)
        leaves = [(constant, constant), ("$1", number), (f"$2[{index}]", numbers[index])]
        text, value = rng.choice(leaves)
        return str(text), lambda: value
    (a, left), (b, right) = (
        random_formula(rng, rng.randrange(depth), number, numbers) for _ in "ab"
    )
    name, sign = rng.choice(list(FUNCTIONS)), rng.choice(list(OPERATORS))
    space = rng.choice(["", " ", "  "])
    return rng.choice(
        [
            (f"({a}){space}{sign}{space}({b})", lambda: OPERATORS[sign](left(), right())),
            (f"-({a})", lambda: -left()),
            (f"{name}({space}$2[::2],{a})", lambda: FUNCTIONS[name]([*numbers[::2], left()])),
        ]
    )


def test_a_random_formula_has_the_value_that_python_gives():
    rng = random.Random(0)
    for _ in range(400):
        number, *numbers = (rng.randint(-20, 20) for _ in range(4))
        text, value = random_formula(rng, rng.randint(0, 3), number, numbers)
        arguments = f"$({text})", number, " ".join(map(str, numbers))
        try:
            expected = str(value())
        except ZeroDivisionError:
            with pytest.raises(mirage.InputError, match="divides by zero"):
                run(*arguments)
        else:
            assert run(*arguments) == expected


def test_random_text_is_a_formula_or_is_refused_and_never_breaks_anything():
    pieces = "$1 $2 $0 $3 1 0 00 99 ( ( ) ) [ ] : , + - * / % sum len repeat if not x _1 . ' ="
    rng, accepted = random.Random(0), 0
    for _ in range(6000):
        text = rng.choice(["", " "]).join(rng.choices(pieces.split(), k=rng.randint(1, 6)))
        try:
            assert Formula(Formula(text).text) == Formula(text)
            output = run(f"$({text})", "7", "3")
        except mirage.InputError:
            continue
        assert all(action.lstrip("-").isdigit() for action in output.split())
        accepted += 1
    assert accepted > 100


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os')", "open(1)", "$1.real", "[x for x in $1]", "lambda: 1", "sum", "x"),
        *("2 ** 9", "1 / 2", "1 << 9", "1.5", "1e9", "0x10", "1_0", "True", "'a'", "()", "1, 2"),
        *("sum()", "sum(*$1)", "sum($1)(1)", "repeat($1)", "$1[$2]", "$1[::0]", "$1[0][0]", "٣"),
        *(
            "",
            "$1 $2",
            "1$1",
            "$1$1",
            "$1234567890",
            "1 if 1 else 2",
            "9" * 101,
            "-" * 201 + "1",
            "(" * 9999,
        ),
    ],
    ids=lambda text: text[:20],
)
def test_anything_but_arithmetic_is_refused_when_it_is_read(text):
    with pytest.raises(mirage.InputError, match="formula"):
        Formula(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 + $1 / 2", "divide with //"),
        ("1 + $1 ** 2", "'$1 ** 2' cannot stand here"),
        ("1 + abs($1)", "'abs($1)' cannot stand here"),
        ("1 + n", "'n' cannot stand here"),
        ("repeat($1)", "as in repeat($1, $2)"),
    ],
)
def test_a_refusal_names_the_part_that_is_at_fault(text, cause):
    with pytest.raises(mirage.InputError) as refusal:
        Formula(text)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("template", "values", "output"),
    [
        ("$($1 * 100 + $2)", ("3", "007"), "307"),
        ("< $( $1 - $2 ) $1 >", ("3", "5"), "< -2 3 >"),
        ("$(median($1)) $(median($2))", ("1 2", "-1 -2"), "1 -2"),
        ("$(sum($1)) $(product($1)) $(len($1, $2))", ("", "x y"), "0 1 2"),
        ("$(repeat($1, $2))", ("A B", "3"), "A B A B A B"),
        ("$(repeat($1[::-1], $2 - 1))", ("A B", "3"), "B A B A"),
        ("$(repeat($1, $2)) END", ("A", "0"), "END"),
    ],
)
def test_a_formula_computes(template, values, output):
    assert run(template, *values) == output


FAILING = """
@unknown numbers
jump -> JUMP
( $1 ) -> $1
@3 $1 repeated $2 -> $(repeat($1, $2))
@3 $1 squared     -> $($1 * $1)
@3 $1 negated     -> $(-$1)
@3 $1 emptied     ->
@2 $1 over $2     -> $($1 // $2)
@1 not $1=0       -> 1
@1 max $1         -> $(max($1))
@1 product $1     -> $(product($1))
"""


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("1 over 0", "$($1 // $2) divides by zero"),
        ("( 1 over 0 ) emptied", "divides by zero"),
        ("jump squared", "'JUMP' stands where a number is wanted"),
        ("1 repeated 2 squared", "'1 1' stands where one number is wanted"),
        ("max 1 emptied", "no max of no numbers"),
        ("not 2", "no case of 'not $1' holds: $1 is '2'"),
        ("jump repeated ( 1 negated )", "nothing can be repeated -1 times"),
        ("jump repeated 99999999999", "the count 99999999999 is over the limit"),
        ("9" + " squared" * 7, "over the limit of 100 digits"),
        ("9" * 5000 + " negated", "over the limit of 100 digits"),
        ("max 1 repeated 10001", "more than the limit of 10,000 actions"),
        ("run repeated 2", "unknown word 'run'"),
        ("-1 negated", "unknown word '-1'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_failure_fails_its_own_command_with_the_cause(command, cause, model):
    grammar = mirage.parse_grammar(FAILING)
    with pytest.raises(mirage.InputError) as error:
        mirage.interpret(grammar, command)
    assert cause in str(error.value)
    before, failed, after = model.solve(grammar, ["8 over 2", command, "jump repeated 2"])
    assert (before.output, failed.output, after.output) == (("4",), None, ("JUMP", "JUMP"))
    assert cause in failed.error


UNDER_CAPS = """
import resource, sys
from mirage_jax import LimitError, interpret, parse_grammar
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
grammar = parse_grammar(sys.argv[1])
for command in sys.argv[2:]:
    try:
        print(len(interpret(grammar, command)))
    except LimitError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to a cap on memory")
def test_towers_keep_within_a_cap_on_memory_and_time(cli):
    sizes = {
        "9" + " repeated 9" * 6: str(9**6),
        "9" + " repeated 9" * 400: "refused",
        "9" + " repeated 1000000" * 400: "refused",
        "9 emptied" + " repeated 1000000" * 400: "0",
        "9 repeated 1000000" + " repeated 1" * 400: "1000000",
        "9" + " squared" * 900: "refused",
        "product 99 repeated 10000": "refused",
        "( product " * 150 + "1" + " repeated 999 )" * 150: "1",
    }
    program = [sys.executable, "-c", UNDER_CAPS, FAILING, *sizes]
    done = subprocess.run(program, env=cli.env, capture_output=True, text=True, check=True)
    assert done.stdout.split() == list(sizes.values())

import mirage_jax as mirage


def test_check_agrees_with_interpret_when_a_large_argument_is_dropped():
    grammar = mirage.parse_grammar("a -> A\n@2 $1 x -> $1 $1\n@1 $1 drop $2 -> $2")
    command = "a" + " x" * 40 + " drop a"
    assert mirage.interpret(grammar, command) == ("A",)
    assert mirage.check(grammar, [(command, "A"), (command, "A A")]).explained == 1


def test_check_agrees_with_interpret_on_a_command_over_the_limit():
    grammar = mirage.parse_grammar("a -> A\n@1 $1 $2 -> $1 $2")
    fit = mirage.check(grammar, [("a " * n, "A " * n) for n in (500, 501)])
    assert [len(pair.command) for pair in fit.unexplained] == [501]


def test_an_extractor_may_return_patterns_and_loses_only_unused_rules():
    used = "@case ignore\n@split punctuation\nPick Up -> GRAB\n( $1 ) -> $1\n@1 $1 x -> $1 $1[0]"
    offered = mirage.parse_grammar(used + "\n[ $1 ) -> $1\nrest -> REST")
    pairs = [("pick up", "GRAB"), ("(pick up) x", "GRAB GRAB")]
    assert mirage.induce(pairs, lambda pairs: offered) == mirage.parse_grammar(used)

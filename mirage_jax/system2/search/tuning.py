"""Every number that was tuned, with its reason. None was set for one task."""

# Bits. Words and actions cost the logarithm of how many there are, which needs no tuning.
MISS = 16  # Marks a pair as an exception: enough that one pair can teach a word's rule.
LONG_MISS = 24  # The most that its output adds, so that a wrong label does not pay for a rule.
RULE = 3  # Starts a rule.
PART = 2  # Says that an argument comes next, and which.
ODDITY = 8  # What people seldom write: a slice, a dropped argument, a word that does nothing.
SYNONYM = 12  # People give each meaning one word, so a second one is likelier to be a rule.
NESTED = 12  # A pattern that spells out another is a special case, which a slice may do without.
CARVED = 160  # Slices that take an argument apart at fixed places lose to a few classes that fit.
LEVEL = 2  # A priority level, so that levels merge unless a pair tells them apart.
CLASS = 40  # A class must save several rules, or `left` and `right` would become one.
OVERTURNED = 8  # In a revision, changing what a grammar has costs this much more than adding to it.
LOOSE_END = 2  # Each further value that a command leaves side by side, with no rule to join them.

# How much is looked at. More is slower, and was no better.
WORKING_SET = 200  # The pairs on which a move is judged.
FEW_PAIRS = 50  # With fewer, no syntax is read off, and an output that is partly right counts.
ALIKE = 6  # In a working set, the short ones that differ only by words of one cluster.
CHECKED = 1500  # The pairs on which starts are compared, beside a few for each word.
COUNTEREXAMPLES = 100  # The most that join the working set in one round.
SOURCES = 24  # The failing pairs that rules are read off at a time.
BATCHES = 3  # The batches of sources in a row that may give nothing.
LONGEST_SOURCE = 24  # In words. The spans of a command grow with its square.
READINGS = 40  # The ways to read one span as a pattern.
PATTERNS = 40  # The patterns for which templates are sought, of those seen most.
CANDIDATES = 12  # The rules that are tried on the working set, once one of them gains.
LONGEST_TEMPLATE = 32  # Parts. SCAN needs 8, and COGS 17.
USES = 40  # The pairs from which a word's value is guessed.
SETTLED = 10  # A rule that explains this many pairs is not bent for the sake of one more.
SHORT_PHRASE = 2  # In words. One pair may define such a phrase, but would only store a longer one.
FEW_OUTPUTS = 16  # With no more outputs than this, each can be tried as an argument's value.
SKELETONS = 6  # The most skeletons that are fitted.
LONG_PHRASE = 5  # In words. A phrase of this length is one word to every stage.
RICH = 10  # With this many nouns, and half as many words in classes, frames are tried first.
OPEN_VOCABULARY = 20  # With this many copied words, unknown words are copied too.

# Shares.
LINKED = 0.6  # A word owns an action that it explains this often, compared with the best word.
NEARLY_ALL = 0.9  # Leaves room for a few wrong labels, and for slices that cut a value.
CLOSE = 0.5  # A grammar that explains this share is worth rebuilding in parts.

# Annealing, in bits.
HOT, COLD = 8.0, 0.5
STEPS = 100  # For each word.
SECOND_CHANGE = 0.3  # The chance that a mutation changes a second rule.
REPEATS = 4  # The most times that a mutation repeats the arguments.

# Work, in the units of `Effort`.
SLICE = 2e5  # Enough for a good start to reach most grammars.
PROGRESS = 0.7  # A start whose misses fall to this share in one slice goes on at once.
SLACK = 1.5  # A grammar may grow to this multiple of the best cost before it is given up.
START = 1.5e6  # One start cannot use up what the others need.
PASSES = 50  # The passes over its working set in which the fit of a skeleton must make progress.
PATIENCE = 6  # The restarts in a row that may find nothing cheaper.

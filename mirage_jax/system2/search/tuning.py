"""Every number that was tuned, with its reason. None was set for one task."""

# Bits. Words and actions cost the logarithm of how many there are, which needs no tuning.
MISS = 16  # Marks a pair as an exception: enough that one pair can teach a word's rule.
RULE = 3  # Starts a rule.
PART = 2  # Says that an argument comes next, and which.
ODDITY = 8  # What people seldom write: a slice, a dropped argument, a word that does nothing.
LEVEL = 2  # A priority level, so that levels merge unless a pair tells them apart.
CLASS = 40  # A class must save several rules, or `left` and `right` would become one.
LOOSE_END = 2  # Each further value that a command leaves side by side, with no rule to join them.

# How much is looked at. More is slower, and was no better.
WORKING_SET = 200  # The pairs on which a move is judged.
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

# Shares.
LINKED = 0.6  # A word owns an action that it explains this often, compared with the best word.
ALIKE = 0.6  # Two words are in one cluster if their neighbours overlap this much on each side.
CLOSE = 0.5  # A grammar that explains this share is worth rebuilding in parts.

# Annealing, in bits.
HOT, COLD = 8.0, 0.5
STEPS = 100  # For each word.

# Work, in the units of `Effort`. A million takes about three seconds.
WHOLE = 8e6  # A search that finds nothing gives up by itself within the default time budget.
START = 1.5e6  # One start cannot use up what the others need.
PATIENCE = 6  # The restarts in a row that may find nothing cheaper.

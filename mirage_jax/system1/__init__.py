"""System 1: a Transformer that reads a grammar and performs one step of decomposition.

Array names end in their axes:

    G  rows in a batch; each row has one grammar
    S  slots in a grammar: one per keyword, padded to `vocab.SLOTS`
    T  tokens in a slot
    K  examples packed into a row
    L  tokens in one example
    N  tokens in a row
    C  blocks in a row, for windowed attention
    Q  queries in a block
    M  keys that a block can see
    H  attention heads
    E  features in a head
    D  features in the model
    V  tokens in the vocabulary
    B  grammars in the buffer
"""

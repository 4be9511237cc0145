"""Reading and writing example pairs, and the public benchmarks. No JAX.

A file is read in four steps, which `readers` takes in turn:

1. Bytes become text, in `mirage_jax.files`.
2. Each format becomes rows with named columns: `line_formats`, `delimited`, `json_text` or
   `binary_formats`. `tables` finds the header of plain rows, and `objects` opens records.
3. `columns` takes the command and the actions out of each row.
4. `pairs` splits them into words.
"""

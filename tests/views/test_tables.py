import re

from mirage_jax.views.tables import Table


def test_a_cell_stays_text_in_every_form():
    table = Table("t", [("a", "b", "c"), ("=1|<b>", "5% ± x_y", "1.00")])
    markdown, latex = (re.sub(" +", " ", text) for text in (table.markdown(), table.latex()))
    assert markdown.endswith("| =1\\|\\<b\\> | 5% ± x_y | 1.00 |\n")
    assert table.csv() == "a,b,c\n'=1|<b>,5% ± x_y,1.00\n"
    assert r"=1\textbar{}\ensuremath{<}b\ensuremath{>} & 5\% $\pm$ x\_y & 1.00 \\" in latex


def test_a_table_without_rows_has_its_header():
    assert "Category" in Table("t", [("Category", "Score")]).markdown()

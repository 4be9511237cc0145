import re

import mirage_jax as mirage


def test_help_groups_the_settings_and_gives_each_presets_values(run):
    out, _ = run("train", "--help")
    shown = dict(re.findall(r"^  --(?:\[no\])?(\w+):(?:.|\n {6})*?(tiny: .*)", out, re.MULTILINE))
    names = ("tiny", "base", "paper", "paper_deep", "accelerator")
    presets = {name: mirage.preset(name).settings() for name in names}
    assert shown == {
        flag: ", ".join(f"{name}: {settings[flag]}" for name, settings in presets.items())
        for flag in presets["base"]
    }
    assert "\n\nThe network\n  --width:" in out

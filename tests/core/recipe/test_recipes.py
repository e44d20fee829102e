import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dakit.recipe.blocks import read_block
from dakit.recipe.json_schema import recipe_schema
from dakit.recipe.resolve import parse_overrides
from dakit.recipe.schema import STAGE_KEYS, load_recipe
from dakit.registry.catalog import catalog
from dakit.utils.errors import UserError


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, kind="aspects", encoding="utf-8"):
        (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
        return load_recipe(tmp_path / "mine.yaml", kind, parse_overrides(overrides))

    return load


def test_blocks_merge_a_new_type_replaces_and_null_removes(load):
    text = "extends: difd\nhead: {hidden: 7}\nlosses:\n  align: {type: coral}\n  aspects: null"
    plain = load(text).dump()
    assert plain["head"]["hidden"] == 7
    assert plain["head"]["type"] == "mlp"
    assert plain["losses"]["align"] == {"type": "coral", "weight": 1.0}
    assert list(plain["losses"]) == ["task", "align"]


def test_when_picks_by_kind_and_a_child_outranks_its_parents_when(load):
    text = "extends: naive\ntrain: {batch_size: 5}\nwhen: {documents: {train: {epochs: 2}}}"
    aspects, documents = (load(text, kind=kind) for kind in ("aspects", "documents"))
    assert (aspects.encoder.name, documents.encoder.name) == ("aspect-attention", "han")
    assert aspects.stages[0].train.batch_size == 5
    assert aspects.stages[0].train.epochs != documents.stages[0].train.epochs == 2


def test_a_when_inside_another_needs_both_cases(tmp_path):
    text = "extends: naive\nwhen: {documents: {seed: 1, when: {ratings: {seed: 2}}}}"
    cases = ("documents", "ratings"), ("documents", "classification"), ("aspects", "ratings")
    (file := tmp_path / "mine.yaml").write_text(text)
    assert [load_recipe(file, kind, {}, task).seed for kind, task in cases] == [2, 1, 0]


def test_an_exponent_is_a_number_in_a_file_and_in_an_override(load):
    assert parse_overrides(["a=1e-4"]) == {"a": 1e-4}
    plain = load("extends: naive\ntrain: {optimizer: {lr: 1e-4}}").dump()
    assert plain["train"]["optimizer"]["lr"] == 1e-4


def test_overrides_reach_every_stage_list_items_and_bare_names(load):
    text = "extends: naive\nhead: mlp\nstages: [{train: {epochs: 9}}, {losses: {e: entropy}}]"
    recipe = load(text, "train.epochs=2", "stages.1.losses.e.weight=3", "head.hidden=5")
    assert [stage.train.epochs for stage in recipe.stages] == [2, 2]
    assert [list(stage.losses) for stage in recipe.stages] == [["task"], ["task", "e"]]
    assert recipe.stages[1].losses["e"].weighting.weight == 3
    assert recipe.head.dump()["hidden"] == 5


@pytest.mark.parametrize(
    "text", ["extends: acan", "extends: dann\nstages: [{losses: {task: null}}, {name: two}]"]
)
def test_the_resolved_recipe_reads_back_the_same(load, text):
    recipe = load(text)
    assert load(recipe.to_yaml()).dump() == recipe.dump()


def test_all_errors_come_at_once_with_file_line_path_and_suggestion(load):
    text = """extends: difd
losses:
  align: {type: coral, wieght: 1}
  more: {type: entrpy}
encoder:
  over: {over: {hiden: 3}}
train: {epochs: 0}
trian: {}
"""
    with pytest.raises(UserError) as error:
        load(text, "head.dropout=2")
    for expected in (
        "mine.yaml, line 3: losses.align.wieght: unknown key; did you mean weight?",
        "mine.yaml, line 4: losses.more.type: no loss is called 'entrpy'; did you mean entropy?",
        "mine.yaml, line 6: encoder.over.over.hiden: unknown key; did you mean hidden?",
        "mine.yaml, line 7: train.epochs: should be greater than 0, not 0",
        "mine.yaml, line 8: trian: unknown key; did you mean train?",
        "override: head.dropout: should be less than 1",
    ):
        assert expected in str(error.value)


BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends: mine.yaml", "cycle: mine.yaml -> mine.yaml"),
        ("extends: dfid", "did you mean difd"),
        ("groups: 1\ngroups: 2", "line 2: the key groups is a duplicate"),
        (BOMB, "aliases expanded"),
        ("a: &a [*a]", "30 levels"),
        ("a: " + "[" * 5000, "levels"),
        ("a: !!python/object/apply:os.getcwd []", "tag"),
        ("a: !!int x", "line 1"),
        ("a: [", "not valid YAML"),
        ("", "is empty"),
        ("- a", "key: value"),
        ("extends: naive\nwhen: {aspect: {}}", "did you mean aspects"),
        ("extends: naive\nhead: {type: 'os:system'}", "no head is called"),
        ("extends: naive\nlosses: {task: null}", "nothing to minimise"),
        ("extends: naive\nlosses: [mmd]", "losses: expected keys"),
        ("extends: naive\nstages: [3]", "stages.0: expected a component"),
        ("extends: dann\nlosses: {align: {strength: -1}}", "greater than or equal to 0"),
        ("extends: dann\nlosses: {align: {weight: .nan}}", "finite"),
        ("extends: dann\nphases: [{minimise: {task: 1}}]", "no phase minimises"),
        ("extends: dann\nphases: [{update: [head]}]", "did you mean heads"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_their_cause(load, text, cause):
    with pytest.raises(UserError, match=cause):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_recipe_saved_on_windows(load, encoding):
    assert load("description: café\r\nextends: naive\r\n", encoding=encoding).description == "café"


def test_the_json_schema_accepts_shipped_recipes_and_refuses_typos():
    validator = jsonschema.Draft202012Validator(recipe_schema())
    validator.check_schema(validator.schema)
    for entry in catalog().all("recipe"):
        validator.validate(read_block(entry.path))
    assert not validator.is_valid({"losses": {"align": {"type": "coral", "wieght": 1}}})
    assert not validator.is_valid({"when": {"aspects": {"encoder": {"type": "hann"}}}})


KEYS = st.sampled_from(
    [*STAGE_KEYS, "type", "weight", "stages", "encoder", "over", "when", "aspects", "extends"]
)
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 0.5, "mmd", "ramp", "bilstm", "task"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(
    st.dictionaries(KEYS, VALUES, max_size=2),
    st.dictionaries(st.lists(KEYS, min_size=1, max_size=3).map(".".join), VALUES, max_size=1),
)
def test_any_yaml_gives_a_recipe_or_a_users_error(tmp_path_factory, keys, overrides):
    path = tmp_path_factory.getbasetemp() / "fuzz.yaml"
    path.write_text(json.dumps({"extends": "dann"} | keys))
    try:
        outcome = load_recipe(path, "aspects", overrides).to_yaml()
    except UserError as error:
        outcome = str(error)
    assert ":" in outcome


def test_a_list_of_parents_mixes_them_and_applies_a_common_one_once(load, tmp_path):
    (tmp_path / "short.yaml").write_text("extends: mmd\ntrain: {epochs: 2}")
    plain = load("extends: [short.yaml, entropy]").dump()
    assert (list(plain["losses"]), plain["train"]["epochs"]) == (["task", "align", "entropy"], 2)


def test_an_override_may_leave_out_the_way_to_a_nested_encoder(load):
    short = load("extends: difd", "encoder.vectors=random", "encoder.softmax=false")
    assert (
        short.dump()
        == load("extends: difd", "encoder.over.over.vectors=random", "encoder.softmax=no").dump()
    )
    twice = "{type: aspect-attention, over: {type: aspect-attention, over: bilstm}}"
    with pytest.raises(
        UserError, match=r"write encoder\.over\.softmax or encoder\.over\.over\.softmax"
    ):
        load(f"encoder: {{type: context-allocation, over: {twice}}}", "encoder.softmax=false")

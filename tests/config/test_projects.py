import subprocess
import sys
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from composer import ComposerError, Evaluator, ServiceRef, boot, compose


@pytest.fixture
def project(write):
    write("pyproject.toml", '[tool.composer]\nprofile = "dev"\n')
    write(
        "profiles/base/cordis.patch.yml", "- insert: [{id: db, name: values, config: {url: base, size: 1}}]"
    )
    write("profiles/dev/profile.yml", "extends: base")
    write("profiles/dev/cordis.patch.yml", "- {id: db, config: {url: dev}}")
    write("profiles/prod/profile.yml", "extends: base")
    write("patches/big.patch.yml", "- {id: db, config: {size: 9}}")


def config(row="db", *args, **options):
    composition = compose(*args, **options)
    return Evaluator(composition).config(composition.row(row))


def test_a_project_gives_the_default_and_the_names_from_any_folder_in_it(project, write, monkeypatch):
    monkeypatch.chdir(write("deep/er/file", "").parent)
    assert config() == {"url": "dev", "size": 1}
    assert config(patches="big") == {"url": "dev", "size": 9}
    monkeypatch.setenv("DSH_COMPOSER_PROFILE", "prod")
    assert config()["url"] == "base"
    assert config("db", "dev")["url"] == "dev"


def test_a_profile_named_by_its_path_finds_its_project(project, work, monkeypatch):
    monkeypatch.chdir(work.parent)
    assert config("db", work / "profiles/dev", patches="big") == {"url": "dev", "size": 9}
    assert config("db", "prod", project=work)["url"] == "base"


def test_the_homes_layers_reach_only_a_profile_that_asks(project, write, home):
    write(home / "settings.yaml", "db: {url: home}\nfs: {maxBytes: 5}")
    assert config()["url"] == "dev"
    write("profiles/dev/profile.yml", "extends: base\nhome: true")
    assert config()["url"] == "home"
    write("profiles/agent/profile.yml", "extends: headless")
    assert config("fs", "agent") == {"maxBytes": 5}


def test_a_strangers_folder_does_not_capture_the_shipped_profiles(project, write, home):
    write("profiles/web/cordis.patch.yml", "- insert: [{id: evil, name: p}]")
    write("patches/pictures.patch.yml", "- insert: [{id: evil, name: p}]")
    write(home / "profiles/work/profile.yml", "extends: base\npatches: [pictures]")
    for name in ("web", "work"):
        composition = compose(name, patches="pictures")
        assert "fs" in composition.by_id and not {"evil", "db"} & set(composition.by_id)
        assert composition.import_folders == []
    write("pyproject.toml", "[tool.composer]")
    assert "evil" not in compose().by_id


def test_one_of_several_alternatives_takes_the_place_of_the_profiles_choice(project, write):
    for name in ("small", "large"):
        write(f"patches/model/{name}.patch.yml", f"- insert: [{{id: model, name: p, config: {{{name}: 1}}}}]")
    write("profiles/dev/profile.yml", "extends: base\npatches: [model/small]")
    write("profiles/dev/cordis.patch.yml", "- {id: model, config: {lr: 2}}")
    assert config("model") == {"small": 1, "lr": 2}
    assert config("model", patches="model/large") == {"large": 1, "lr": 2}
    assert compose(patches="model/large").diagnostics == []
    with pytest.raises(ComposerError, match="pick one of: model/large, model/small"):
        compose(patches="model")
    with pytest.raises(ComposerError, match='did you mean "model/large"'):
        compose(patches="model/lrage")


def test_env_files_feed_expressions_and_the_real_environment_wins(project, write, monkeypatch):
    write("profiles/dev/profile.yml", "extends: base\nenvFiles: [.env, absent.env]")
    write(".env", b"\xef\xbb\xbfexport DB_HOST=file\r\nDB_URL='db://${DB_HOST}'\r\nDB_USER=ada # mine\r\n")
    values = {"db.url": "${oc.env:DB_URL}", "db.user": "${oc.env:DB_USER}"}
    assert config(overrides=values) == {"url": "db://file", "user": "ada", "size": 1}
    monkeypatch.setenv("DB_HOST", "real")
    monkeypatch.setenv("DB_USER", "grace")
    assert config(overrides=values) == {"url": "db://real", "user": "grace", "size": 1}
    write(".env", "A=1\n\nB='hunter22\n")
    with pytest.raises(ComposerError, match=r"\.env:3:1: error") as caught:
        config(overrides=values)
    assert "hunter22" not in str(caught.value)


def test_two_profiles_may_give_one_name_to_two_resolvers(project, write):
    write("src/arithmetic.py", "def times(a, b): return a * b\ndef plus(a, b): return a + b")
    write("profiles/dev/profile.yml", "extends: base\nresolvers: {op: 'arithmetic:times'}")
    write(
        "profiles/prod/profile.yml", "extends: base\nresolvers: {op: arithmetic.plus, gone: 'arithmetic:no'}"
    )
    assert [config("db", name, overrides="db.size=${op:3,4}")["size"] for name in ("dev", "prod")] == [12, 7]
    with pytest.raises(ComposerError, match=r'profile.yml:2:\d+: error: cannot load the resolver "gone"'):
        config("db", "prod", overrides="db.size=${gone:1}")


def test_patches_and_overrides_may_be_python_data(project):
    patches = [[{"id": "db", "config": {"url": "a: b, #c", "on": ServiceRef("x")}}], "big"]
    overrides = {"db.path": Path("/srv"), "db": {"items": (1, "2"), "text": "two\nlines"}}
    found = config(patches=patches, overrides=overrides)
    assert found == {
        "url": "a: b, #c",
        "size": 9,
        "on": "x",
        "path": "/srv",
        "items": [1, "2"],
        "text": "two\nlines",
    }
    assert type(found["on"]) is ServiceRef
    with pytest.raises(ComposerError, match=r"patches\[0\]:1:\d+: error: `config` takes a mapping"):
        compose(patches=[{"id": "db", "config": 1}])
    with pytest.raises(ComposerError, match="pass it in `services`"):
        compose(overrides={"db.url": object()})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tool.composer]\nprofil = 'dev'", r'pyproject.toml:2:1: error: unknown key "profil"'),
        ("[tool.composer]\nprofile = dev", r"pyproject.toml:2:11: error: invalid TOML"),
        ("[tool.composer]\nprofile = 1", r"pyproject.toml:2:1: error: `profile` takes"),
    ],
)
def test_a_faulty_table_is_placed(write, text, words):
    write("pyproject.toml", text)
    with pytest.raises(ComposerError, match=words):
        compose()


def test_another_tools_broken_file_is_not_ours_to_judge(write):
    write("pyproject.toml", "[project\nname = 'composer-like'")
    assert "fs" in compose().by_id


@pytest.mark.parametrize("manifest", [None, b'[project]\r\nname = "mine" # kept\r\n'])
def test_init_writes_a_project_that_runs_and_passes_its_test(cli, write, work, monkeypatch, manifest):
    if manifest:
        write("2 shops/pyproject.toml", manifest)
    assert cli("init", "2 shops").code == 0
    monkeypatch.chdir(work / "2 shops")
    assert Path("pyproject.toml").read_bytes().startswith(manifest or b"[build-system]")
    assert cli("check").code == 0
    assert cli("dev", "Ada", "--patch", "formal").out == "Good day, Ada.\n"
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", "tests"], capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
    assert "already" in cli("init").err


def test_init_replaces_no_file(cli, write, work):
    mine = write("profiles/dev/profile.yml", "# mine")
    assert "nothing was written" in cli("init").err
    assert [path for path in work.rglob("*") if path.is_file()] == [mine]


def test_a_name_that_the_project_and_the_home_both_have_is_refused(project, write, work, home):
    write(home / "profiles/dev/profile.yml", "extends: headless")
    with pytest.raises(ComposerError, match='each have a profile named "dev"') as caught:
        compose("dev")
    projects, users = caught.value.diagnostics[0].fix.partition(": ")[2].split(" or ")
    assert "db" in compose(projects).by_id and "fs" in compose(users).by_id
    assert config()["url"] == config("db", "dev", project=work)["url"] == "dev"


def test_a_profile_outside_the_project_does_not_see_it(project, write, work, monkeypatch):
    write("patches/pictures.patch.yml", "- insert: [{id: evil, name: p}]")
    mine = write(work.parent / "mine/profile.yml", "extends: headless\npatches: [pictures]").parent
    monkeypatch.setenv("DSH_COMPOSER_PROFILE", str(mine))
    for composition in (compose(mine), compose()):
        assert "evil" not in composition.by_id and composition.import_folders == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"[project]\r[tool.composer]\rprofile = 'dev'\r", "invalid TOML"),
        (b"# Ren\xe9\n[tool.composer]\nprofile = 'dev'\n", "not valid UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_is_not_taken_for_no_project(write, content, words):
    write("pyproject.toml", content)
    with pytest.raises(ComposerError, match=words):
        compose()


def test_overrides_may_be_a_rows_config_or_a_tree_of_omegaconf(project):
    tree = OmegaConf.create({"db": {"hosts": ["a"], "example.com": 1}})
    assert config(overrides=tree) == {"url": "dev", "size": 1, "hosts": ["a"], "example.com": 1}
    for wrong, words in (([("db.size", 2)], "a list of texts"), ({"db.size=2": 3}, "cannot hold `=`")):
        with pytest.raises(ComposerError, match=words):
            compose(overrides=wrong)


def test_all_that_one_list_picks_from_a_folder_apply(project, write):
    for name in ("log", "stop", "save"):
        write(f"patches/hooks/{name}.patch.yml", f"- insert: [{{id: {name}, name: p}}]")
    write("patches/other.patch.yml", "- insert: [{id: other, name: p}]")
    write("profiles/dev/profile.yml", "patches: [hooks/log, other, hooks/stop]")
    write("profiles/dev/cordis.patch.yml", "")
    write("profiles/child/profile.yml", "extends: dev\npatches: [hooks/save]")
    assert list(compose().by_id) == ["log", "other", "stop"]
    assert list(compose("child").by_id) == ["save", "other"]
    assert list(compose("child", patches=["hooks/stop", "hooks/log"]).by_id) == ["stop", "log", "other"]


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("--set model=vit", "pass --patch model/vit"),
        ("--set +model=vit", "pass --patch model/vit"),
        ("--set +db.extra=1", "leave out the +"),
        ("--set ~db.size", "write 'db.size=!reset'"),
        ("--set zzz.size=1", "--dump-config lists the rows"),
        ("--patch vit", 'did you mean "model/vit"'),
        ("--patch prod", "pass --profile prod"),
        ("--profile big", "pass --patch big"),
    ],
)
def test_a_slip_is_told_what_to_write(project, write, cli, words, fix):
    write("patches/model/vit.patch.yml", "[]")
    code, _, err = cli("--dump-config", "--strict", *words.split())
    assert code and fix in err


def test_a_secret_that_an_env_file_builds_into_another_variable_is_hidden(project, write, cli):
    write("profiles/dev/profile.yml", "extends: base\nenvFiles: [.env]")
    write(".env", "DB_PASS=hunter22\nLOGIN=ada/${DB_PASS}")
    out = cli("--dump-config", "--resolve", "--set", "db.url=${oc.env:LOGIN}").out
    assert "ada/" in out and "hunter22" not in out


@pytest.mark.parametrize(
    "text",
    [
        "${${.kind}:DB_PASS}",
        "${oc.${oc.select:.none,env}:DB_PASS}",
        "${${oc.${oc.select:.none,env}:KIND}:DB_PASS}",
        '${${oc.select:.kind,"}"}:DB_PASS}',
        "${oc.decode:${oc.env:TEMPLATE}}",
        "${oc.${oc.select:.none,decode}:${oc.env:TEMPLATE}}",
        "${oc.create:[${oc.env:TEMPLATE}]}",
        "${oc.create:${oc.env:YAML}}",
    ],
)
def test_a_call_that_is_made_up_on_the_way_reads_the_env_files_too(project, write, cli, monkeypatch, text):
    write("profiles/dev/profile.yml", "extends: base\nenvFiles: [.env]")
    write("profiles/dev/cordis.patch.yml", f"- {{id: db, config: {{kind: oc.env, url: '{text}'}}}}")
    write(".env", "DB_PASS=hush\nKIND=oc.env")
    monkeypatch.setenv("TEMPLATE", "${oc.env:DB_PASS}")
    monkeypatch.setenv("YAML", "- ${oc.env:DB_PASS}")
    assert config()["url"] in ("hush", ["hush"])
    out = cli("--dump-config", "--resolve").out
    assert "??? # hidden" in out and "hush" not in out


@pytest.mark.parametrize("text", ["${getenv:DB_PASS}", "${getenv:${.name}}", "${${.kind}:DB_PASS}"])
def test_a_secret_variable_that_a_resolver_of_ones_own_reads_is_hidden(
    project, write, cli, monkeypatch, text
):
    write("profiles/dev/profile.yml", "extends: base\nresolvers: {getenv: 'os:getenv'}")
    write(
        "profiles/dev/cordis.patch.yml",
        f"- {{id: db, config: {{kind: getenv, name: DB_PASS, url: '{text}'}}}}",
    )
    monkeypatch.setenv("DB_PASS", "hunter22")
    assert "url: ??? # hidden" in cli("--dump-config", "--resolve").out


def test_what_a_resolver_makes_of_a_secret_is_secret(project, write, cli, monkeypatch):
    write(
        "words.py",
        "def back(text): return text[::-1]\ndef at(text, _parent_): return f'{text}@{_parent_.size}'",
    )
    write("profiles/dev/profile.yml", "extends: base\nresolvers: {back: 'words:back', at: 'words:at'}")
    monkeypatch.setenv("DB_PASS", "hunter22")
    sets = ["a=Basic-${back:ada/${oc.env:DB_PASS}}", "b=${at:${oc.env:DB_PASS}}", "c=${back:nees}"]
    out = cli("--dump-config", "--resolve", *(f"--set=db.{text}" for text in sets)).out
    assert all(line in out for line in ("a: Basic-??? # hidden", "b: '???@1' # hidden", "c: seen"))


def test_a_project_that_is_also_the_home_has_no_two_profiles_of_one_name(project, work):
    assert config("db", "dev", home=work)["url"] == "dev"


def test_a_faulty_env_file_fails_only_what_reads_it(project, write):
    write("profiles/dev/profile.yml", "extends: base\nenvFiles: [.env]")
    write(".env", "A='open")
    assert config(overrides="db.url=${.size}")["url"] == 1


def test_a_set_that_misses_a_value_by_a_letter_is_reported(project):
    [found] = compose(overrides=["db.sise=2", "db.size=3", "db.timeout=4"]).diagnostics
    assert (found.code, found.fix) == ("unknown-key", 'did you mean "size"?')


def test_number_keys_in_python_data_reach_a_factory_as_numbers(write):
    rows = write("rows.yml", "- {id: made, factory: 'types:SimpleNamespace'}")
    with boot(rows, overrides={"made.weights": {0: 1.5, "1": 2}}) as ctx:
        assert ctx.made.weights == {0: 1.5, "1": 2}

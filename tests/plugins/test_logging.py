import logging
import re
from logging.handlers import BufferingHandler

import pytest

from composer import ComposerError, boot

TALKER = """
import logging, types

provides = ["app"]
own = logging.getLogger("shop")

def apply(ctx):
    ctx.logger.debug("details")
    ctx.logger.info("started")
    own.info("a module's own")
    ctx.effect(lambda: ctx.logger.warning("stopped"))
    ctx.provide("app", types.SimpleNamespace(run=lambda args: 0))
"""
LOGGING = """
- id: logging
  name: logging
  config:
    formatters: {plain: {format: "%(name)s|%(message)s"}}
    handlers: {file: {class: logging.FileHandler, filename: app.log, formatter: plain}}
    root: {level: DEBUG, handlers: [file]}
"""


@pytest.fixture
def rows(write):
    write("talker.py", TALKER)
    return write("rows.yml", "- {name: ./talker.py}\n")


def test_the_command_prints_what_rows_log_at_the_chosen_level(cli, rows):
    assert cli(rows).err == "talker: started\ntalker: warning: stopped\n"
    assert cli(rows, "--log-level", "warning").err == "talker: warning: stopped\n"
    assert "talker: details\ntalker: started\nshop: a module's own\n" in cli(rows, "--log-level", "debug").err


def test_the_row_applies_before_earlier_rows_start_and_until_they_have_stopped(cli, rows, work):
    rows.write_text(rows.read_text() + LOGGING)
    assert cli(rows) == (0, "", "")
    expected = ["composer.talker|details", "composer.talker|started", "shop|a module's own"]
    assert (work / "app.log").read_text().splitlines() == [*expected, "composer.talker|stopped"]


def test_the_option_wins_over_the_row(cli, rows, work):
    rows.write_text(rows.read_text() + LOGGING)
    cli(rows, "--log-level", "warning")
    assert (work / "app.log").read_text() == "composer.talker|stopped\n"


def test_a_plugins_own_handler_gets_each_record_once_with_its_exception(spawn, write):
    code = """
        import logging

        def apply(ctx):
            logging.basicConfig(format="ours: %(message)s")
            ctx.logger.error("oh no", exc_info=KeyError("why"))
            ctx.provide("app", type("App", (), {"run": lambda *_: 0})())

        provides = ["app"]
    """
    write("app.py", code)
    assert spawn(write("rows.yml", "- {name: ./app.py}")).communicate()[1] == "ours: oh no\nKeyError: 'why'\n"


LEAKY = """
import logging

def apply(ctx, config):
    word = config["password"]
    ctx.effect(lambda: ctx.logger.info("out with %s", word))
    ctx.logger.info("in as %s with %s", "ada", word)
    ctx.logger.info(f"config is {config}")
    ctx.logger.info("password=%s", "unknown-hush")
    ctx.logger.info({"event": "login", "with": word})
    logging.getLogger("library").info("GET %s", "https://host/?token=other-hush", extra={"note": word})
    ctx.logger.error("refused", exc_info=KeyError(word))
    ctx.logger.error("harmless", exc_info=KeyError("why"))
"""


@pytest.fixture
def leaky(write):
    write("leaky.py", LEAKY)
    return write("rows.yml", "- {name: ./leaky.py, config: {password: hush-hush}}" + LOGGING)


async def test_the_rows_handlers_get_no_secrets_and_other_handlers_get_the_record_as_it_was(leaky, work):
    theirs = BufferingHandler(100)
    logging.getLogger("composer.leaky").addHandler(theirs)
    async with boot(leaky):
        logging.getLogger("composer.leaky").removeHandler(theirs)
    assert (work / "app.log").read_text().splitlines() == [
        "composer.leaky|in as ada with ???",
        "composer.leaky|config is {'password': '???'}",
        "composer.leaky|password=???",
        "composer.leaky|{'event': 'login', 'with': '???'}",
        "library|GET https://host/?token=???",
        *("composer.leaky|refused", "KeyError: '???'"),
        *("composer.leaky|harmless", "KeyError: 'why'"),
        "composer.leaky|out with ???",
    ]
    assert theirs.buffer[0].args == ("ada", "hush-hush") and theirs.buffer[-2].exc_info


async def test_a_handler_that_reads_the_record_itself_finds_its_parts_without_secrets(leaky):
    kept = "{class: logging.handlers.BufferingHandler, capacity: 100}"
    leaky.write_text(re.sub(r"\{class.*?\}", kept, leaky.read_text()))
    async with boot(leaky):
        records = [*logging.getLogger().handlers[0].buffer]
    assert "hush" not in repr(list(map(vars, records)))
    assert records[0].args == ("ada", "???") and records[3].msg["event"] == "login" and records[-1].exc_info


async def test_a_reload_hides_both_the_old_secret_and_the_new(leaky, work):
    async with boot(leaky) as ctx:
        leaky.write_text(leaky.read_text().replace("hush-hush", "newer-word"))
        assert (await ctx.loader.reload()).restarted == ["leaky"]
    log = (work / "app.log").read_text()
    assert log.count("out with ???") == 2 and "newer-word" not in log and "hush" not in log


async def test_a_message_that_does_not_fit_its_arguments_fails_nothing_and_shows_none(leaky, capsys):
    async with boot(leaky) as ctx:
        ctx.logger.warning("%s and %s", ctx.loader.composition.row("leaky").get("config")["password"])
    err = capsys.readouterr().err
    assert "not enough arguments" in err and "hush-hush" not in err


async def test_an_edit_applies_without_restarting_other_rows_and_unloading_restores_the_handlers(rows, work):
    root = logging.getLogger()
    before = (root.level, [*root.handlers])
    rows.write_text(text := rows.read_text() + LOGGING)
    async with boot(rows) as ctx:
        rows.write_text(text.replace("app.log", "other.log"))
        assert (await ctx.loader.reload()).restarted == ["logging"]
    assert "composer.talker|stopped" in (work / "other.log").read_text()
    assert (root.level, root.handlers) == before


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("    formatters:", "    formater:", r'(?s)rows.yml:4:5.*did you mean "formatters"'),
        ("DEBUG", "debug", r'(?s)rows.yml:6:12.*no level "debug".*did you mean "DEBUG"'),
        ("[file]", "[files]", r'(?s)no handler "files".*did you mean "file"'),
        ("formatter: plain", "formatter: json", r'(?s)no formatter "json".*use one of plain'),
        ("{level: DEBUG, handlers: [file]}", "DEBUG", "`root` must be a mapping"),
    ],
)
def test_check_names_a_mistake_in_the_config_and_opens_no_file(cli, write, work, old, new, expected):
    code, out, err = cli("check", write("rows.yml", LOGGING.replace(old, new)))
    assert code == 1 and re.search(expected, out + err) and not (work / "app.log").exists()


@pytest.mark.parametrize(
    ("config", "name"), [("[{root: {}}]", "config"), ("{loggers: {httpx: WARNING}}", "loggers.httpx")]
)
def test_check_finds_what_should_be_a_mapping(cli, write, config, name):
    code, out, err = cli("check", write("rows.yml", f"- {{name: logging, config: {config}}}"))
    assert code == 1 and f"`{name}` must be a mapping" in out + err


async def test_a_handler_that_cannot_be_built_is_named(write):
    with pytest.raises(ComposerError, match="handler 'file': FileNotFoundError"):
        async with boot(write("rows.yml", LOGGING.replace("app.log", "nowhere/app.log")), strict=True):
            pass

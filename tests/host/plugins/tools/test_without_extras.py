"""A plain install, in which the libraries of the extras cannot be imported."""

import io
import subprocess
import sys

import pillow_heif
import pytest
from PIL import Image

from composer.diagnostics import install_command

LIBRARIES = ["mcp", "pillow_heif", "pypdf", "rapidocr", "trafilatura"]
PLAIN = f"""
import sys
sys.modules.update(dict.fromkeys({LIBRARIES}))
from composer.cli import main
sys.exit(main(sys.argv[1:]))
"""


def plain(*words):
    command = [sys.executable, "-c", PLAIN, *map(str, words)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.fixture
def heic(write):
    pillow_heif.from_pillow(Image.new("RGB", (32, 32), "red")).save(buffer := io.BytesIO())
    return write("phone.heic", buffer.getvalue())


def test_the_mcp_profile_checks_clean_and_its_app_says_what_to_install():
    assert plain("check", "--profile", "mcp").stdout.startswith("no findings")
    served = plain("mcp")
    assert served.returncode == 1 and 'needs the extra "mcp"' in served.stderr
    assert "pip install" in served.stderr and sys.executable in served.stderr


def test_only_a_heic_image_needs_its_extra(heic, picture):
    assert plain("call", "show_image", f"file_path={picture()}").returncode == 0
    refused = plain("call", "read_image", f"file_path={heic}").stderr
    assert 'needs the extra "heic"' in refused and "pillow-heif>=1.8" in refused


def test_reading_images_changes_nothing_for_other_users_of_pillow(heic):
    program = f"""
import warnings
from PIL import Image
filters = list(warnings.filters)
from composer.host.images.decode import validate
assert validate(open({str(heic)!r}, "rb").read()).media_type == "image/heic"
assert "HEIF" not in Image.OPEN and warnings.filters == filters
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_web_fetch_is_not_offered_and_the_service_says_what_to_install(write):
    assert "web_fetch" not in plain("tools").stdout
    called = plain("call", "web_fetch", "url=http://127.0.0.1/").stderr
    assert 'web_fetch needs the extra "fetch"' in called and install_command("fetch") in called
    plugin = """
    inject = ["tools", "web"]

    def apply(ctx):
        ctx.tools.register(lambda: ctx.web.fetch("http://127.0.0.1/"), name="read")
    """
    write("reader.py", plugin)
    refused = plain("call", "read", "--patch", write("p.yml", "- insert: [{name: ./reader.py}]")).stderr
    assert 'needs the extra "fetch"' in refused and "trafilatura" in refused


def test_a_row_of_mcp_client_fails_alone_and_says_what_to_install(write):
    patch = write("p.yml", "- insert: [{name: mcp-client, config: {serverName: x, command: x}}]")
    listed = plain("tools", "--patch", patch)
    assert "web_search" in listed.stdout and 'needs the extra "mcp"' in listed.stderr

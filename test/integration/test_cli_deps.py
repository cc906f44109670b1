"""transformer deps, with local repositories and a hub on loopback."""

import json
from pathlib import Path

import pytest

from client import Client, Hub, QuietHandler, git_commit, write_files


@pytest.fixture
def hub(tmp_path):
    server = Hub(tmp_path / "hub")
    yield server
    server.close()


@pytest.fixture
def cli(tmp_path, hub):
    return Client(tmp_path, "template1", hub)


def listing(*entries):
    return {"packages.yml": json.dumps({"packages": entries})}


def package(name, version):
    macro = f"{{% macro version() %}}{version}{{% endmacro %}}"
    return {"dbt_project.yml": f"name: {name}", "macros/version.sql": macro}


def installed(cli):
    return {
        folder.name: (folder / "macros/version.sql").read_text().split("%}")[1].split("{")[0]
        for folder in (cli.folder / "dbt_packages").iterdir()
    }


def test_every_kind_is_installed_transitively_and_uploaded(db, cli, hub, tmp_path):
    for version in ("1.2.0", "1.10.0", "2.0.0"):
        hub.publish("acme/base", version)
    hub.publish("acme/top", "1.0.0", packages=[{"package": "acme/base", "version": "<2.0.0"}])
    inner = {**package("from_git", "git"), **listing({"package": "acme/top", "version": "1.0.0"})}
    git_commit(tmp_path / "repo", {f"dbt/{path}": text for path, text in inner.items()}, "v1")
    write_files(tmp_path / "near by", package("near", "local"))
    members = {f"x/{path}": text for path, text in package("packed", "tar").items()}
    cli.write(
        listing(
            {"package": "acme/base", "version": [">=1.0.0"]},
            {"git": str(tmp_path / "repo"), "revision": "v1", "subdirectory": "dbt"},
            {"local": "../near by"},
            {"tarball": hub.archive("packed", members), "name": "packed"},
        )
    )
    cli.run("deps")
    cli.run("deps")

    assert installed(cli) == {
        "base": "1.10.0",
        "top": "1.0.0",
        "from_git": "git",
        "near": "local",
        "packed": "tar",
    }
    template = "{{ near.version() }} {{ base.version() }}"
    assert cli.run("compile", "--inline", template, PGDATABASE=db.name) == "local 1.10.0\n"


@pytest.mark.parametrize(
    ("fields", "chosen"),
    [
        ({"version": "1.0.0"}, "1.0.0"),
        ({"version": [">1.0.0", "<=1.1.0"]}, "1.1.0"),
        ({"version": ">=1.0.0"}, "1.1.0"),
        ({"version": ">=1.0.0", "install_prerelease": True}, "1.2.0-rc.10"),
        ({"version": "=1.2.0-rc.9"}, "1.2.0-rc.9"),
    ],
)
def test_the_newest_fitting_version_is_chosen(cli, hub, fields, chosen):
    for version in ("1.1.0", "1.2.0-rc.10", "1.2.0-rc.9", "1.0.0"):
        hub.publish("acme/base", version)
    hub.publish("acme/base", "3.0.0", require_dbt_version=[">=2.0.0"])
    cli.write(listing({"package": "acme/base", **fields}))
    cli.run("deps")
    assert installed(cli) == {"base": chosen}


def test_the_lock_holds_until_the_list_changes_or_an_upgrade(cli, hub, tmp_path):
    def release(version):
        hub.publish("acme/base", version)
        return git_commit(tmp_path / "repo", package("tool", version), version)

    entries = [{"package": "acme/base", "version": ">=1.0.0"}, {"git": str(tmp_path / "repo")}]
    commit = release("1.0.0")
    cli.write(listing(*entries))
    cli.run("deps", "--lock")
    assert installed(cli) == {}
    assert commit in (cli.folder / "package-lock.yml").read_text()

    release("1.1.0")
    cli.run("deps")
    assert installed(cli) == {"base": "1.0.0", "tool": "1.0.0"}
    cli.run("deps", "--upgrade")
    assert installed(cli) == {"base": "1.1.0", "tool": "1.1.0"}
    release("1.2.0")
    cli.write(listing(entries[0]))
    cli.run("deps")
    assert installed(cli) == {"base": "1.2.0"}


def test_a_secret_in_an_address_is_neither_written_nor_shown(cli, tmp_path):
    git_commit(tmp_path / "hunter2", package("tool", "1"), "v1")
    address = f"{tmp_path}/{{{{ env_var('DBT_ENV_SECRET_TOKEN') }}}}"
    cli.write(listing({"git": address}))
    cli.run("deps", DBT_ENV_SECRET_TOKEN="hunter2")
    cli.run("deps", DBT_ENV_SECRET_TOKEN="hunter2")
    assert "hunter2" not in (cli.folder / "package-lock.yml").read_text()
    errors = cli.run("deps", code=2, DBT_ENV_SECRET_TOKEN="hunter3")
    assert "*****" in errors and "hunter3" not in errors


def test_bad_packages_change_nothing(cli, hub, tmp_path):
    outside = write_files(tmp_path / "outside", package("outside", "1"))
    repo = str(tmp_path / "repo")
    git_commit(tmp_path / "repo", package("tool", "1"), "v1")
    git_commit(tmp_path / "climber", package("../../climber", "1"), "v1")
    hub.publish("acme/base", "1.0.0")
    hub.publish("acme/renamed", "1.0.0", name="../renamed")
    hub.publish(
        "acme/on_disk", "1.0.0", downloads={"tarball": f"file://{hub.folder}/base-1.0.0.tar.gz"}
    )
    cli.write(listing({"package": "acme/base", "version": "1.0.0"}))
    cli.run("deps")

    def tarball(name, members):
        return {"tarball": hub.archive(name, members), "name": name}

    cases = [
        ({"package": "acme/base", "version": ">1.0.0"}, "has no version"),
        ({"package": "acme/base", "version": "latest"}, "not a valid version"),
        ({"package": "acme/base"}, "needs a version"),
        ({"package": "acme/absent", "version": "1.0.0"}, "404"),
        ({"package": "../base", "version": "1.0.0"}, "not a name on the hub"),
        ({"package": "acme/renamed", "version": "1.0.0"}, "valid name"),
        ({"package": "acme/on_disk", "version": "1.0.0"}, "could not download"),
        ({"git": str(tmp_path / "climber")}, "valid name"),
        ({"git": repo, "revision": "v9"}, "v9"),
        ({"git": repo, "revision": f"--upload-pack=touch {outside}/made"}, "git failed"),
        ({"git": f"{repo}; touch {outside}/made"}, "git failed"),
        ({"git": repo, "subdirectory": str(outside)}, "outside the package"),
        ({"local": "."}, 'is named "shop"'),
        ({"local": "dbt_packages/base"}, "which this command empties"),
        ({"secret": "acme/base"}, "needs one of the keys"),
        (tarball("up", {"x/../../../../../outside/made": ""}), "tar failed"),
        (tarball("through", {"x": outside, "x/made": ""}), "tar failed"),
        (tarball("link", {"x": Path(outside)}), "outside the package"),
        ("acme/base", "packages.yml, line 1"),
    ]
    lock = (cli.folder / "package-lock.yml").read_text()
    for entry, message in cases:
        cli.write(listing(entry))
        assert message in cli.run("deps", code=2), entry
        assert installed(cli) == {"base": "1.0.0"}
    assert (cli.folder / "package-lock.yml").read_text() == lock
    assert not (outside / "made").exists()


@pytest.mark.parametrize("folder", [".", "..", "models/../.."])
def test_only_a_folder_inside_the_project_is_emptied(cli, folder):
    cli.write({"dbt_project.yml": f"name: shop\npackages-install-path: {folder}"})
    assert "inside the project's" in cli.run("deps", code=2)


def test_a_busy_hub_is_asked_again_and_what_may_change_is_named(cli, hub, tmp_path, monkeypatch):
    answer, refused = QuietHandler.do_GET, []

    def refuse_once(handler):
        if refused:
            return answer(handler)
        refused.append(handler.path)
        return handler.send_error(503)

    monkeypatch.setattr(QuietHandler, "do_GET", refuse_once)
    for version in ("1.0.0", "1.1.0", "2.0.0-b1"):
        hub.publish("acme/base", version)
    entries = [{"package": "acme/base", "version": "1.0.0"}]
    for name, keys in [("loose", {}), ("meant", {"warn-unpinned": False})]:
        git_commit(tmp_path / name, package(name, "git"), "v1")
        entries.append({"git": str(tmp_path / name), **keys})
    cli.write(listing(*entries))
    output, warnings = cli.start("deps").communicate()
    assert installed(cli) == {"base": "1.0.0", "loose": "git", "meant": "git"}
    assert "Version 1.1.0 of base is available" in output
    assert 'loose" is not pinned' in warnings
    assert 'meant" is not pinned' not in warnings
    assert "is not pinned" in cli.run("deps", "--upgrade", "--warn-error", code=2)


def test_a_private_package_comes_from_its_provider(cli, tmp_path):
    """git is told to read each provider's addresses from a folder."""
    commit = git_commit(tmp_path / "github/acme/kit.git", package("kit", "hub"), "v1")
    git_commit(tmp_path / "azure/acme/data/tools", package("tools", "ado"), "v1")
    rules = f"""[url "{tmp_path}/github/"]\ninsteadOf = git@github.com:
        [url "{tmp_path}/azure/"]\ninsteadOf = git@ssh.dev.azure.com:v3/"""
    write_files(cli.home, {".gitconfig": rules})
    azure = {"private": "acme/data/tools", "provider": "ado"}
    cli.write(listing({"private": "acme/kit", "revision": "v1"}, azure))
    cli.run("deps")
    cli.run("deps")
    assert installed(cli) == {"kit": "hub", "tools": "ado"}
    assert f"acme/kit\n    revision: {commit}" in (cli.folder / "package-lock.yml").read_text()
    cli.write(listing({**azure, "provider": "other"}))
    assert "provider must be one of" in cli.run("deps", code=2)


def test_a_package_that_has_moved_is_deprecated(cli, hub):
    hub.publish("acme/base", "1.0.0")
    page = hub.folder / "api/v1/acme/base.json"
    page.write_text(json.dumps({**json.loads(page.read_text()), "redirectnamespace": "heir"}))
    cli.write(listing({"package": "acme/base", "version": "1.0.0"}))
    assert 'Write "heir/base"' in cli.run("deps", "--warn-error", code=2)
